"""What --heap costs a program that makes a million allocations, and 200 MB, a second."""
import functools
import re

import harness
import peers
from harness import Command, Options

SECONDS_AN_ALLOCATION = 1e-6
TURNS_PER_ROUND = 5
OWN_SAMPLING = [("jemalloc", "MALLOC_CONF=prof:true", ["-lm"]),
                ("tcmalloc", "TCMALLOC_SAMPLE_PARAMETER=524288", ["-lstdc++", "-lm", "-lunwind"])]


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

    for allocator, setting, flags in OWN_SAMPLING:
        harness.heading(f"the same, linked with {allocator}, whose own sampling is on")
        program = peers.build("allocating", "-Wl,--undefined=malloc", f"-l:lib{allocator}.a",
                              *flags)
        runs = harness.alternate(options.rounds * TURNS_PER_ROUND, {
            name: functools.partial(seconds_an_allocation, ["env", setting, *recorders[name]],
                                    [program, str(steps)])
            for name in ("prof", "prof --heap")})
        harness.compare("time an allocation", runs, lambda time: time, harness.seconds)
