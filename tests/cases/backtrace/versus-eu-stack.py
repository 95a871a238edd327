"""Stops the distribution's programs at chance places, and compares spile's stacks with eu-stack's.

`stop PLACES` runs under spile, and writes what eu-stack sees to the file `stops`. `compare` then
holds that against spile's output in `out`, which has a line for each time that a task stopped.
"""

import bisect
import json
import os
import random
import re
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

LIBRARY = "/usr/lib/x86_64-linux-gnu/libc.so.6"
PYTHON_FRAMES = 0x7ffe << 48  # where their made-up addresses begin
PYTHON = """import json, re, sqlite3, zlib
while True:
    text = json.dumps(sorted(map(str, range(3000)), key=lambda word: re.sub("1", "", word)))
    zlib.compress(text.encode()), json.loads(text), sqlite3.connect(":memory:").execute("select 1")
"""
PROGRAMS = [
    ["/usr/bin/python3", "-c", PYTHON],
    ["perl", "-e", "while (1) { my %h = map { $_ => sprintf('%x', $_) } 1..999; @k = sort %h }"],
    ["bash", "-c", "f() { (($1)) && f $(($1 - 1)); x=${PATH//:/ }; }; while :; do f 3; done"],
    ["sed", "-nE", r"/(.+)x.*\1/p", LIBRARY],
    ["eu-readelf", "--debug-dump=frames", "-s", LIBRARY],
    ["xz", "-9", "-T1", "-c", LIBRARY],
    ["objdump", "-d", LIBRARY],
    ["g++", "-print-prog-name=cc1plus"],  # stands for the compiler itself, a large C++ program
]


def start(command):
    if command[0] == "g++":
        Path("source.cc").write_text("#include <regex>\nstd::regex pattern(\"a\");\n")
        command = [subprocess.check_output(command, text=True).strip(), "-quiet", "-O2",
                   "-D_GNU_SOURCE", "-imultiarch", "x86_64-linux-gnu", "source.cc"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def halt(process):
    """Stops it at a chance moment. Gives when, and unless it ended, its sp and pc."""
    time.sleep(random.uniform(0.001, 0.004))
    began = time.time_ns()
    os.kill(process.pid, signal.SIGSTOP)
    event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    if event.si_code != os.CLD_STOPPED:
        process.wait()
        return began, None
    return began, tuple(Path(f"/proc/{process.pid}/syscall").read_text().split()[-2:])


def is_entry_code(pid, address):
    """Whether the address is in the program's _start, or in the dynamic loader."""
    at_base, at_entry = 7, 9
    vector = dict(struct.iter_unpack("QQ", Path(f"/proc/{pid}/auxv").read_bytes()))
    return 0 <= address - vector[at_entry] < 64 or 0 <= address - vector[at_base] < 256 << 10


def ask_eu_stack(pid):
    """The addresses of the frames, or None where it cannot unwind to the end itself."""
    seen = subprocess.run(["eu-stack", "-q", "-n0", "--debuginfo-path=/", "-p", str(pid)],
                          capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    frames = [int(word, 16) for word in re.findall(r"(?m)^#\d+ +(0x\w+)", seen.stdout)]
    # Now and then it stops short of the end, and still reports success.
    return frames if not seen.returncode and is_entry_code(pid, frames[-1]) else None


def stop(places):
    stops = []
    for command in PROGRAMS:
        process, tried, distinct = start(command), set(), set()
        while len(distinct) < int(places) / len(PROGRAMS):
            began, place = halt(process)
            if not place:
                process = start(command)
                continue
            if place not in tried and (frames := ask_eu_stack(process.pid)):
                distinct.add(tuple(frames))
                stops.append({"pid": process.pid, "program": process.args[0], "frames": frames,
                              "from": began, "to": time.time_ns()})
            tried.add(place)
            os.kill(process.pid, signal.SIGCONT)
        process.kill()
        process.wait()
    Path("stops").write_text(json.dumps(stops))


def compare():
    taken = sorted([int(word, 0) for word in line.split()] for line in Path("out").open())
    stops = json.loads(Path("stops").read_text())
    equal = wrong = 0
    for theirs in stops:
        when, pid, *ours = taken[bisect.bisect(taken, [theirs["from"]])]
        ours = [address for address in ours if address < PYTHON_FRAMES]
        assert pid == theirs["pid"] and when < theirs["to"], f"spile missed {theirs}"
        equal += ours == theirs["frames"]
        wrong += ours != theirs["frames"][:len(ours)]
        if ours != theirs["frames"]:
            print(theirs["program"], *map(hex, theirs["frames"]), "\n  spile:", *map(hex, ours))
    places = len({(stop["program"], *stop["frames"]) for stop in stops})
    print(f"{len(stops)} stops at {places} places: {equal} equal, {wrong} with a wrong frame")
    assert not wrong and equal >= 0.99 * len(stops)


if __name__ == "__main__":
    if sys.argv[1] == "stop":
        stop(*sys.argv[2:])
    else:
        compare()
