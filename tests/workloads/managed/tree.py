"""Runs until it is killed, with a call tree that tests/cli/managed_frames.py can check.

A comment "#: FUNCTION > CALLEE..." says which function a line is in, and what it may call.
With the argument "churn", it creates and frees a function every millisecond instead.
"""
import asyncio
import ctypes
import sys
import threading
import zlib
from typing import Any, Callable, Dict, Iterator

LIBC = ctypes.CDLL(None)
BLOB = bytes(range(256)) * 400
COMPARE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


def spin(count: int) -> int:  #: spin
    total = 0  #: spin
    for i in range(count):  #: spin
        total += i * i  #: spin
    return total  #: spin


def squares(count: int) -> Iterator[int]:  #: squares
    for _ in range(count):  #: squares
        yield spin(20)  #: squares > spin


def by_size(number: int) -> int:  #: by_size
    return -number  #: by_size


def compare(left: int, right: int) -> int:  #: compare
    return spin(30) % 2  #: compare > spin


def größe(count: int) -> int:  #: größe
    return spin(count)  #: größe > spin


async def fetch() -> None:  #: fetch
    await asyncio.sleep(0)  #: fetch
    spin(10000)  #: fetch > spin


async def serve() -> None:  #: serve
    await fetch()  #: serve > fetch


class Shop:
    callback = COMPARE(compare)
    loop = asyncio.new_event_loop()

    def handle(self) -> None:  #: Shop.handle
        größe(10000)  #: Shop.handle > größe
        sum(squares(500))  #: Shop.handle > squares
        sorted(range(5000), key=by_size)  #: Shop.handle > by_size
        LIBC.qsort(bytes(800), 100, 8, self.callback)  #: Shop.handle > compare
        self.loop.run_until_complete(serve())  #: Shop.handle > serve


def compress() -> None:  #: compress
    while True:  #: compress
        zlib.compress(BLOB)  #: compress


def make(number: int) -> Callable[[], None]:  #: make
    scope: Dict[str, Any] = {}  #: make
    text = f"def made_{number}():\n for _ in range(40000): pass"  #: make
    exec("\n" * (number % 3) + text, scope)  #: make > <module>
    made: Callable[[], None] = scope.pop(f"made_{number}")  #: make
    return made  #: make


def call_0(number: int) -> None:  #: call_0
    make(number)()  #: call_0 > make made


def call_1(number: int) -> None:  #: call_1
    make(number)()  #: call_1 > make made


def call_2(number: int) -> None:  #: call_2
    make(number)()  #: call_2 > make made


def churn() -> None:  #: churn
    for number in range(100000, 1 << 30):  #: churn
        (call_0, call_1, call_2)[number % 3](number)  #: churn > call_0 call_1 call_2


print("ready", flush=True)  #: <module>
if sys.argv[1:] == ["churn"]:  #: <module>
    churn()  #: <module> > churn
threading.Thread(target=compress, daemon=True).start()  #: <module>
while True:  #: <module>
    Shop().handle()  #: <module> > Shop.handle
