"""The slowdown under prof races, beside ThreadSanitizer's, and how soon it finds races."""
import functools
import json
import shutil
import subprocess
import time

import harness
import peers
from harness import Command, Options

TURNS_PER_ROUND = 3
DURATIONS = (1, 3, 10)
FOUND_STATUS = 66


def seconds(command: Command) -> float:
    start = time.monotonic()
    harness.output(command)
    return time.monotonic() - start


def build_planted() -> list[Command]:
    folder = harness.WORKLOADS / "races"
    flags = ["-O2", "-g", "-pthread", f"-I{harness.ROOT}/lib/include"]
    harness.output(["cc", *flags, "-o", "planted", folder / "planted.c"])
    harness.output(["c++", *flags, "-o", "containers", folder / "containers.cc"])
    modes = {"planted": "counter flag lazy heap array box", "containers": "vector map flag"}
    if shutil.which("rustc"):
        harness.output(["rustc", "--edition", "2021", "-O", "-g", folder / "shared.rs"])
        modes["shared"] = "static boxed"
    return [[f"./{program}", mode] for program, words in modes.items() for mode in words.split()]


def count_races(options: Options, program: Command, twin: str, duration: int) -> int:
    done = subprocess.run([options.prof, "races", "--format", "json", "-o", "found.json",
                           "--duration", str(duration), "--", *program, twin, "600"],
                          capture_output=True, check=False)
    if done.returncode not in (0, FOUND_STATUS):
        raise RuntimeError(done.stderr)
    with open("found.json", encoding="utf-8") as report:
        return len(json.load(report)["races"])


def find_planted(options: Options) -> None:
    harness.heading("tests/workloads/races, at the default --max-overhead")
    for program in build_planted():
        needed = [next((f"{limit} s" for limit in DURATIONS
                        if count_races(options, program, "racy", limit)), "missed")
                  for _ in range(options.rounds)]
        harness.row(" ".join(map(str, program)), f"found within {', '.join(needed)}",
                    f"{count_races(options, program, 'fixed', DURATIONS[-1])} in its twin")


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
    find_planted(options)
