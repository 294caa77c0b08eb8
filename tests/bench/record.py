"""Recording and reporting, beside perf with frame pointers and with its largest stack copy."""
from dataclasses import dataclass

import harness
import peers
from harness import Command, Options, Usage, measure
from peers import PERF_DWARF, PERF_FP, PROGRAMS, RATE, Recording


@dataclass(frozen=True)
class Run:
    recording: Recording
    report: Usage
    whole: float | None = None  # percent; perf's is in the benchmark "stacks"


def with_prof(options: Options, program: Command) -> Run:
    recording = peers.record_with_prof(options, ["-F", RATE], program)
    report = measure([options.prof, "report", "--stdio"])
    event = peers.report(options, "-s", "comm")
    return Run(recording, report, 100 * event["complete_stacks"] / event["samples"])


def with_perf(flags: Command, program: Command) -> Run:
    recording = peers.record_with_perf(["-F", RATE, *flags], program)
    return Run(recording, peers.perf("report", "--stdio", "--no-inline"))


def compare(options: Options, name: str, program: Command) -> None:
    harness.heading(f"{name} at {RATE} Hz")
    runs = harness.alternate(options.rounds, {
        "prof": lambda: with_prof(options, program),
        "perf-fp": lambda: with_perf(PERF_FP, program),
        "perf-dwarf": lambda: with_perf(PERF_DWARF, program),
    })
    harness.figures("samples", runs, lambda r: r.recording.samples)
    harness.figures("whole stacks", {"prof": runs["prof"]}, lambda r: r.whole or 0, harness.percent)
    harness.compare("file size", runs, lambda r: r.recording.size, harness.size)
    harness.compare("recorder's CPU", runs, lambda r: r.recording.usage.own_cpu, harness.seconds)
    harness.compare("report's wall time", runs, lambda r: r.report.wall, harness.seconds)
    harness.compare("report's memory", runs, lambda r: r.report.peak_bytes, harness.size)


def run(options: Options) -> None:
    peers.need("perf")
    print(f"perf-fp is perf record {' '.join(PERF_FP)}; perf-dwarf has {' '.join(PERF_DWARF)}")
    for name, program in PROGRAMS.items():
        compare(options, name, program)
    harness.heading("Recording true")
    runs = harness.alternate(options.rounds, {
        "prof": lambda: measure([options.prof, "record", "true"]),
        "perf": lambda: peers.perf("record", "true"),
    })
    harness.compare("wall time", runs, lambda usage: usage.wall, harness.seconds)
