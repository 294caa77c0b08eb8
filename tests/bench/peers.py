"""The recorders that are compared, and the programs that they record."""
import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import ROOT, WORKLOADS, Command, Failure, Options, Skip, Usage, measure, output

RATE = "999"
PROGRAMS: dict[str, Command] = {
    "python3": ["/usr/bin/python3", WORKLOADS / "interp.py"],
    "clang": ["clang++", "-std=c++17", "-O2", "-c", WORKLOADS / "templates.cc", "-o", "/dev/null"],
}
PERF_FP = ["-g"]
PERF_DWARF = ["-z", "--call-graph", "dwarf,65528"]
# Runs a command as an ordinary user, with the usual limit on locked memory.
AS_USER = ["prlimit", f"--memlock={8 << 20}"] + (
    ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
)


@dataclass(frozen=True)
class Recording:
    usage: Usage
    size: int
    samples: int


def in_toolchain(command: str, toolchain: str) -> str | None:
    """A command in one of the optional toolchains."""
    cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    toolchains = os.environ.get("PROF_TOOLCHAINS", f"{cache}/prof-toolchains")
    return shutil.which(f"{toolchains}/{toolchain}/bin/{command}")


def find(command: str, toolchain: str) -> str | None:
    """A command on the PATH, or else in that toolchain."""
    return shutil.which(command) or in_toolchain(command, toolchain)


def need(command: str) -> None:
    if not shutil.which(command):
        raise Skip(f"needs {command}")


def build(name: str, *flags: str) -> Path:
    """Compiles one of tests/workloads/bench into the current folder."""
    source = WORKLOADS / "bench" / f"{name}.c"
    measure(["cc", "-O2", "-g", "-pthread", f"-I{ROOT}/lib/include", *flags, "-o", name, source])
    return Path(name).resolve()


def perf(*arguments: str | Path, keep_stdout: bool = False) -> Usage:
    """perf keeps copies of binaries in its home, which here is the scratch folder."""
    return measure(["perf", *arguments], keep_stdout=keep_stdout, env={"HOME": os.getcwd()})


def report(options: Options, *flags: str) -> dict[str, Any]:
    """The first event in a report as JSON."""
    event: dict[str, Any]
    event = json.loads(output([options.prof, "report", "--format", "json", *flags]))["events"][0]
    return event


def count_in(text: str, pattern: str) -> int:
    found = re.search(pattern, text)
    if not found:
        raise Failure(f"the number of samples is missing from:\n{text}")
    return int(found[1].replace(",", ""))


def said_samples(usage: Usage) -> int:
    """From the closing line of prof record."""
    return count_in(usage.stderr, r"prof: ([\d,]+) samples?,")


def record_with_prof(options: Options, flags: Command, program: Command) -> Recording:
    usage = measure([options.prof, "record", *flags, "--", *program], keep_stdout=True)
    return Recording(usage, Path("prof.data").stat().st_size, said_samples(usage))


def record_with_perf(flags: Command, program: Command) -> Recording:
    data = Path("perf.data")
    data.unlink(missing_ok=True)
    usage = perf("record", *flags, "--", *program, keep_stdout=True)
    stats = perf("report", "--stats", keep_stdout=True).stdout
    return Recording(usage, data.stat().st_size, count_in(stats, r"SAMPLE events: *(\d+)"))
