"""What limits prof on a large machine: a sample's cost, the workers, the serial stage and trees."""
import json
import os
import time
from functools import partial

import harness
import peers
from harness import ROOT, Command, Options, measure, output, running
from peers import PERF_DWARF, PERF_FP, PROGRAMS
from scale import on_every_cpu
from variety import RATE, TARGET_SHARE

TREE_SAMPLES = 3_000_000


def recorders(options: Options) -> None:
    harness.heading("clang at 5 kHz")
    program = PROGRAMS["clang"]
    runs = harness.alternate(options.rounds, {
        "prof": lambda: peers.record_with_prof(options, ["-F", "5000"], program),
        "perf-fp": lambda: peers.record_with_perf(["-F", "5000", *PERF_FP], program),
        "perf-dwarf": lambda: peers.record_with_perf(["-F", "5000", *PERF_DWARF], program),
    })
    harness.figures("samples", runs, lambda run: run.samples)
    harness.compare("recorder's CPU", runs, lambda run: run.usage.own_cpu, harness.seconds)


def workers(options: Options) -> None:
    flags = ["-N", "-F", "4000", "-m", "64M", "--call-graph", "dwarf,65528"]
    made = peers.record_with_perf(flags, PROGRAMS["clang"])
    harness.heading(f"perf.data of clang, {harness.size(made.size)}")
    report: Command = [options.prof, "report", "--stdio", "-i", "perf.data", "--workers"]
    runs = harness.alternate(options.rounds, {
        f"--workers {count}": partial(measure, [*report, str(count)]) for count in (2, 1)
    })
    harness.compare("wall time", runs, lambda usage: usage.wall, harness.seconds)

    harness.heading("Those samples, as if from the rings of 256 CPUs")
    measure(["make", "-C", ROOT, "build/tests/bench/ring_replay"])
    rounds = [json.loads(output([ROOT / "build/tests/bench/ring_replay", "perf.data"]))
              for _ in range(options.rounds)]
    for stage in rounds[0]:
        harness.row(stage, harness.spread([rates[stage] for rates in rounds]) + " samples a second")


def trees(options: Options) -> None:
    seconds = 1.2 * TREE_SAMPLES / RATE / len(os.sched_getaffinity(0)) / TARGET_SHARE
    again = ["sh", "-c", 'while "$@"; do :; done', "sh", *PROGRAMS["clang"]]
    with running(on_every_cpu(again)) as pid:
        time.sleep(0.5)
        recorder = measure([options.prof, "record", "-F", str(RATE), "--tree", str(pid),
                            "--duration", f"{seconds:.0f}"])
    harness.heading(f"Trees as JSON, on {peers.said_samples(recorder):,} samples of clang")
    for tree in ["--callers", "--callees"]:
        reports = [measure([options.prof, "report", "--format", "json", tree])
                   for _ in range(options.rounds)]
        harness.row(tree, harness.spread([usage.wall for usage in reports], harness.seconds),
                    harness.spread([usage.peak_bytes for usage in reports], harness.size))


def run(options: Options) -> None:
    peers.need("perf")
    recorders(options)
    workers(options)
    trees(options)
