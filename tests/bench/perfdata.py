"""Reading perf's own recordings of two stock programs, beside perf."""
import shutil

import harness
from harness import ROOT, Options, measure, output
from record import PROGRAMS, RATE


def run(options: Options) -> None:
    if not shutil.which("perf"):
        raise harness.Skip("needs perf")
    for name, program in PROGRAMS.items():
        measure(["perf", "record", "-N", "-F", RATE, "--call-graph", "dwarf,65528",
                 "-o", "perf.data", "--", *program])
        flags = ["report", "-i", "perf.data", "--stdio", "--no-inline"]
        results = harness.alternate(options.rounds, {
            "prof": lambda: measure([options.prof, *flags]),
            "perf": lambda: measure(["perf", *flags]),
        })
        finished, same = map(int, output(
            ["/usr/bin/python3", ROOT / "tests/cli/compare_frames.py", options.prof, "perf.data"]
        ).split())
        data = options.scratch / "perf.data"
        harness.heading(f"perf.data of {name}, {harness.size(data.stat().st_size)}")
        harness.row("same frames", f"{same} of the {finished} stacks that perf finishes")
        harness.compare("report CPU time", results, lambda usage: usage.own_cpu, harness.seconds)
        harness.compare("report memory", results, lambda usage: usage.peak_bytes, harness.size)
        data.unlink()
