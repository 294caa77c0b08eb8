"""Usage: prof script --format json | managed_frames.py SOURCE [--short-names] [--least PERCENT]

Checks the managed frames of each sample against the comments in tests/workloads/managed/tree.*.
It fails unless 99% have the right functions and lines, and none has a wrong function.
"""
import collections
import json
import re
import sys
from typing import Any, NamedTuple

Frame = dict[str, Any]


class Line(NamedTuple):
    functions: list[str]
    callees: list[str]


def read_comments(path: str, short_names: bool) -> dict[int, Line]:
    lines = {}
    with open(path, encoding="utf-8") as source:
        for number, text in enumerate(source, 1):
            if match := re.search(r" (?:#|//): (.*?)(?: > (.*))?$", text):
                comment = [re.sub(r"Shop\.", "", part) if short_names else part
                           for part in match.groups("")]
                lines[number] = Line(comment[0].split(" | "), comment[1].split())
            elif number - 1 in lines and path.endswith((".java", ".js")):
                # There, a line without a comment calls nothing.
                lines[number] = Line(lines[number - 1].functions[:1], [])
    return lines


def check_made(caller: Frame, frame: Frame) -> str:
    """call_K calls made_N, with N % 3 == K, which has K empty lines before it."""
    remainder = int(caller["function"][-1])
    number = re.search(r"[Mm]ade_(\d+)", frame["function"])
    if int(number[1]) % 3 != remainder if number else "{closure" not in frame["function"]:
        return "wrong function"
    if "line" not in frame:
        return "no line"
    return "" if frame["kind"] == "java" or frame["line"] - remainder in (1, 2) else "wrong line"


def check(frames: list[Frame], path: str, lines: dict[int, Line]) -> str:
    """Returns what is wrong with a stack's managed frames, which are outermost first."""
    if not frames:
        return "no frames"
    problems = [""]
    caller: Frame | None = None
    for frame in frames:
        callees = lines[caller["line"]].callees if caller else []
        if not frame["function"]:
            problems.append("unread")
            caller = None
            continue
        if not path.endswith(frame["module"]):
            if caller and "made" in callees and "<internal:" not in frame["module"]:
                problems.append(check_made(caller, frame))
            caller = None
            continue
        name, line = frame["function"].split(" [")[0], lines.get(frame.get("line", 0))
        if not any(name in known.functions for known in lines.values()) or (
                caller and name not in callees and name.split()[0] not in callees):
            return "wrong function"
        is_right = line is not None and name in line.functions
        problems.append("" if is_right else "wrong line" if "line" in frame else "no line")
        caller = frame if is_right else None
    return max(problems, key=lambda problem: (problem == "wrong function", problem))


def managed(sample: dict[str, Any]) -> list[Frame]:
    return [frame for frame in reversed(sample["stack"])
            if frame["kind"] in ("python", "ruby", "php", "java", "js")]


def without_helpers(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Drops the runtime's own threads, such as Ruby's timer, unless they have a tenth of all."""
    tids = {sample["tid"] for sample in samples if managed(sample)}
    kept = [sample for sample in samples if sample["tid"] in tids]
    return kept if len(kept) > 0.9 * len(samples) else samples


def main() -> int:
    path = sys.argv[1]
    lines = read_comments(path, "--short-names" in sys.argv)
    counts: collections.Counter[str] = collections.Counter()
    for sample in without_helpers([json.loads(text) for text in sys.stdin]):
        frames = managed(sample)
        problem = check(frames, path, lines) or (
            "right" if sample["stack_end"] == "complete" else sample["stack_end"])
        counts[problem] += 1
        if problem != "right" and counts[problem] <= 3:
            print(problem, [f"{frame['function']}:{frame.get('line')}" for frame in frames])
    print(dict(counts))
    total = sum(counts.values())
    least = int(sys.argv[sys.argv.index("--least") + 1]) / 100 if "--least" in sys.argv else 0.99
    return int(total < 200 or counts["right"] < least * total or counts["wrong function"] > 0)


if __name__ == "__main__":
    sys.exit(main())
