"""Runs the benchmarks: each module in this folder that has a function run(options).

Usage: make bench [BENCH='[--rounds N] [NAME...]']
"""
import argparse
import contextlib
import importlib
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import ROOT, Failure, Options, Skip, heading

Benchmark = Callable[[Options], None]


def discover() -> dict[str, Benchmark]:
    names = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if path.stem != "main")
    modules = {name: importlib.import_module(name) for name in names}
    return {name: module.run for name, module in modules.items() if hasattr(module, "run")}


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cpus = len(os.sched_getaffinity(0))
    return f"{cpus} CPUs ({model[1] if model else platform.machine()}), Linux {platform.release()}"


def run_one(name: str, benchmark: Benchmark, prof: Path, rounds: int) -> bool:
    heading(f"== {name} ==")
    with tempfile.TemporaryDirectory(prefix="prof-bench-") as scratch, contextlib.chdir(scratch):
        os.environ["PROF_CACHE_DIR"] = f"{scratch}/cache"
        try:
            benchmark(Options(prof, rounds, Path(scratch)))
        except Skip as reason:
            print(f"skipped: {reason}")
        except (Failure, OSError) as failure:
            print(f"failed: {failure}", file=sys.stderr)
            return False
    return True


def main() -> int:
    benchmarks = discover()
    parser = argparse.ArgumentParser(description="Measures prof beside its peers.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benchmarks))
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender (default: 3)")
    parser.add_argument("--prof", type=Path, default=ROOT / "prof", help="the program to measure")
    given = parser.parse_args()
    for name in given.names:
        if name not in benchmarks:
            parser.error(f"unknown benchmark '{name}'; choose from {', '.join(benchmarks)}")
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")

    os.environ.pop("DEBUGINFOD_URLS", None)  # a download would be timed too
    print(f"{describe_machine()}; median (lowest to highest) of {given.rounds} round(s)")
    passed = [
        run_one(name, benchmarks[name], given.prof.resolve(), given.rounds)
        for name in given.names or benchmarks
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
