"""Usage: make_perf_data.py SCENARIO [ARGUMENT]

Writes a perf.data stream with contents that the installed perf cannot be made to record.
"""
import os
import struct
import sys
from typing import Callable, Iterator

IP, TID, TIME, CALLCHAIN, PERIOD, IDENTIFIER, CGROUP = 1, 2, 4, 32, 1 << 8, 1 << 16, 1 << 21
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER, DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
KERNEL_BASE = 0xffffffff90000000
PID = 77
RUN = 65000


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def text(value: str) -> bytes:
    return value.encode() + b"\0" * (8 - len(value) % 8)


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


THREAD = struct.pack("<II", PID, PID)
END_OF_ROUND = record(68)


def start() -> bytes:
    attr = struct.pack("<II", 1, 64) + words(0, 1, IP | TID | TIME | CALLCHAIN | CGROUP, 0, 1 << 18)
    host = record(80, words(3) + struct.pack("<I", 16) + text("elsewhere"))
    return b"PERFILE2" + words(16) + record(64, attr + words(0, 0, 1)) + host


def sideband(kind: int, body: bytes, time: int = 0, misc: int = USER) -> bytes:
    return record(kind, body + THREAD + words(time), misc)


def mapping(path: str, address: int, offset: int = 0, time: int = 0, misc: int = USER) -> bytes:
    return sideband(1, THREAD + words(address, 1 << 24, offset) + text(path), time, misc)


def sample(time: int, *chain: int, cgroup: int = 0) -> bytes:
    body = words(chain[1]) + THREAD + words(time, len(chain), *chain, cgroup)
    return record(9, body, KERNEL if chain[0] == IN_KERNEL else USER)


def huge() -> Iterator[bytes]:
    """A stream of half a gigabyte."""
    yield mapping("/absent", 0x1000)
    for time in range(1, 8193):
        yield sample(time, IN_USER, 0x1001, 0, *[0] * 8000) + END_OF_ROUND * (time % 16 == 0)


def late_mapping() -> Iterator[bytes]:
    """The mapping is older than the sample, and comes a round later."""
    yield mapping("/old", 0x1000) + sample(30, IN_USER, 0x1001) + END_OF_ROUND
    yield mapping("/new", 0x1000, time=20) + sample(10, IN_USER, 0x1001) + END_OF_ROUND


def deferred() -> Iterator[bytes]:
    yield mapping("/app", 0x1000)
    yield sample(10, IN_KERNEL, KERNEL_BASE, DEFERRED, 5) + END_OF_ROUND
    yield sample(20, IN_KERNEL, KERNEL_BASE, DEFERRED, 6) + END_OF_ROUND
    yield sample(30, IN_USER, 0x1003) + END_OF_ROUND * 3
    yield sideband(22, words(5, 2, 0x1001, 0x1011), time=40)


def cgroups() -> Iterator[bytes]:
    yield sideband(19, words(5) + text("/web")) + sideband(19, words(6) + text("/db"))
    for time, cgroup in enumerate([5, 5, 5, 6, 6, 1], 1):
        yield sample(time, IN_USER, 0x1001, cgroup=cgroup)


def kernel() -> Iterator[bytes]:
    """The argument is the kernel's build ID."""
    build_id = bytes.fromhex(sys.argv[2]).ljust(24, b"\0")
    yield record(67, struct.pack("<i", -1) + build_id + text("[kernel.kallsyms]"), KERNEL)
    yield mapping("[kernel.kallsyms]_text", KERNEL_BASE, KERNEL_BASE, misc=KERNEL)
    yield mapping("/lib/modules/snd-hda.ko.xz", KERNEL_BASE + (1 << 28), misc=KERNEL)
    yield sample(1, IN_KERNEL, KERNEL_BASE + (1 << 28), KERNEL_BASE + 0x300011)


def hardware_trace() -> Iterator[bytes]:
    yield record(70, words(1))


def compressed(*parts: bytes) -> Iterator[bytes]:
    """Each part is a block of a zstd frame: stored, or if it is one byte, repeated RUN times."""
    yield record(81, b"\x28\xb5\x2f\xfd\x00\x38")
    for part in parts:
        header = RUN << 3 | 2 if len(part) == 1 else len(part) << 3
        yield record(81, struct.pack("<I", header)[:3] + part)


def bomb() -> Iterator[bytes]:
    """Under a megabyte that unpacks to over a gigabyte of threads' names."""
    heads = [struct.pack("<IHHII", 3, 0, 16 + RUN, 2**30 + i, 2**30 + i) for i in range(20000)]
    yield from compressed(*[part for head in heads for part in (head, b"x")])


