"""compare.py [--skip PATTERN] FILE COMMAND...: checks probes against a recording.

The command runs three times: plainly, recorded, and with a probe on the entry and the return of
every function of FILE, which is its program or one of its libraries. Its output must be the same
each time, and the probes must count what the recording has, function by function. The functions are
those that readelf lists, so nothing here depends on where spile thinks that they begin and end.
"""

import argparse
import bisect
import os
import re
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field

SPILE = os.environ["SPILE"]
LONGEST_CALL = 15
NO_CALL, SIGNAL_CALL = -1, 0

# The second return probe shows that each return finds the values of its own call's entry.
SCRIPT = """
global calls[50000], returns[50000], paired[50000]
probe process(@1).function("*").call { calls[uaddr(), usymdata(uaddr())]++ }
probe process(@1).function("*").return { returns[ustack(0)]++ }
probe process(@1).function("*").return { paired[@entry(uaddr())]++ }
probe end {
    foreach (count = [at, name] in calls) printf("calls %d %d %s\\n", at, count, name)
    foreach (count = at in returns) printf("returns %d %d -\\n", at, count)
    foreach (count = at in paired) printf("paired %d %d -\\n", at, count)
}
"""

BRANCH = re.compile(
    r"\S+ (?P<thread>\S+) (?P<object>\S+) 0x(?P<source>\w+) <.*?> (?P<instruction>[a-z][^>]*?)"
    r" -> (?P<target_object>\S+) 0x(?P<target>\w+) <(?P<name>.*)\+0x(?P<offset>\w+)>$"
)
SIGNAL = re.compile(
    r"# \S+ (?P<thread>\S+) signal handler;.* on at (?P<object>\S+) 0x(?P<target>\w+)"
)
EXEC = re.compile(r"# \S+ \S+ exec ")


@dataclass(eq=False)
class Function:
    name: str
    start: int
    end: int
    whole: "Function | None" = None  # of a cold part


class Functions:
    def __init__(self, path: str) -> None:
        self.at: dict[int, Function] = {}
        self.by_name: dict[str, list[int]] = defaultdict(list)
        listing = subprocess.check_output(["readelf", "--syms", "--wide", path], text=True)
        for line in listing.splitlines():
            words = line.split(None, 7)
            if len(words) == 8 and words[3] == "FUNC" and words[6] != "UND":
                start, name = int(words[1], 16), words[7].partition("@")[0]
                self.at.setdefault(start, Function(name, start, start + int(words[2], 0)))
                self.by_name[name].append(start)
        self.starts = sorted(self.at)
        for start, following in zip(self.starts, [*self.starts[1:], self.starts[-1] + 4096]):
            function = self.at[start]
            if function.end == start:
                function.end = following
            wholes = self.by_name.get(function.name.partition(".cold")[0])
            if ".cold" in function.name and wholes:
                function.whole = self.at[wholes[0]]

    def holding(self, address: int) -> Function | None:
        index = bisect.bisect_right(self.starts, address) - 1
        function = self.at[self.starts[index]]
        if index < 0 or address >= function.end:
            return None
        return function.whole or function

    def bias(self, name: str, start: int) -> int | None:
        """How far the file was moved, if @name is that of just one function, which is at @start."""
        starts = set(self.by_name.get(name, ()))
        return start - starts.pop() if len(starts) == 1 else None


@dataclass(eq=False)
class Frame:
    """A call instruction that has run, with the functions that it and tail calls have entered."""

    call: int
    caller: "Frame | None"
    entered: list[Function] = field(default_factory=list)
    is_over: bool = False


