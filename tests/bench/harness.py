"""What the benchmarks share: running a command, taking turns, and printing ratios.

A machine's speed drifts, so contenders take turns within each round and are compared round by
round. Every figure is a median, followed by the lowest and highest value seen.

    results = alternate(options.rounds, {"prof": with_prof, "perf": with_perf})
    compare("CPU time", results, lambda usage: usage.own_cpu, seconds)
"""
import contextlib
import os
import shlex
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"

Result = TypeVar("Result")
Command = Sequence[str | Path]
Format = Callable[[float], str]


class Failure(Exception):
    """A benchmark could not be run to its end."""


class Skip(Exception):
    """The machine lacks what a benchmark needs. The message says what."""


@dataclass(frozen=True)
class Options:
    prof: Path
    rounds: int
    scratch: Path  # an empty folder, which is the current one while the benchmark runs


@dataclass(frozen=True)
class Usage:
    """What one run of a command took. Times are in seconds."""

    wall: float
    own_cpu: float  # all threads of the process itself: a recorder without its target
    children_cpu: float  # the processes that it waited for
    peak_bytes: int  # the largest resident size of it or any of those
    stdout: str  # empty unless asked for
    stderr: str


def process_cpu(pid: int) -> float:
    """The CPU time of all threads of a process that has not been reaped, without its children."""
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid(3) gives


def measure(
    command: Command, *, keep_stdout: bool = False, env: Mapping[str, str] | None = None
) -> Usage:
    """Runs a command to its end, with `env` added to the environment. It must succeed."""
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        # A child's peak size starts as ours, so make that as small as it can be.
        Path("/proc/self/clear_refs").write_text("5")
        start = time.monotonic()
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=stdout if keep_stdout else subprocess.DEVNULL,
            stderr=stderr,
            env={**os.environ, **(env or {})},
        )
        # Reaping adds the children's time to the process's own, so read that first.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.monotonic() - start
        own_cpu = process_cpu(process.pid)
        _, status, total = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise Failure(f"{shlex.join(words)} ended with {process.returncode}:\n{stderr.read()}")
        children_cpu = max(total.ru_utime + total.ru_stime - own_cpu, 0)
        return Usage(
            wall, own_cpu, children_cpu, total.ru_maxrss * 1024, stdout.read(), stderr.read()
        )


def output(command: Command, *, env: Mapping[str, str] | None = None) -> str:
    """What a command prints. It must succeed."""
    return measure(command, keep_stdout=True, env=env).stdout


@contextlib.contextmanager
def running(command: Command, **streams: int) -> Iterator[int]:
    """Gives the id of a process that is ended afterwards, with all that it has started."""
    process = subprocess.Popen(
        command,
        stdin=streams.get("fd", subprocess.DEVNULL),
        stdout=streams.get("fd", subprocess.DEVNULL),
        stderr=streams.get("fd", subprocess.DEVNULL),
        env={**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "HOME": os.getcwd()},
        start_new_session=True,
    )
    try:
        yield process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def alternate(
    rounds: int, contenders: Mapping[str, Callable[[], Result]]
) -> dict[str, list[Result]]:
    """Calls each contender once a round. They take turns at going first."""
    names = list(contenders)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for done in range(rounds):
        first = done % len(names)
        for name in names[first:] + names[:first]:
            results[name].append(contenders[name]())
    return results


def number(value: float) -> str:
    """Three significant digits, never with an exponent."""
    decimals = next((i for i in range(6) if abs(value) >= 99.95 / 10**i), 0)
    return f"{value:,.{decimals}f}"


def scaled(value: float, units: Sequence[str]) -> str:
    """`value` is in the first of the units, and each is 1,000 times the one before."""
    if abs(value) < 999.5 or len(units) == 1:
        return f"{number(value)} {units[0]}"
    return scaled(value / 1000, units[1:])


def seconds(value: float) -> str:
    return scaled(value * 1e9, ["ns", "us", "ms", "s"])


def size(value: float) -> str:
    return scaled(value, ["B", "kB", "MB", "GB"])


def percent(value: float) -> str:
    return f"{value:.2f}%"


def spread(values: Sequence[float], show: Format = number) -> str:
    """The median, then the range if there is one."""
    median = show(statistics.median(values))
    lowest, highest = show(min(values)), show(max(values))
    return median if lowest == highest else f"{median} ({lowest} to {highest})"


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """The ratio of the two figures in each round."""
    return [a / b if b else float("inf") for a, b in zip(above, below, strict=True)]


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def row(label: str, *cells: str) -> None:
    print(f"  {label:<22}" + "  ".join(f"{cell:<36}" for cell in cells).rstrip(), flush=True)


def figures(
    label: str,
    results: Mapping[str, Sequence[Result]],
    pick: Callable[[Result], float],
    show: Format = number,
) -> None:
    """Prints one figure of each contender."""
    row(label, *(f"{name} {spread([pick(r) for r in results[name]], show)}" for name in results))


def compare(
    label: str,
    results: Mapping[str, Sequence[Result]],
    pick: Callable[[Result], float],
    show: Format = number,
) -> None:
    """Prints one figure of each contender, then each later one's as a multiple of the first's."""
    first, *others = results
    values = {name: [pick(result) for result in results[name]] for name in results}
    figures(label, results, pick, show)
    row("", *(f"{name}/{first} {spread(ratios(values[name], values[first]))}" for name in others))
