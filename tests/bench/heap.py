"""What --heap costs a program that makes a million allocations, and 200 MB, a second."""
import functools
import re

import harness
import peers
from harness import Command, Options

SECONDS_AN_ALLOCATION = 1e-6
TURNS_PER_ROUND = 5


def seconds_an_allocation(recorder: Command, program: Command) -> float:
    return float(re.findall(r"^0\.\d{12}$", harness.output([*recorder, *program]), re.MULTILINE)[0])


def run(options: Options) -> None:
    peers.need("heaptrack")
    program = peers.build("allocating")
    idle, busy = (min(seconds_an_allocation([], [program, str(steps)]) for _ in range(3))
                  for steps in (0, 1000))
    steps = round(1000 * (SECONDS_AN_ALLOCATION - idle) / (busy - idle))
    recorders: dict[str, Command] = {
        "prof": [options.prof, "record", "--"],
        "prof --heap": [options.prof, "record", "--heap", "--"],
        "heaptrack": ["heaptrack", "--output", "heaptrack.data"],
    }
    harness.heading("tests/workloads/bench/allocating.c")
    runs = harness.alternate(options.rounds * TURNS_PER_ROUND, {
        name: functools.partial(seconds_an_allocation, recorder, [program, str(steps)])
        for name, recorder in recorders.items()})
    harness.compare("time an allocation", runs, lambda time: time, harness.seconds)
