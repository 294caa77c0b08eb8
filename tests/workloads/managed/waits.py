"""Usage: waits.py DEPTH. One thread sleeps, while the other naps, allocates and recurses."""
import sys
import threading
import time


def sleeper() -> None:
    time.sleep(1000)


def nap() -> None:
    time.sleep(0.002)


def allocate() -> bytes:
    return b"x" * (1000000 + len(sys.argv))


def descend(depth: int) -> int:
    return descend(depth - 1) if depth else sum(range(200000))


sys.setrecursionlimit(100000)
threading.Thread(target=sleeper, daemon=True).start()
time.sleep(0.01)
print("ready", flush=True)
while True:
    nap()
    allocate()
    descend(int(sys.argv[1]))
