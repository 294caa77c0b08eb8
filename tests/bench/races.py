"""The slowdown of a threaded program under prof races, beside ThreadSanitizer's."""
import functools
import time

import harness
import peers
from harness import Command, Options

TURNS_PER_ROUND = 3


def seconds(command: Command) -> float:
    start = time.monotonic()
    harness.output(command)
    return time.monotonic() - start


def run(options: Options) -> None:
    program = peers.build("sharing")
    source = harness.ROOT / "tests/workloads/bench/sharing.c"
    harness.output(["clang", "-O2", "-g", "-fsanitize=thread", "-o", "sanitized", str(source)])
    commands: dict[str, Command] = {
        "alone": [program],
        "prof races": [options.prof, "races", "--", program],
        "ThreadSanitizer": ["./sanitized"],
    }
    harness.heading("tests/workloads/bench/sharing.c")
    runs = harness.alternate(options.rounds * TURNS_PER_ROUND, {
        name: functools.partial(seconds, command) for name, command in commands.items()})
    harness.compare("time", runs, lambda taken: taken, harness.seconds)
