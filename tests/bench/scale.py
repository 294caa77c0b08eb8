"""High rates, many processes and long runs."""
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import harness
import peers
from harness import Command, Failure, Options, measure, output, running
from peers import AS_USER, PROGRAMS

IDLE_PROCESSES = 1000
MANY_SAMPLES = 10_000_000


def on_every_cpu(program: Command) -> Command:
    cpus = len(os.sched_getaffinity(0))
    return ["sh", "-c", f'for i in $(seq {cpus}); do "$@" >/dev/null & done; wait', "sh", *program]


def perf_losses(program: Command) -> str:
    """perf counts the ticks that the kernel skipped as lost."""
    made = peers.record_with_perf(["-F", "10000", "-m", "32M", *peers.PERF_FP], program)
    stats = peers.perf("report", "--stats", keep_stdout=True).stdout
    lost = re.search(r"stats:\n.*\n *LOST_SAMPLES events: *(\d+)$", stats.rstrip())
    return f"{int(lost[1]) if lost else 0:,} of {made.samples:,}"


def losses(options: Options) -> None:
    harness.heading("Lost samples with every CPU busy")
    options.scratch.chmod(0o777)
    ours = shutil.copy(options.prof, options.scratch)  # where an ordinary user can run them
    who = {"ordinary user, 999 Hz": (AS_USER, "999")}
    if os.geteuid() == 0:
        who["root, 10 kHz"] = ([], "10000")
    for name, program in PROGRAMS.items():
        command = [shutil.copy(word, ".") if isinstance(word, Path) else word for word in program]
        for label, (become, rate) in who.items():
            Path("prof.data").unlink(missing_ok=True)
            measure([*become, ours, "record", "-F", rate, "--", *on_every_cpu(command)])
            event = peers.report(options, "-s", "comm")
            whole = harness.percent(100 * event["complete_stacks"] / event["samples"])
            harness.row(label, f"{name}: {event['lost']:,} of {event['samples']:,}",
                        f"{event['skipped']:,} ticks skipped", f"{whole} whole stacks")
        if os.geteuid() == 0 and shutil.which("perf"):
            harness.row("perf-fp, 10 kHz", f"{name}: {perf_losses(on_every_cpu(command))}")


def attaching(options: Options) -> None:
    harness.heading(f"Attaching to {IDLE_PROCESSES:,} idle processes, recording 1 ms, and ending")
    sleepers = f"for i in $(seq {IDLE_PROCESSES}); do sleep 600 & done; wait"
    with running(["sh", "-c", sleepers]) as pid:
        while len(subprocess.getoutput(f"pgrep -x -P {pid} sleep").split()) < IDLE_PROCESSES:
            time.sleep(0.1)
        command: Command = [options.prof, "record", "--tree", str(pid), "--duration", "1ms"]
        walls = [measure(command).wall for _ in range(options.rounds)]
    stats = json.loads(output([options.prof, "report", "--stats", "--format", "json"]))["stats"]
    harness.row("wall time", harness.spread(walls, harness.seconds))
    harness.row("ELF files", f"{stats['record']['objects_opened']} opened",
                f"{stats['record']['objects_reused']:,} reused")


def long_runs(options: Options) -> None:
    harness.heading("python3 on every CPU at 40 kHz, for ever more samples")
    harness.row("samples", "recorder's CPU for each, memory", "report's time for each, memory",
                "file")
    program = on_every_cpu([*PROGRAMS["python3"], "1000000"])
    seconds, samples = 2.0, 0
    while samples < MANY_SAMPLES:
        with running(program) as pid:
            time.sleep(0.5)
            flags = ["-F", "40000", "--call-graph", "dwarf,16384", "--duration", f"{seconds:.1f}"]
            recorder = measure([options.prof, "record", *flags, "--tree", str(pid)])
        samples = peers.said_samples(recorder)
        if not samples:
            raise Failure("no samples were taken")
        report = measure([options.prof, "report", "--stdio"])
        harness.row(f"{samples:,}", *(
            f"{harness.seconds(cpu / samples)}, {harness.size(usage.peak_bytes)}"
            for cpu, usage in [(recorder.own_cpu, recorder), (report.wall, report)]
        ), harness.size(Path("prof.data").stat().st_size))
        seconds *= min(10.5, 1.1 * MANY_SAMPLES / samples)


def run(options: Options) -> None:
    losses(options)
    attaching(options)
    long_runs(options)
