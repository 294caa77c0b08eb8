"""What --off-cpu, with its wakers, costs a service that switches 20,000 times a second."""
import functools
import os

import harness
import peers
from harness import Command, Options, Skip

SECONDS_A_SWITCH = 1 / 20000
TURNS_PER_ROUND = 5


def seconds_a_pass(recorder: Command, program: Command) -> float:
    return float(harness.output([*recorder, *program], env={"HOME": os.getcwd()}))


def run(options: Options) -> None:
    if os.geteuid():
        raise Skip("needs root")
    peers.need("perf")
    # In a batch, a woken thread does not preempt its waker, so each pass is exactly one switch.
    one_cpu: Command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), "chrt", "--batch", "0"]
    service: Command = [*one_cpu, peers.build("switching", "-pthread")]
    idle, busy = (min(seconds_a_pass([], [*service, str(steps)]) for _ in range(3))
                  for steps in (0, 100000))
    steps = round(100000 * (SECONDS_A_SWITCH - idle) / (busy - idle))
    recorders: dict[str, Command] = {
        "alone": [],
        "prof": [options.prof, "record", "--"],
        "prof --off-cpu": [options.prof, "record", "--off-cpu", "--"],
        # perf would record the whole machine, which has nothing else to do.
        "perf sched": ["perf", "sched", "record", "--no-all-cpus", "-g", "--"],
    }
    harness.heading("tests/workloads/bench/switching.c on one CPU")
    runs = harness.alternate(options.rounds * TURNS_PER_ROUND, {
        name: functools.partial(seconds_a_pass, recorder, [*service, str(steps)])
        for name, recorder in recorders.items()})
    harness.compare("time between switches", runs, lambda time: time, harness.seconds)
