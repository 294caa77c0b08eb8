"""A report on ten million samples of a compiler, whose stacks repeat far less than a service's."""
import os
import time
from pathlib import Path

import harness
import peers
from harness import Options, measure, running
from peers import PROGRAMS
from scale import MANY_SAMPLES, on_every_cpu

RATE = 20_000
TARGET_SHARE = 0.7  # of the CPUs; the recorder and the kernel's skipped ticks take the rest


def run(options: Options) -> None:
    seconds = MANY_SAMPLES / RATE / len(os.sched_getaffinity(0)) / TARGET_SHARE
    harness.heading(f"clang, again and again on every CPU, at {RATE:,} Hz for {seconds:.0f} s")
    again = ["sh", "-c", 'while "$@"; do :; done', "sh", *PROGRAMS["clang"]]
    with running(on_every_cpu(again)) as pid:
        time.sleep(0.5)
        recorder = measure([options.prof, "record", "-F", str(RATE), "--tree", str(pid),
                            "--duration", f"{seconds:.0f}"])
    reports = [measure([options.prof, "report", "--stdio"]) for _ in range(options.rounds)]
    harness.row("samples", f"{peers.said_samples(recorder):,}",
                harness.size(Path("prof.data").stat().st_size))
    harness.row("recorder's memory", harness.size(recorder.peak_bytes))
    harness.row("report", harness.spread([usage.wall for usage in reports], harness.seconds),
                harness.spread([usage.peak_bytes for usage in reports], harness.size))
