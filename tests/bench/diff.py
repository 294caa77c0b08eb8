"""How often prof diff finds a real slowdown of 10%, and how often it reports one in equal runs."""
import json
from typing import Any

import harness
from harness import WORKLOADS, Options, measure, output

SAMPLES = 5000
RUNS_A_SIDE = 3


def record(options: Options, name: str, rounds: int, percent: int) -> None:
    measure([options.prof, "record", "-e", "cpu-clock", "-F", "4999", "-o", f"{name}.data",
             "--", "./mix", str(rounds), str(percent)])


def rows(options: Options, *arguments: str) -> list[Any]:
    answer = json.loads(output([options.prof, *arguments, "--format", "json"]))
    return list(answer["events"][0]["rows"])


def planted(found: list[Any]) -> Any:
    return next(row for row in found if row["keys"]["sym"] == "planted")


def show_rates(options: Options, label: str, groups: list[range], *flags: str) -> None:
    def compare(kind: str, group: range) -> list[Any]:
        inputs = [f"--input={side}-{run}.data" for side in ("old", kind) for run in group]
        return rows(options, "diff", *inputs, "--old", "file~^old", *flags)

    found = sum(planted(compare("slow", group))["verdict"] == "up" for group in groups)
    alarms = sum(any(row["verdict"] != "noise" for row in compare("same", group))
                 for group in groups)
    harness.row(label, f"found in {found} of {len(groups)}",
                f"false alarms in {alarms} of {len(groups)}")


def run(options: Options) -> None:
    measure(["gcc", "-O2", "-g", "-o", "mix", WORKLOADS / "mix.c"])
    record(options, "trial", 1000, 100)
    rounds = 1000 * SAMPLES // planted(rows(options, "report", "trial.data"))["samples"]
    count = 7 * max(options.rounds, RUNS_A_SIDE)
    for number in range(count):
        for name, percent in ("same", 100), ("old", 100), ("slow", 110):
            record(options, f"{name}-{number}", rounds, percent)

    samples = [planted(rows(options, "report", f"old-{n}.data"))["samples"] for n in range(count)]
    harness.heading("10% more work in one function, beside equal runs")
    harness.row("its samples", harness.spread(samples))
    for runs in 1, RUNS_A_SIDE:
        groups = [range(first, first + runs) for first in range(0, count - runs + 1, runs)]
        for by in "cost", "share":
            show_rates(options, f"{runs} a side, by {by}", groups, "--by", by)
