"""The screens: time to the first table, time to answer a key, and memory over a long run.

PROF_BENCH_MINUTES shortens the memory run, which otherwise takes five.
"""
import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shutil
import statistics
import struct
import termios
import time
from collections.abc import Iterator
from pathlib import Path

import harness
from harness import WORKLOADS, Command, Failure, Options, measure, output, running

PYTHON: Command = ["/usr/bin/python3", WORKLOADS / "interp.py", "1000000"]
SHORT_PROCESSES: Command = ["sh", "-c", "while :; do ls -l /usr | sort | wc; done >/dev/null"]
SAMPLES = 1_000_000
# Each key, and text that shows once its view is complete.
KEYS = [
    ("down", b"j", rb"2"),
    ("sort", b"s", rb"sorted"),
    ("search", b"/Eval\r", rb"/Eval"),
    ("callers", b"c", rb"who"),
    ("callees", b"C", rb"what"),
    ("flame graph", b"F", rb"self"),
    ("threads", b"t", rb"pid="),
    ("back", b"\x7f", rb"Self"),
]


class Terminal:
    """The other side of a program's terminal."""

    def __init__(self, fd: int, pid: int) -> None:
        self.fd = fd
        self.pid = pid

    def read(self, timeout: float) -> bytes:
        try:
            return os.read(self.fd, 65536) if select.select([self.fd], [], [], timeout)[0] else b""
        except OSError as error:
            raise Failure("the program left its terminal") from error

    def wait_for(self, pattern: bytes) -> None:
        seen = b""
        deadline = time.monotonic() + 120
        while not re.search(pattern, seen):
            if time.monotonic() > deadline:
                raise Failure(f"the screen never showed {pattern!r}")
            seen += self.read(1)

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def press(self, keys: bytes, pattern: bytes) -> tuple[float, float]:
        """The time until the screen first changes, and until it shows the pattern."""
        self.drain(0.1)
        start = time.monotonic()
        os.write(self.fd, keys)
        select.select([self.fd], [], [], 60)
        answered = time.monotonic() - start
        self.wait_for(pattern)
        return answered, time.monotonic() - start

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")


@contextlib.contextmanager
def on_terminal(command: Command) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    try:
        with running(command, fd=theirs) as pid:
            os.close(theirs)
            yield Terminal(ours, pid)
    finally:
        os.close(ours)


def time_to_table(command: Command) -> float:
    start = time.monotonic()
    with on_terminal(command) as terminal:
        terminal.wait_for(rb"\d\.\d\d%")
        return time.monotonic() - start


def first_table(options: Options) -> None:
    harness.heading("From the start to the first table, on a running python3 (goal: 1 s)")
    with running(PYTHON) as pid:
        target = ["top", "-p", str(pid)]
        contenders = {"prof": lambda: time_to_table([options.prof, *target])}
        if shutil.which("perf"):
            contenders["perf"] = lambda: time_to_table(["perf", *target, "--call-graph", "dwarf"])
        results = harness.alternate(options.rounds, contenders)
    harness.compare("first table", results, float, harness.seconds)


def record_samples(options: Options) -> int:
    """The kernel may throttle a high rate, so a trial says how long the real run must be."""
    def record(seconds: float) -> int:
        flags = ["-F", "20000", "--call-graph", "dwarf,16384", "--duration", f"{seconds:.1f}"]
        measure([options.prof, "record", *flags, "--", *PYTHON])
        report = output([options.prof, "report", "--format", "json", "-s", "comm"])
        return int(json.loads(report)["events"][0]["samples"])

    seconds, samples = 3.0, record(3.0)
    while samples < SAMPLES:
        seconds *= 1.15 * SAMPLES / samples
        samples = record(seconds)
    return samples


def keys(options: Options) -> None:
    samples = record_samples(options)
    harness.heading(f"Keys in prof report, on {samples:,} samples of python3 (goal: 50 ms)")
    times: dict[str, list[tuple[float, float]]] = {name: [] for name, _, _ in KEYS}
    for _ in range(options.rounds):
        with on_terminal([options.prof, "report"]) as terminal:
            terminal.wait_for(rb"\d\.\d\d%")
            for name, key, pattern in KEYS:
                times[name].append(terminal.press(key, pattern))
    harness.row("", "screen answers", "view is complete")
    for name, pairs in times.items():
        harness.row(name, *(harness.spread(column, harness.seconds) for column in zip(*pairs)))


def memory(options: Options) -> None:
    minutes = int(os.environ.get("PROF_BENCH_MINUTES", "5"))
    harness.heading("Resident memory of prof top over a stream of short processes (goal: +10%)")
    medians = []
    with on_terminal([options.prof, "top", "--", *SHORT_PROCESSES]) as terminal:
        for minute in range(1, minutes + 1):
            terminal.drain(50)
            sizes = []
            for _ in range(10):
                terminal.drain(1)
                sizes.append(terminal.resident_bytes())
            medians.append(statistics.median(sizes))
            harness.row(f"minute {minute}", harness.spread(sizes, harness.size))
    harness.row("last/first", f"{medians[-1] / medians[0]:.3f}")


def run(options: Options) -> None:
    first_table(options)
    keys(options)
    memory(options)
