"""perf_data.py TRACE PROGRAM MODE: prints a perf.data in which two processes ran a raw trace.

The second is a fork of the first. MODE is cpus, for a buffer on each processor; threads, for one
for each thread; kernel, for an event that traces the kernel too; or stale, for another build ID.
"""

import struct
import sys
from pathlib import Path

trace, program, mode = Path(sys.argv[1]).read_bytes(), Path(sys.argv[2]).resolve(), sys.argv[3]
PT_TYPE, EVENT_ID, PIECE = 8, 41, 1003
SAMPLE_TYPE = 1 | 2 | 4 | 128 | 1 << 16  # IP, TID, TIME, CPU, IDENTIFIER


def padded(data):
    return data + bytes(-len(data) % 8)


def record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def sideband(kind, body, pid, time, cpu, misc=2):
    return record(kind, padded(body) + struct.pack("<IIQQQ", pid, pid, time, cpu, EVENT_ID), misc)


def mappings():
    image = program.read_bytes()
    table, size, count = struct.unpack_from("<Q14xHH", image, 32)
    for at in range(table, table + size * count, size):
        kind, flags, offset, address, _, length = struct.unpack_from("<IIQQQQ", image, at)
        if kind == 1 and flags & 1:
            identity = bytes([20, 0, 0, 0]) + b"x" * 20 if mode == "stale" else bytes(24)
            body = struct.pack("<IIQQQ24sII", 70, 70, address, length + -length % 4096, offset,
                               identity, 5, 2)
            yield sideband(10, body + bytes(program) + b"\0", 70, 2, 0,
                           2 | (mode == "stale") << 14)


def pieces(index, pid):
    cpu, tid = (-1, pid) if mode == "threads" else (index, -1)
    for offset in range(0, len(trace), PIECE):
        data = padded(trace[offset:offset + PIECE])
        yield record(71, struct.pack("<QQQIiiI", len(data), offset, 0, index, tid, cpu, 0)) + data


by_cpu = mode != "threads"
settings = [PT_TYPE, 1, 1, 0, 1, 1 << 10, 1 << 11, 3 * by_cpu, 0, by_cpu] + [0] * 7
data = b"".join([
    record(70, struct.pack("<Q17Q", 1, *settings)),
    sideband(3, struct.pack("<II", 70, 70) + b"winding\0", 70, 1, 0, 1 << 13),
    *mappings(),
    sideband(7, struct.pack("<IIIIQ", 80, 70, 80, 70, 3), 70, 3, 0),
    sideband(12, struct.pack("<II", 70, 70), 70, 4, 0),
    sideband(14, b"", 80, 5, 1, 0),
    *pieces(0, 70), *pieces(1, 80),
])
flags = (mode != "kernel") << 5 | 1 << 18 | 1 << 26  # exclude_kernel, sample_id_all, switches
attribute = struct.pack("<IIQQQQQ80x", PT_TYPE, 128, 1 << 10, 1, SAMPLE_TYPE, 4, flags)
header = struct.pack("<8s8Q", b"PERFILE2", 104, 144, 112, 144, 256, len(data), 0, 0) + bytes(32)
sys.stdout.buffer.write(header + struct.pack("<Q", EVENT_ID) + attribute +
                        struct.pack("<QQ", 104, 8) + data)
