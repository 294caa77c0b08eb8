"""What function probes cost the target, beside perf's entry and return probes."""
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import harness
import peers
from harness import WORKLOADS, Options, Skip, measure

CALLS = 50_000
PROGRAM = ["./hot", str(CALLS)]


@dataclass(frozen=True)
class Run:
    call_time: float
    size: int
    kept: float  # percent of the calls


def with_prof(options: Options, flags: list[str]) -> Run:
    usage = measure([options.prof, "record", *flags, "--", *PROGRAM], keep_stdout=True)
    samples = peers.report(options, "--only-event", "func:*")["samples"]
    return Run(int(usage.stdout) / 1e9, Path("prof.data").stat().st_size, 100 * samples / CALLS)


def with_perf(probes: list[str], flags: list[str]) -> Run:
    """perf's probes are defined in a private mount of tracefs, and are always removed."""
    group = f"bench_{os.getpid()}"
    definitions = " ".join(f"-a {group}:p{i}={probe}" for i, probe in enumerate(probes))
    script = f"""
        mount -t tracefs none /sys/kernel/tracing
        trap 'perf probe -q -d "{group}:*"' EXIT
        perf probe -q -x ./hot {definitions} &&
            perf record -e '{group}:*' {shlex.join([*flags, "--", *PROGRAM])}"""
    usage = measure(["unshare", "-m", "sh", "-c", script], keep_stdout=True,
                    env={"HOME": os.getcwd()})
    stats = peers.perf("report", "--stats", keep_stdout=True).stdout
    samples = int(re.findall(r"SAMPLE events: *(\d+)", stats)[0])
    return Run(int(usage.stdout) / 1e9, Path("perf.data").stat().st_size,
               100 * samples / len(probes) / CALLS)


def compare(options: Options, title: str, ours: list[str], probes: list[str],
            flags: list[str]) -> None:
    harness.heading(title)
    runs = harness.alternate(options.rounds, {
        "prof": lambda: with_prof(options, ours),
        "perf": lambda: with_perf(probes, flags),
    })
    harness.compare("CPU time of a call", runs, lambda r: r.call_time, harness.seconds)
    harness.compare("file size", runs, lambda r: r.size, harness.size)
    harness.figures("calls recorded", runs, lambda r: r.kept, harness.percent)


def run(options: Options) -> None:
    if os.geteuid():
        raise Skip("needs root")
    peers.need("perf")
    measure(["cc", "-O2", "-g", "-o", "hot", WORKLOADS / "probes" / "hot.c"])
    compare(options, f"{CALLS:,} calls, each with its stack", ["-e", "func:framed@hot"],
            ["framed"], ["--call-graph", "dwarf"])
    compare(options, f"{CALLS:,} calls, timed", ["--span", "func:framed@hot"],
            ["framed", "framed%return"], [])
