"""What the benchmarks share: running a command and measuring it, and printing tables."""

import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, NamedTuple, Sequence

TOP = Path(__file__).resolve().parent.parent
SPILE = str(Path(os.environ.get("SPILE", TOP / "build/spile")).resolve())
BPFTRACE = os.environ.get("BPFTRACE", "bpftrace")
WORK_FOLDER = tempfile.TemporaryDirectory()
WORK = Path(WORK_FOLDER.name)
ROUNDS = int(os.environ.get("ROUNDS", 5))


class Run(NamedTuple):
    wall_ms: float
    cpu_ms: float  # its children's too
    peak_mb: float
    output: str
    messages: str


def run(*command: str, expect: str = "") -> Run:
    """Runs a command in WORK. It must succeed, and its output must match `expect`."""
    out, err, peak = WORK / "out", WORK / "err", WORK / "peak"
    environment = {**os.environ, "XDG_CACHE_HOME": str(WORK / "cache")}
    with out.open("w") as output, err.open("w") as messages:
        start = time.perf_counter()
        child = subprocess.Popen(["/usr/bin/time", "-f%M", f"-o{peak}", *command], cwd=WORK,
                                 stdout=output, stderr=messages, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    child.returncode = status
    printed, said = out.read_text(errors="replace"), err.read_text(errors="replace")
    if status or not re.search(expect, printed):
        raise SystemExit(f"wrong result from {command}:\n{printed[-500:]}\n{said[-500:]}")
    return Run(wall * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3,
               int(peak.read_text()) / 1024, printed, said)


def compile_program(source: Path, *flags: str, suffix: str = "") -> str:
    """Builds a C file into WORK, and returns the program's path."""
    program = WORK / (source.stem + suffix)
    subprocess.run(["gcc", "-g", "-O2", "-pthread", *flags, source, "-o", program], check=True)
    return str(program)


def medians(*measures: Callable[[], float]) -> list[float]:
    """Takes the measures in turn, ROUNDS times over, so that a busy moment slows them alike."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds)]


def minima(*measures: Callable[[], float]) -> list[float]:
    """The same for costs so small that the machine's slow spells would hide them."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [min(column) for column in zip(*rounds)]


def print_head(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|---|{'--:|' * (len(names) - 1)}", flush=True)


def print_row(name: str, figures: Sequence[float | None]) -> None:
    cells = ["" if figure is None else f"{figure:,.{0 if figure >= 100 else 1}f}"
             for figure in figures]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
