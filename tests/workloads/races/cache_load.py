"""Usage: cache_load.py SOCKET

Sets and gets keys in a memcached from four connections, until the file "stop" exists. Each value
is its own key. It prints how many answers were right, and how many wrong.
"""
import os
import random
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

CONNECTIONS, BATCH = 4, 100


def load(path: str) -> tuple[int, int]:
    right = asked = 0
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(path)
        answers = server.makefile("rb")
        while not os.path.exists("stop"):
            keys = [b"key%d" % number for number in random.sample(range(300), BATCH)]
            sets = b"".join(b"set %s 0 0 %d noreply\r\n%s\r\n" % (k, len(k), k) for k in keys)
            server.sendall(sets + b"get " + b" ".join(keys) + b"\r\n")
            values = list(takewhile(lambda line: line != b"END\r\n", answers))[1::2]
            right += sum(value.strip() == key for key, value in zip(keys, values))
            asked += BATCH
    return right, asked - right


if __name__ == "__main__":
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        print(*map(sum, zip(*pool.map(load, [sys.argv[1]] * CONNECTIONS))))
