"""Spends the given CPU milliseconds in outer > sorted > inner, so C lies between Python frames.

With a second argument the work is done by a forked child.
"""
import os
import sys
import time


def inner(seed: int) -> int:
    return sum(range(seed, seed + 20000))


def outer(ms: int) -> None:
    until = time.process_time() + ms / 1000
    while time.process_time() < until:
        sorted(range(20), key=inner)


def main() -> None:
    if len(sys.argv) > 2 and os.fork():
        os.wait()
    else:
        outer(int(sys.argv[1]))


main()
