"""prof stat beside perf stat: the time that each takes, and their counts of the same program."""
import functools
import operator
from pathlib import Path

import harness
import peers
from harness import Command, Options

EVENTS = ("task-clock", "page-faults", "context-switches")


def counts(tool: str | Path, program: Command) -> dict[str, float]:
    harness.measure([tool, "stat", "-x,", "-o", "counts", "-e", ",".join(EVENTS), "--", *program])
    rows = [line.split(",") for line in Path("counts").read_text().splitlines() if "," in line]
    return {row[2]: float(row[0]) for row in rows}


def run(options: Options) -> None:
    peers.need("perf")
    tools: dict[str, str | Path] = {"perf": "perf", "prof": options.prof}

    harness.heading("stat true")
    runs = harness.alternate(max(options.rounds, 30), {
        name: functools.partial(harness.measure, [tool, "stat", "true"])
        for name, tool in tools.items()})
    harness.compare("wall time", runs, lambda run: run.wall, harness.seconds)

    harness.heading("Counts of tests/workloads/bench/counted.c, in separate runs")
    program: Command = [peers.build("counted")]
    totals = harness.alternate(max(options.rounds, 30), {
        name: functools.partial(counts, tool, program) for name, tool in tools.items()})
    for event in EVENTS:
        harness.compare(event, totals, operator.itemgetter(event))