FORMAT = """name: seed
ID: 7
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;

\tfield:char comm[8];\toffset:8;\tsize:8;\tsigned:1;
\tfield:__data_loc char[] path;\toffset:16;\tsize:4;\tsigned:1;
\tfield:int pair[2];\toffset:20;\tsize:8;\tsigned:1;

print fmt: """.encode()
PRINT_FMT = '"%s %s %d", REC->comm, __get_str(path), REC->pair[1] / 2'


def everything() -> bytes:
    """A hit with most fields, printed by $PRINT_FMT. The argument "file" adds a file header."""
    attr = struct.pack("<II", 2, 112) + words(7, 1, 0x137f7, 0xc, 1 << 18, 0, 0, 0, 0)
    attr += words(0x1c0, 64, 0, 0)
    raw = words(7) + text("api") + struct.pack("<HHii", 28, 4, 1, 2) + b"/a\0\0\0\0\0\0"
    trailer = THREAD + words(1, 9, 9, 0, 9)
    hit = words(9, 0x1001) + THREAD + words(5, 9, 9, 0, 1, 1, 100, 9, 2, IN_USER, 0x1001)
    hit += struct.pack("<I", len(raw)) + raw + words(2, 0x7000, 0x7000, 0x1001, 16, 0, 0x1002, 16)
    records = record(3, THREAD + text("api") + trailer, 1 << 13)
    code = THREAD + words(0x1000, 4096, 0, 0, 0, 0, 5) + text("//anon")
    records += record(10, code + trailer, USER)
    records += record(7, struct.pack("<4I", PID + 1, PID, PID + 1, PID) + words(2) + trailer)
    records += record(9, hit, USER) + END_OF_ROUND + record(2, words(9, 3) + trailer)
    ending = record(4, THREAD * 2 + words(6) + trailer)
    records += b"".join(compressed(record(9, hit, USER), ending))
    tracing = b"\x17\x08Dtracing0.6\0" + bytes(6) + (b"page\0" + words(0)) * 2
    layout = FORMAT + os.environ.get("PRINT_FMT", PRINT_FMT).encode() + b"\n"
    tracing += struct.pack("<II", 0, 1) + b"seed\0" + struct.pack("<IQ", 1, len(layout)) + layout
    if sys.argv[2:] != ["file"]:
        opening = record(64, attr + words(9)) + record(66, words(len(tracing))) + tracing
        return b"PERFILE2" + words(16) + opening + records
    end = 240 + len(records)
    header = b"PERFILE2" + words(104, 128, 112, 128, 240, len(records), 0, 0, 1 << 1, 0, 0, 0)
    features = words(end + 16, len(tracing)) + tracing
    return header + words(9) + attr + words(104, 8) + records + features


def off_cpu() -> bytes:
    """As from perf record --off-cpu, whose totals follow the process's exit with made-up times."""
    def event(config: int, frequency: int, number: int, name: str) -> bytes:
        attr = struct.pack("<II", 1, 64) + words(config, frequency)
        attr += words(IDENTIFIER | IP | TID | TIME | PERIOD | CALLCHAIN, 0, 1 << 18 | 1 << 10, 0, 0)
        return record(64, attr + words(number)) + record(78, words(2, number) + text(name))

    def timed(kind: int, body: bytes, time: int) -> bytes:
        return record(kind, body + THREAD + words(time, 1), USER)

    def hit(number: int, time: int, period: int) -> bytes:
        body = words(number, 0x1001) + THREAD + words(time, period, 2, IN_USER, 0x1001)
        return record(9, body, USER)

    second, untimed = 10**9, 2**64 - 2**32
    return b"".join([
        b"PERFILE2" + words(16), event(0, 1000, 1, "cpu-clock"), event(10, 1, 2, "offcpu-time"),
        timed(3, THREAD + text("api"), 4 * second),
        timed(1, THREAD + words(0x1000, 4096, 0) + text("/app"), 4 * second),
        hit(1, 5 * second, 10**6), hit(1, 6 * second, 10**6), END_OF_ROUND,
        timed(4, THREAD * 2 + words(7 * second), 7 * second), END_OF_ROUND,
        hit(2, untimed, second), hit(2, untimed + 1, second // 2)])


SCENARIOS: list[Callable[[], Iterator[bytes]]] = [
    huge, late_mapping, deferred, cgroups, kernel, hardware_trace, bomb]

if sys.argv[1] == "everything":
    sys.stdout.buffer.write(everything())
elif sys.argv[1] == "off_cpu":
    sys.stdout.buffer.write(off_cpu())
else:
    sys.stdout.buffer.write(start())
    sys.stdout.buffer.writelines({s.__name__: s for s in SCENARIOS}[sys.argv[1]]())
