"""Usage: compare_boundaries.py BOUNDARIES FILE

Prints how many instructions objdump finds in the file's functions, how many of those use AVX-512's
registers, and then each function in which the program BOUNDARIES finds others.
"""
import bisect
import re
import subprocess
import sys


def objdump(path: str, *flags: str) -> tuple[str, list[int]]:
    text = subprocess.check_output(
        ["objdump", "-dz", "--no-show-raw-insn", "-j", ".text", *flags, path], text=True)
    return text, [int(addr, 16) for addr in re.findall(r"^ *([0-9a-f]+):\t", text, re.MULTILINE)]


def main(program: str, path: str) -> None:
    listing, theirs = objdump(path)
    functions: dict[tuple[int, ...], list[int]] = {}
    ours: list[int] = []
    for line in subprocess.check_output([program, path], text=True).splitlines():
        numbers = tuple(int(word, 16) for word in line.split())
        if len(numbers) == 2:
            ours = functions[numbers] = []
        else:
            ours.append(numbers[0])

    print(sum(map(len, functions.values())), listing.count("%zmm"))
    for (start, end), ours in functions.items():
        if ours == theirs[bisect.bisect_left(theirs, start):bisect.bisect_left(theirs, end)]:
            continue
        # Data before a function can put objdump out of step with its first instructions.
        if ours != objdump(path, f"--start-address={start}", f"--stop-address={end}")[1]:
            print(f"{start:x} to {end:x} differs")


if __name__ == "__main__":
    main(*sys.argv[1:])
