"""As the benchmark "record", on a build of many short processes and on a labelled service."""
from pathlib import Path

import peers
from harness import Command, Options
from record import compare

BUILT_FILES = 1000


def short_processes() -> Command:
    """A build that runs cc, cc1 and as for each of many small files."""
    Path("part.c").write_text("int twice(int x) { return 2 * x; }\n")
    Path("build.mk").write_text(
        f"all: $(shell seq -f 'part%g' {BUILT_FILES})\npart%:\n\t@cc -O2 -c part.c -o /dev/null\n"
    )
    return ["env", "-u", "MAKEFLAGS", "make", "-s", "-f", "build.mk"]


def run(options: Options) -> None:
    peers.need("perf")
    compare(options, f"a build of {3 * BUILT_FILES:,} processes", short_processes())
    compare(options, "a labelled service, one minute of CPU", [peers.build("service"), "30", "2"])
