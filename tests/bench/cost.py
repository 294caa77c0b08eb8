"""What a sample costs the target and the recorder, by the way in which its stack is found."""
import functools
from collections.abc import Callable
from dataclasses import dataclass

import harness
import peers
from harness import Command, Options, measure, output
from peers import PERF_DWARF, PERF_FP, PROGRAMS, Recording

HIGH_RATE = ["-F", "5000", "-m", "32M"]
# Frames and the bytes of each: stacks as deep as python3's and as clang's.
STACKS = [("40", "128"), ("110", "320")]

Recorder = Callable[[Command], Recording]


@dataclass(frozen=True)
class Cost:
    """Seconds for each sample."""

    target: float
    recorder: float


def recorders(options: Options) -> dict[str, Recorder]:
    def ours(*flags: str) -> Recorder:
        return functools.partial(peers.record_with_prof, options, [*HIGH_RATE, *flags])

    return {
        "prof, cached rules": ours(),
        "prof, libunwind": ours("--unwinder", "libunwind"),
        "prof, frame pointers": ours("--call-graph", "fp"),
        "perf-dwarf": functools.partial(peers.record_with_perf, [*HIGH_RATE, *PERF_DWARF]),
        "perf-fp": functools.partial(peers.record_with_perf, [*HIGH_RATE, *PERF_FP]),
    }


def cost_by_clock(record: Recorder, program: Command) -> Cost:
    """The program reports its time lost to interrupts. Fixed costs are subtracted on both sides."""
    unsampled = int(output([*program, "2"]))
    brief, full = record([*program, "0.05"]), record([*program, "2"])
    return Cost(
        (int(full.usage.stdout) - unsampled) / 1e9 / full.samples,
        (full.usage.own_cpu - brief.usage.own_cpu) / (full.samples - brief.samples),
    )


def by_clock(options: Options) -> None:
    stolen = peers.build("stolen", "-fno-omit-frame-pointer")
    for frames, size in STACKS:
        harness.heading(f"Each sample at 5 kHz, under {frames} frames of {size} bytes")
        costs = harness.alternate(options.rounds, {
            name: functools.partial(cost_by_clock, record, [stolen, frames, size])
            for name, record in recorders(options).items()
        })
        theirs = [cost.target for cost in costs["perf-dwarf"]]
        harness.row("", "taken from the target", "as a share of perf-dwarf's", "recorder's CPU")
        for name, runs in costs.items():
            taken = [cost.target for cost in runs]
            harness.row(name, harness.spread(taken, harness.seconds),
                        harness.spread(harness.ratios(taken, theirs)),
                        harness.spread([cost.recorder for cost in runs], harness.seconds))


def closely(options: Options) -> None:
    """The two stack-copying recorders differ by less than a long run drifts, so alternate them."""
    def taken(record: Recorder, program: Command) -> float:
        unsampled = int(output(program))
        made = record(program)
        return (int(made.usage.stdout) - unsampled) / 1e9 / made.samples

    stolen, chosen = peers.build("stolen", "-fno-omit-frame-pointer"), recorders(options)
    for frames, size in STACKS:
        harness.heading(f"The same, in {7 * options.rounds} short rounds, under {frames} frames")
        program: Command = [stolen, frames, size, "0.5"]
        runs = harness.alternate(7 * options.rounds, {
            "perf-dwarf": functools.partial(taken, chosen["perf-dwarf"], program),
            "prof": functools.partial(taken, chosen["prof, cached rules"], program),
        })
        harness.compare("taken from the target", runs, float, harness.seconds)


def by_slowdown(options: Options) -> None:
    """This counts what the copy does to the target's caches too, but has the machine's noise."""
    def cpu_of(record: Recorder, program: Command) -> float:
        return record(program).usage.children_cpu

    chosen = recorders(options)
    for name, program in PROGRAMS.items():
        harness.heading(f"{name}, sampled at 5 kHz")
        runs = harness.alternate(options.rounds, {
            "prof": lambda: cpu_of(chosen["prof, cached rules"], program),
            "perf-dwarf": lambda: cpu_of(chosen["perf-dwarf"], program),
            "alone": lambda: measure(program).own_cpu,
        })
        harness.compare("target's CPU time", runs, float, harness.seconds)


def time_per_frame(options: Options, unwinder: str, frames: int) -> float:
    """Profiles prof report itself, and takes the time in unwind() less rule cache misses."""
    inner: Command = [options.prof, "report", "-i", "raw.data", "-s", "comm", "--no-children"]
    peers.record_with_prof(options, ["-e", "cpu-clock", "-F", "5000"],
                           [*inner, "--unwinder", unwinder])
    cached = ["--where", "stack=unwind", "--where", "stack!=rule_cache_miss"]
    return float(peers.report(options, "-s", "comm", *cached)["period"]) / 1e9 / frames


def by_frame(options: Options) -> None:
    for name, program in PROGRAMS.items():
        measure([options.prof, "record", "--unwind", "later", "-o", "raw.data", "--", *program])
        text = output([options.prof, "script", "-i", "raw.data", "--no-inline"])
        frames = sum(line[:1] == "\t" and "[kernel" not in line for line in text.splitlines())
        harness.heading(f"Unwinding {frames:,} frames of {name}")
        runs = harness.alternate(options.rounds, {
            "cached rules": lambda: time_per_frame(options, "libdw", frames),
            "libunwind": lambda: time_per_frame(options, "libunwind", frames),
        })
        harness.compare("each frame", runs, float, harness.seconds)


def run(options: Options) -> None:
    peers.need("perf")
    by_clock(options)
    closely(options)
    by_slowdown(options)
    by_frame(options)
