"""Recording and reporting two stock programs, beside perf with its largest stack copy."""
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import WORKLOADS, Command, Options, Usage, measure, output

RATE = "999"
PROGRAMS: dict[str, Command] = {
    "python3": ["/usr/bin/python3", WORKLOADS / "interp.py"],
    "clang": ["clang++", "-std=c++17", "-O2", "-c", WORKLOADS / "templates.cc", "-o", "/dev/null"],
}
# perf does not say why a stack ended, so one that reaches any of these counts as whole.
ROOT_FUNCTIONS = ("_start", "__libc_start_main", "_dl_start")


@dataclass(frozen=True)
class Run:
    record: Usage
    report: Usage
    file_size: int
    samples: int
    whole: int


def with_prof(options: Options, program: Command) -> Run:
    data = Path("prof.data")
    record = measure([options.prof, "record", "-F", RATE, "--", *program])
    report = measure([options.prof, "report", "--stdio"])
    event = json.loads(output([options.prof, "report", "--format", "json"]))["events"][0]
    return Run(record, report, data.stat().st_size, event["samples"], event["complete_stacks"])


def is_whole(stack: str) -> bool:
    return any(word.startswith(ROOT_FUNCTIONS) for word in stack.split())


def with_perf(options: Options, program: Command) -> Run:
    data = Path("perf.data")
    home = {"HOME": str(options.scratch)}  # where perf keeps copies of the binaries
    flags = ["-F", RATE, "-z", "--call-graph", "dwarf,65528"]
    data.unlink(missing_ok=True)
    record = measure(["perf", "record", *flags, "--", *program], env=home)
    report = measure(["perf", "report", "--stdio", "--no-inline"], env=home)
    script = ["perf", "script", "--no-inline", "--max-stack", "1024", "-F", "tid,ip,sym"]
    stacks = [stack for stack in output(script, env=home).split("\n\n") if stack.strip()]
    return Run(record, report, data.stat().st_size, len(stacks), sum(map(is_whole, stacks)))


def run_program(options: Options, program: Command) -> None:
    runs = harness.alternate(options.rounds, {
        "prof": lambda: with_prof(options, program),
        "perf": lambda: with_perf(options, program),
    })
    harness.figures("samples", runs, lambda r: r.samples)
    harness.figures("whole stacks", runs, lambda r: 100 * r.whole / r.samples, harness.percent)
    harness.compare("file size", runs, lambda r: r.file_size, harness.size)
    harness.compare("recorder's CPU time", runs, lambda r: r.record.own_cpu, harness.seconds)
    harness.compare("target's CPU time", runs, lambda r: r.record.children_cpu, harness.seconds)
    harness.compare("report's wall time", runs, lambda r: r.report.wall, harness.seconds)
    harness.compare("report's memory", runs, lambda r: r.report.peak_bytes, harness.size)


def run(options: Options) -> None:
    if not shutil.which("perf"):
        raise harness.Skip("needs perf, from the package linux-perf")
    for name, program in PROGRAMS.items():
        harness.heading(f"{name} at {RATE} Hz, beside perf record -z --call-graph dwarf,65528")
        run_program(options, program)
