"""The share of stacks that are whole for each kind of program, beside perf at its best."""
import json
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import harness
from harness import WORKLOADS, Command, Options, Skip, measure, output
from peers import PERF_DWARF, PROGRAMS, RATE, need, perf, record_with_perf

# perf does not say why a stack ended, so one that has any of these functions counts as whole.
ROOT = re.compile(
    r"\s(_start|_dl_start\w*|__libc_start_\w+|libc_start_main_stage2|(__GI_)?_*clone3?"
    r"|start_thread|runtime\.(goexit|mstart|mcall|morestack|rt0_go))\b"
)
POSTGRES = """
"$1/postgres" -D "$2/data" -k "$2" -c listen_addresses= -c fsync=off 2>/dev/null &
trap 'kill -INT $!; wait' EXIT
until "$1/pg_isready" -q -h "$2"; do kill -0 $! || exit; sleep 0.1; done
"$1/pgbench" -h "$2" -q -i postgres && "$1/pgbench" -h "$2" -c 2 -T 3 postgres
"""


@dataclass(frozen=True)
class Program:
    command: Command
    for_perf: Command | None = None  # if perf needs another build
    own_function: str | None = None  # part of a name from the script, which stacks must show


def postgres(folder: Path) -> Program:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not programs:
        raise Skip("needs PostgreSQL")
    become = ["env", "-C", str(folder)]
    if os.geteuid() == 0:  # the server refuses to run as root
        shutil.chown(folder, 65534, 65534)
        become += ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    measure([*become, programs, "--no-sync", "-D", folder / "data"])
    return Program([*become, "sh", "-c", POSTGRES, "sh", programs.parent, folder])


def rust(folder: Path) -> Program:
    need("rustc")
    source = WORKLOADS / "unwind" / "generic.rs"
    measure(["rustc", "--edition", "2021", "-O", "--out-dir", folder, source])
    return Program([folder / "generic", "5000"])


def go(folder: Path) -> Program:
    need("go")
    build: Command = ["env", "-C", WORKLOADS / "gostacks", "go", "build", "-buildvcs=false"]
    measure([*build, "-o", folder / "unstripped"], env={"CGO_ENABLED": "1"})
    measure(["strip", "-o", folder / "stripped", folder / "unstripped"])
    parts = ["400", "plain", "runtime", "c", "busy-c", "callback"]
    # perf has no names at all for a stripped one, so its roots could not be recognised.
    return Program([folder / "stripped", *parts], for_perf=[folder / "unstripped", *parts])


def musl(folder: Path) -> Program:
    need("musl-gcc")
    measure(["musl-gcc", "-static", "-O2", "-o", folder / "shapes", WORKLOADS / "unwind/shapes.c"])
    return Program([folder / "shapes", "libc", "2000"])


def node(_: Path) -> Program:
    need("node")
    return Program(["node", WORKLOADS / "calls.js", "2000"], own_function="calls.js")


def java(folder: Path) -> Program:
    need("javac")
    measure(["javac", "-d", folder, WORKLOADS / "Calls.java"])
    return Program(["java", "-cp", folder, "Calls", "2000"], own_function="Calls.")


KINDS: dict[str, Callable[[Path], Program]] = {
    "python3": lambda _: Program(PROGRAMS["python3"]),
    "clang": lambda _: Program(PROGRAMS["clang"]),
    "PostgreSQL, pgbench": postgres,
    "Rust": rust,
    "Go, stripped, cgo": go,
    "musl, static": musl,
    "Node": node,
    "Java": java,
}


def with_prof(options: Options, program: Program) -> tuple[str, str]:
    """The share of whole stacks, and remarks on the rest."""
    measure([options.prof, "record", "-F", RATE, "--", *program.command])
    ends: Counter[str] = Counter()
    named = 0
    for line in output([options.prof, "script", "--format", "json"]).splitlines():
        sample = json.loads(line)
        ends[sample["stack_end"]] += 1
        if program.own_function:
            named += any(program.own_function in (f["function"] or "") for f in sample["stack"])
    total = ends.total()
    whole = ends.pop("complete", 0)
    remarks = [f"{count} {end}" for end, count in ends.most_common()]
    if program.own_function:
        remarks.append(f"{100 * named / total:.0f}% name the script's functions")
    return f"prof {harness.percent(100 * whole / total)} of {total:,}", ", ".join(remarks)


def with_perf(program: Program) -> str:
    record_with_perf(["-F", RATE, *PERF_DWARF], program.for_perf or program.command)
    script = perf("script", "--no-inline", "--max-stack", "1024", "-F", "tid,ip,sym",
                  keep_stdout=True)
    stacks = [stack for stack in script.stdout.split("\n\n") if stack.strip()]
    whole = sum(bool(ROOT.search(stack)) for stack in stacks)
    return f"perf {harness.percent(100 * whole / len(stacks))} of {len(stacks):,}"


def run(options: Options) -> None:
    need("perf")
    harness.heading("Whole stacks in one run, beside perf record -z --call-graph dwarf,65528")
    for name, prepare in KINDS.items():
        with tempfile.TemporaryDirectory(prefix="prof-bench-") as folder:
            try:
                program = prepare(Path(folder))
            except Skip as reason:
                harness.row(name, f"skipped: {reason}")
                continue
            ours, remarks = with_prof(options, program)
            harness.row(name, ours, with_perf(program), remarks)
