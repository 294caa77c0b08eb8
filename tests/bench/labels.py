"""What setting a label costs the program, beside an empty call."""
import json

import harness
from harness import WORKLOADS, Options, output

KINDS = {"PROF_SET, integer": "set", "PROF_SCOPE_INT": "scope", "PROF_SET, 6 bytes": "text"}


def run(options: Options) -> None:
    include = WORKLOADS.parent.parent / "lib" / "include"
    output(["cc", "-O2", f"-I{include}", "-o", "cost", WORKLOADS / "labels" / "cost.c"])
    rounds = [json.loads(output(["./cost"])) for _ in range(max(options.rounds, 5))]
    calls = [figures["call"] for figures in rounds]

    harness.heading("Setting a label")
    harness.row("", "ns", "empty calls")
    harness.row("empty call", harness.spread(calls))
    for title, kind in KINDS.items():
        costs = [figures[kind] for figures in rounds]
        harness.row(title, harness.spread(costs), harness.spread(harness.ratios(costs, calls)))
