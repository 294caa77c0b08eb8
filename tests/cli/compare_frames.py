"""Usage: compare_frames.py PROF FILE

Prints how many samples of a perf.data file perf unwinds to the root, and in how many of those
prof has the same user frames. perf gives file offsets, and prof the addresses in the ELF file.
"""
import functools
import json
import re
import subprocess
import sys

Frame = tuple[str, int]


def output(*command: str) -> str:
    return subprocess.run(command, check=True, text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout


@functools.cache
def code_segments(path: str) -> list[tuple[int, int, int]]:
    if not path.startswith("/"):
        return []
    rows = re.findall(r"LOAD +(\S+) (\S+) \S+ (\S+) \S+ R.E", output("readelf", "-lW", path))
    return [(int(offset, 16), int(address, 16), int(size, 16)) for offset, address, size in rows]


def file_offset(path: str, address: int) -> int:
    for offset, start, size in code_segments(path):
        if start <= address < start + size:
            return address - start + offset
    return address


def perf_stacks(path: str) -> dict[tuple[int, int], list[Frame]]:
    stacks = {}
    text = output("perf", "script", "-i", path, "--no-inline", "--no-demangle", "--ns",
                  "--max-stack", "4096", "-F", "tid,time,ip,sym,dso")
    for sample in text.strip().split("\n\n"):
        head, *lines = sample.strip().split("\n")
        tid, time = head.split()[:2]
        frames = [line.split() for line in lines]
        if frames and frames[-1][1] in ("_start", "clone3", "__clone3", "__GI___clone3"):
            stacks[int(tid), int(time.strip(":").replace(".", ""))] = [
                (frame[-1].strip("()"), int(frame[0], 16))
                for frame in frames if int(frame[0], 16) < 1 << 63]
    return stacks


def main() -> None:
    prof, path = sys.argv[1:]
    theirs = perf_stacks(path)
    same = 0
    for line in output(prof, "script", "-i", path, "--no-inline", "--format", "json").splitlines():
        sample = json.loads(line)
        expected = theirs.get((sample["tid"], sample["time_ns"]))
        ours = [(frame["module"], file_offset(frame["module"], int(frame["address"], 16)))
                for frame in sample["stack"] if frame["module"] != "[kernel.kallsyms]"]
        same += ours == expected
        if expected and ours != expected:
            print(f"perf: {expected}\nprof: {ours}", file=sys.stderr)
    print(len(theirs), same)


main()
