"""Sixteen minutes of new binaries, containers, threads, JIT code and labels, under --rotate."""
import os
import statistics
import subprocess
import time
from pathlib import Path

import harness
import peers
from harness import WORKLOADS, Failure, Options, measure, running

MINUTES = 16
WARM_UP_MINUTES = 4
# Each turn runs a new copy of a program in a new mount namespace, and deletes an earlier one.
CHURN = """./restless_jit & echo $! >jit.pid; turn=0
while turn=$((turn + 1)); do
    cp split "split-$turn"; unshare -rm "./split-$turn" 4; rm -f "split-$((turn - 9))"; sleep 0.1
done"""


def usage_of(pid: int) -> tuple[int, int, int]:
    """Resident bytes, mappings and descriptors."""
    proc = Path(f"/proc/{pid}")
    return (int((proc / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"),
            len((proc / "maps").read_text().splitlines()), len(os.listdir(proc / "fd")))


def watch(pid: int) -> list[list[float]]:
    """The median of each figure, for each minute."""
    minutes = []
    for _ in range(MINUTES):
        readings = []
        for _ in range(60):
            time.sleep(1)
            readings.append(usage_of(pid))
        minutes.append([statistics.median(column) for column in zip(*readings)])
        memory, mappings, descriptors = minutes[-1]
        harness.row(f"minute {len(minutes)}", f"{memory / 1e6:.2f} MB, "
                    f"{mappings:.0f} mappings, {descriptors:.0f} descriptors")
    return minutes


def run(options: Options) -> None:
    peers.build("restless_jit", "-D_GNU_SOURCE")
    measure(["cc", "-O2", "-g", "-o", "split", WORKLOADS / "record/split.c"])
    harness.heading(f"prof record --rotate 20s --keep 5, for {MINUTES} minutes")
    with running(["sh", "-c", CHURN]) as target, subprocess.Popen(
        [options.prof, "record", "--rotate", "20s", "--keep", "5", "-o", "files/",
         "--tree", str(target)]
    ) as recorder:
        try:
            minutes = watch(recorder.pid)
        finally:
            recorder.terminate()
            Path(f"/tmp/perf-{int(Path('jit.pid').read_text())}.map").unlink(missing_ok=True)
    if recorder.returncode:
        raise Failure(f"the recorder ended with status {recorder.returncode}")
    for name, column in zip(["memory", "mappings", "descriptors"], zip(*minutes[WARM_UP_MINUTES:])):
        change = statistics.mean(column[-3:]) / statistics.mean(column[:3]) - 1
        harness.row(name, f"{change:+.1%} from the first three warm minutes to the last three")
