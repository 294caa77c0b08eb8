"""What Python and Ruby frames cost, and whether they agree with py-spy's and rbspy's.

Each profiler attaches to a new run of the same program, at 999 Hz.
"""
import collections
import functools
import json
import math
import os
import re
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import harness
import peers
from harness import WORKLOADS, Command, Options, Skip

RATE = "999"
GENTLE_RATE = "100"
TURNS_PER_ROUND = 3
SHOWN_FUNCTIONS = 4
# py-spy --native can fall so far behind that it never lets the target run for long.
PATIENCE_SECONDS = 12
RUBY = """require "json"; require "zlib"
def tree(depth) = depth.zero? ? rand : (0..3).to_h { |i| ["k#{i}", tree(depth - 1)] }
def pack(text) = Zlib.inflate(Zlib.deflate(text))
def numbers(text) = text.scan(/\\d\\.\\d+/).sort_by(&:to_f)
def one_round = numbers(JSON.generate(JSON.parse(pack(JSON.generate(tree(7))))))
Integer(ARGV[0]).times { one_round }
"""


@dataclass(frozen=True)
class Turn:
    wall: float  # of the target
    profiler_cpu: float


def turn(program: Command, profiler: Command) -> Turn:
    """The profiler's command ends with its option for a process id."""
    start = time.monotonic()
    with subprocess.Popen(program, stdout=subprocess.DEVNULL) as target:
        time.sleep(0.1)
        if not profiler:
            target.wait()
            return Turn(time.monotonic() - start, 0)
        with subprocess.Popen([*profiler, str(target.pid)], stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            limit = threading.Timer(PATIENCE_SECONDS, os.kill, [process.pid, signal.SIGINT])
            limit.start()
            target.wait()
            limit.cancel()
            wall = time.monotonic() - start
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            return Turn(wall, harness.process_cpu(process.pid))


def own_counts(options: Options) -> collections.Counter[str]:
    """Samples by innermost function, without the class that the peers leave out."""
    counts: collections.Counter[str] = collections.Counter()
    text = harness.output([options.prof, "report", "--frames", "managed", "--format", "json"])
    for row in json.loads(text)["events"][0]["rows"]:
        counts[re.sub(r"[\w.<>]+[.#]| \[.*", "", row["keys"]["sym"])] += row["samples"]
    return counts


def peer_counts(path: str) -> collections.Counter[str]:
    """The same from folded stacks. rbspy also lists C functions, which prof gives to the caller."""
    counts: collections.Counter[str] = collections.Counter()
    for line in Path(path).read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        frames = [frame for frame in stack.split(";") if "[c function]" not in frame] or [""]
        counts[re.sub(r"[\w:]+#| \(.*| - .*", "", frames[-1])] += int(count)
    return counts


def compare_shares(options: Options, program: Command, peer: str, command: Command) -> None:
    """Both watch one run. At 999 Hz a peer falls behind in deep stacks, which skews its shares."""
    with subprocess.Popen(program, stdout=subprocess.DEVNULL) as target:
        time.sleep(0.1)
        with subprocess.Popen([*command, str(target.pid)], stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL):
            harness.measure([options.prof, "record", "-p", str(target.pid)])
    ours, theirs = own_counts(options), peer_counts(f"{peer}.txt")
    for name, count in ours.most_common(SHOWN_FUNCTIONS):
        share, other = count / ours.total(), theirs[name] / theirs.total()
        error = math.sqrt(share * (1 - share) * (1 / ours.total() + 1 / theirs.total()))
        harness.row(name, f"prof {share:.1%}, {peer} {other:.1%}", f"standard error {error:.1%}")


def compare(options: Options, program: Command, others: dict[str, Command]) -> None:
    record: Command = [options.prof, "record", "-F", RATE]
    profilers: dict[str, Command] = {
        "native": [*record, "--no-managed-frames", "-o", "native.data", "-p"],
        "prof": [*record, "-p"], **others, "alone": []}
    runs = harness.alternate(options.rounds * TURNS_PER_ROUND, {
        name: functools.partial(turn, program, profiler) for name, profiler in profilers.items()})
    harness.compare("target's time", runs, lambda run: run.wall, harness.seconds)
    harness.compare("profiler's CPU", {name: runs[name] for name in ["prof", *others]},
                    lambda run: run.profiler_cpu, harness.seconds)


def run(options: Options) -> None:
    py_spy, rbspy = peers.find("py-spy", "spies"), peers.find("rbspy", "spies")
    if os.geteuid() or not py_spy or not rbspy:
        raise Skip("needs root, and py-spy and rbspy from tests/install-toolchains")
    print(f"A profiler is stopped after {PATIENCE_SECONDS} s, so longer times are lower bounds.")
    harness.heading("python3 interp.py; native is prof with --no-managed-frames")
    python: Command = ["/usr/bin/python3", WORKLOADS / "interp.py"]
    spy: Command = [py_spy, "record", "-f", "raw", "-o", "py-spy.txt", "-r"]
    compare(options, [*python, "40"], {"py-spy": [*spy, RATE, "-p"],
                                       "py-spy -n": [*spy, RATE, "--native", "-p"]})
    compare_shares(options, [*python, "300"], "py-spy", [*spy, GENTLE_RATE, "-p"])

    harness.heading("ruby, with the same kind of work")
    Path("interp.rb").write_text(RUBY)
    ruby: Command = ["/usr/bin/ruby", "interp.rb"]
    spy = [rbspy, "record", "--format", "collapsed", "--raw-file", "raw.gz", "-f", "rbspy.txt",
           "--silent", "-r"]
    compare(options, [*ruby, "40"], {"rbspy": [*spy, RATE, "-p"]})
    compare_shares(options, [*ruby, "180"], "rbspy", [*spy, GENTLE_RATE, "-p"])
