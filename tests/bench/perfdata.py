"""Reading perf's own recordings of two stock programs, beside perf and samply."""

import harness
import peers
from harness import ROOT, Options, measure, output
from peers import PROGRAMS, RATE


def run(options: Options) -> None:
    peers.need("perf")
    flags = ["report", "-i", "perf.data", "--stdio", "--no-inline"]
    contenders = {
        "prof": lambda: measure([options.prof, *flags[:-1]]),
        "perf": lambda: peers.perf(*flags),
    }
    if samply := peers.find("samply", "samply"):
        converter = [samply, "import", "-s", "perf.data"]
        contenders["samply"] = lambda: measure(converter)
    else:
        print("samply is left out; tests/install-toolchains installs it")
    for name, program in PROGRAMS.items():
        made = peers.record_with_perf(["-N", "-F", RATE, "--call-graph", "dwarf,65528"], program)
        results = harness.alternate(options.rounds, contenders)
        finished, same = map(int, output(
            ["/usr/bin/python3", ROOT / "tests/cli/compare_frames.py", options.prof, "perf.data"]
        ).split())
        harness.heading(f"perf.data of {name}, {harness.size(made.size)}")
        harness.row("same frames", f"{same} of the {finished} stacks that perf finishes")
        harness.compare("wall time", results, lambda usage: usage.wall, harness.seconds)
        harness.compare("memory", results, lambda usage: usage.peak_bytes, harness.size)
