"""What probes cost real services, and how well prof's own estimate agrees with that.

The machine's speed drifts, so each figure comes from many short turns with and without prof.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import harness
import peers
from harness import WORKLOADS, Command, Options, Skip, measure, output

TURNS_PER_ROUND = 5
ONE_CPU = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SET_LABEL = ["--set-label", "%postgresql:statement__status(query=arg1:str)"]
VAR_LABEL = ["--var-label", "query=debug_query_string:str"]


@dataclass(frozen=True)
class Turn:
    time: float  # of a fixed amount of work
    estimate: float = 0  # prof's, of the slowdown in percent


def estimate_in(usage: harness.Usage) -> float:
    found = re.findall(r"overhead (?:about|over|under) ([\d.]+)%", usage.stderr)
    return float(found[-1]) if found else 0


def await_success(command: Command) -> None:
    deadline = time.monotonic() + 30
    while subprocess.run(command, capture_output=True, check=False).returncode:
        if time.monotonic() > deadline:
            raise harness.Failure(f"{command[0]} never succeeded")
        time.sleep(0.1)


def compare_estimate(options: Options, title: str, turn: Callable[[list[str]], Turn],
                     flags: list[str]) -> None:
    harness.heading(title)
    runs = harness.alternate(options.rounds * TURNS_PER_ROUND,
                             {"alone": lambda: turn([]), "prof": lambda: turn(flags)})
    pairs = list(zip(runs["alone"], runs["prof"], strict=True))
    measured = [100 * (probed.time / alone.time - 1) for alone, probed in pairs]
    estimated = [probed.estimate for _, probed in pairs]
    harness.row("slowdown", f"measured {harness.spread(measured, harness.percent)}",
                f"estimated {harness.spread(estimated, harness.percent)}")
    harness.row("", f"estimated/measured {harness.spread(harness.ratios(estimated, measured))}")


def command_turn(options: Options, command: Command) -> Callable[[list[str]], Turn]:
    def turn(flags: list[str]) -> Turn:
        if not flags:
            return Turn(measure(command).own_cpu)
        usage = measure([options.prof, "record", *flags, "--", *command])
        return Turn(usage.children_cpu, estimate_in(usage))
    return turn


@contextlib.contextmanager
def postgres(folder: Path) -> Iterator[tuple[int, Command]]:
    """Gives the server's process id, and the start of a pgbench command."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        raise Skip("needs PostgreSQL")
    shutil.chown(folder, 65534, 65534)
    measure([*NOBODY, initdb, "--no-sync", "-U", "bench", "-D", folder / "data"])
    server: Command = [*ONE_CPU, *NOBODY, initdb.parent / "postgres", "-D", folder / "data",
                       "-k", folder, "-c", "listen_addresses=", "-c", "fsync=off"]
    client: Command = [*ONE_CPU, initdb.parent / "pgbench", "-h", folder, "-U", "bench"]
    with harness.running(server) as pid:
        await_success([*client, "-i", "postgres"])
        try:
            yield pid, client
        finally:
            measure([*NOBODY, initdb.parent / "pg_ctl", "-D", folder / "data", "stop"])


def bench_postgres(options: Options) -> None:
    with postgres(options.scratch) as (pid, client):
        def rate(protocol: str, flags: list[str] | None) -> float:
            recorder: Command = [] if flags is None else [
                options.prof, "record", "--tree", str(pid), *flags, "--"]
            text = output([*recorder, *client, "-n", "-S", "-M", protocol, "-T", "1", "postgres"])
            return float(re.findall(r"tps = ([\d.]+)", text)[0])

        for protocol in ["simple", "prepared"]:
            harness.heading(f"pgbench -S -M {protocol}, with its server on one CPU")
            runs = harness.alternate(options.rounds * TURNS_PER_ROUND, {
                "alone": lambda: rate(protocol, None),
                "sampled": lambda: rate(protocol, []),
                "--var-label": lambda: rate(protocol, VAR_LABEL),
                "--set-label": lambda: rate(protocol, SET_LABEL),
                "README": lambda: rate(protocol, ["-F", "99", *SET_LABEL]),
            })
            harness.compare("transactions a second", runs, lambda tps: tps)


def bench_redis(options: Options) -> None:
    peers.need("redis-server")
    socket = str(options.scratch / "redis.sock")
    cli = ["redis-cli", "-s", socket]
    load = ["redis-benchmark", "-s", socket, "-q", "-c", "4"]
    server = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
    with harness.running(server) as pid:
        await_success([*cli, "rpush", "items", *map(str, range(500))])
        recorder: Command = [options.prof, "record", "-p", str(pid)]
        lrange: Command = [*load, "-n", "20000", "lrange", "items", "0", "299"]

        def own_figure() -> float:
            """Redis's own mean time of the command, in seconds, since it was last asked."""
            text = output([*cli, "info", "commandstats"])
            measure([*cli, "config", "resetstat"])
            return float(re.findall(r"cmdstat_lrange:.*usec_per_call=([\d.]+)", text)[0]) / 1e6

        harness.heading("Redis's LRANGE of 300 items, under --span 'func:*Command'")
        alone, timed, inside = [], [], []
        for _ in range(options.rounds):
            measure(lrange)
            alone.append(own_figure())
            measure([*recorder, "--span", "func:*Command", "--", *lrange])
            own_figure()
            event = json.loads(output([options.prof, "tally", "--format", "json"]))["events"][0]
            timed += [row["mean_ns"] / 1e9 for row in event["rows"]
                      if row["keys"]["label:span"] == "func:lrangeCommand"]
            inside.append(event["probe_cost_inside_ns"] / 1e9)
        harness.row("a command", f"Redis alone {harness.spread(alone, harness.seconds)}",
                    f"tally {harness.spread(timed, harness.seconds)}",
                    f"stated probe cost {harness.spread(inside, harness.seconds)}")
        expected = [own + cost for own, cost in zip(alone, inside, strict=True)]
        harness.row("", f"tally/(own + stated) {harness.spread(harness.ratios(timed, expected))}")

        def turn(flags: list[str]) -> Turn:
            before = harness.process_cpu(pid)
            recorded: Command = [*recorder, *flags, "--", *lrange]
            usage = measure(recorded if flags else lrange)
            return Turn(harness.process_cpu(pid) - before, estimate_in(usage))

        compare_estimate(options, "A span: Redis's lrangeCommand", turn,
                         ["--span", "func:lrangeCommand/no-tail-calls/"])


def run(options: Options) -> None:
    if os.geteuid():
        raise Skip("needs root")
    python: Command = ["/usr/bin/python3", WORKLOADS / "interp.py", "3"]
    compare_estimate(options, "A marker: python3's function returns", command_turn(options, python),
                     ["-e", "%python:function__return(name=arg2:str)"])
    compare_estimate(options, "A hot function probe: python3's PyFloat_FromString",
                     command_turn(options, python), ["-e", "func:PyFloat_FromString"])
    bench_redis(options)
    bench_postgres(options)