class Recording:
    def __init__(self, functions: Functions, name: str) -> None:
        self.functions, self.name = functions, name
        self.bias: int | None = None
        self.calls: Counter[Function] = Counter()
        self.returns: Counter[Function] = Counter()
        self.running: dict[str, Frame | None] = {}
        self.made_at: dict[int, list[Frame]] = defaultdict(list)

    def find_bias(self, path: str) -> None:
        for branch in map(BRANCH.match, show(path)):
            if branch and branch["target_object"] == self.name:
                start = int(branch["target"], 16) - int(branch["offset"], 16)
                self.bias = self.functions.bias(branch["name"], start)
                if self.bias is not None:
                    return
        sys.exit(f"no function of {self.name} ran")

    def begin_frame(self, thread: str, call: int) -> None:
        frame = self.running[thread] = Frame(call, self.running.get(thread))
        self.made_at[call].append(frame)

    def enter(self, thread: str, source: int, target: int) -> None:
        assert self.bias is not None
        function = self.functions.at.get(target - self.bias)
        if function and not function.whole:
            if self.functions.holding(source - self.bias) is not function:
                self.calls[function] += 1
                if frame := self.running.get(thread):
                    frame.entered.append(function)

    def find_frame(self, thread: str, target: int) -> Frame | None:
        """The latest call from just before @target: of this stack, or else of any."""
        if target - (self.bias or 0) in self.functions.at:
            return None  # this starts a coroutine, whatever call ends the function before it
        for call in range(target - 2, target - LONGEST_CALL, -1):
            if call in self.made_at:
                frames = self.made_at[call]
                while frames and frames[-1].is_over:
                    frames.pop()
                frame = self.running.get(thread)
                while frames and frame and (frame.call != call or frame.is_over):
                    frame = frame.caller
                return (frame or frames[-1]) if frames else None
        return None

    def leave(self, thread: str, source: int, target: int) -> None:
        frame = self.running.get(thread)
        if not frame or frame.call != SIGNAL_CALL:
            frame = self.find_frame(thread, target)
        if frame:
            self.returns.update(frame.entered)
            frame.is_over = True
            self.running[thread] = frame.caller
        elif function := self.functions.holding(source - (self.bias or 0)):
            self.returns[function] += 1  # no call made its return address, as in a new goroutine

    def read(self, path: str) -> None:
        self.find_bias(path)
        for line in show(path):
            if branch := BRANCH.match(line):
                thread, instruction = branch["thread"], branch["instruction"]
                source, target = int(branch["source"], 16), int(branch["target"], 16)
                if "ret" in instruction:
                    self.leave(thread, source, target)
                    if not self.functions.at.get(target - (self.bias or 0)):
                        continue
                    if "Preempt" in line:
                        continue  # Go goes on with a call that it interrupted at its very start
                    self.begin_frame(thread, NO_CALL)  # as a new coroutine is started
                elif "call " in instruction:
                    self.begin_frame(thread, source)
                if "call " in instruction or "*" in instruction:
                    source = 0  # so that it is a new call even if it is in the same function
                if branch["target_object"] == self.name:
                    self.enter(thread, source, target)
            elif EXEC.match(line):
                self.running.clear()
                self.made_at.clear()
            elif signal := SIGNAL.match(line):
                self.begin_frame(signal["thread"], SIGNAL_CALL)
                if signal["object"] == self.name:
                    self.enter(signal["thread"], 0, int(signal["target"], 16))


def show(path: str):
    command = [SPILE, "path", "show", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as process:
        assert process.stdout
        try:
            yield from process.stdout
        finally:
            process.kill()


def run(*command: str) -> tuple[bytes, str]:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode:
        sys.exit(f"{result.stderr.decode()}status {result.returncode} from {command[0]}")
    return result.stdout, result.stderr.decode(errors="replace")


def read_counts(functions: Functions) -> dict[str, Counter[Function]]:
    counts: dict[str, Counter[Function]] = defaultdict(Counter)
    rows = [line.split(None, 3) for line in open("oracle.counts")]
    biases = (
        functions.bias(name[1], int(address) - int(name[2], 16))
        for _, address, _, text in rows
        if (name := re.match(r"(\S+)\+0x(\w+)/", text))
    )
    bias = next(bias for bias in biases if bias is not None)
    for kind, address, count, _ in rows:
        if function := functions.holding(int(address) - bias):
            counts[kind][function] += int(count)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", default="$^", help="functions that differ from run to run")
    parser.add_argument("file")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    path = os.path.realpath(options.file)
    command = ["setarch", "--addr-no-randomize", "env", "-i", *options.command]

    plain, _ = run(*command)
    recorded, _ = run(SPILE, "path", "record", "-o", "oracle.path", "--", *command)
    probed, messages = run(
        *(SPILE, "-DMAXACTION=10000000", "-DMAXSTRINGLEN=1024", "-o", "oracle.counts"),
        *("-c", shlex.join(command), "-e", SCRIPT, path),
    )
    functions = Functions(path)
    recording = Recording(functions, os.path.basename(path))
    recording.read("oracle.path")
    counts = read_counts(functions)

    faults = [line for line in messages.splitlines() if re.match("WARNING: (missed|lost)", line)]
    if not plain or not plain == recorded == probed:
        faults.append(f"the outputs differ:\n{plain!r}\n{recorded!r}\n{probed!r}")
    compared = [
        function
        for function in functions.at.values()
        # The tail that GCC splits off a function stands for it only where the head is all inlined.
        if counts["calls"][function] or recording.calls[function] and ".part." not in function.name
        if not re.search(options.skip, function.name)
    ]
    for function in compared:
        calls, returns = recording.calls[function], recording.returns[function]
        seen = [counts[kind][function] for kind in ("calls", "returns", "paired")]
        if seen != [calls, returns, returns]:
            faults.append(f"{function.name}: {calls} calls, {returns} returns; probes saw {seen}")
    total = sum(recording.calls[function] for function in compared)
    print(f"{os.path.basename(path)}: {len(compared)} functions, {total} calls")
    print(*faults, sep="\n", end=f"\n{messages}" if faults else "")
    return 1 if faults or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
