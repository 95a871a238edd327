"""Runs tests on one machine, under supervise.c, and collects their results."""

import enum
import os
import re
import shlex
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Generator, Iterator

from . import TESTS, machines
from .build import NATIVE, Build
from .machines import Machine
from .suite import Test

STATUS_SKIPPED = 77
STATUS_TIMED_OUT = -1
GRACE_SECONDS = 120  # for a guest to boot, or to report a test that ran out of time


class Verdict(enum.Enum):
    PASSED = "ok"
    FAILED = "FAIL"
    SKIPPED = "skip"


@dataclass(frozen=True)
class Result:
    test: Test
    machine: Machine
    verdict: Verdict
    seconds: float
    output: str


def _kernel_cache(machine: Machine) -> Path:
    """A cache that has the index of a guest's kernel, which is slow to make under emulation."""
    cache = NATIVE.folder / "guest-cache"
    kernel = next(machine.fetch().glob("usr/lib/debug/boot/vmlinux-*"))
    subprocess.run(
        [NATIVE.folder / "spile", "probe", "-k", kernel, "-L", "vfs_read"],
        env={**os.environ, "XDG_CACHE_HOME": str(cache)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    return cache


def environment(machine: Machine, build: Build, scratch: Path) -> str:
    """A shell command that exports what tests may rely on."""
    variables = {
        "MACHINE": machine.role,
        "ARCH": machine.arch,
        "BUILD": build.folder,
        "SPILE": build.folder / "spile",
        "PROGRAMS": build.programs,
        "TESTS": TESTS,
        "XDG_CACHE_HOME": _kernel_cache(machine) if machine.system else scratch / "cache",
        "SPILE_DEV_CACHE": os.environ.get("SPILE_DEV_CACHE")
        or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "spile-dev"),
        "DEBUGINFOD_URLS": "",
        "LC_ALL": "C",
        "TZ": "UTC",
        # A sanitizer's report must not pass for the status 1 that spile gives bad input.
        "ASAN_OPTIONS": "exitcode=99",
        "UBSAN_OPTIONS": "exitcode=99:halt_on_error=1:print_stacktrace=1",
    }
    return "export " + shlex.join(f"{name}={value}" for name, value in variables.items())


def run_tests(machine: Machine, build: Build, tests: list[Test]) -> Generator[Result, None, None]:
    """Yields a result for every test. The test in which a guest dies has failed, and the guest is
    booted again for those that remain."""
    barren_boots = 0
    while tests:
        results = 0
        for result in _run_until_death(machine, build, tests):
            results += 1
            yield result
        tests = tests[results:]
        barren_boots = barren_boots + 1 if results == 1 else 0
        if barren_boots == 2:
            for test in tests:
                yield Result(test, machine, Verdict.FAILED, 0, "not run: the machine keeps dying")
            return


def _run_until_death(machine: Machine, build: Build, tests: list[Test]) -> Iterator[Result]:
    with tempfile.TemporaryDirectory(prefix="spile-tests.") as folder:
        scratch = Path(folder)
        (scratch / "list").write_text("".join(f"{t.timeout} {t.command}\n" for t in tests))
        supervise = shlex.join([str(build.programs / "supervise"), str(scratch / "list")])
        command = f"{environment(machine, build, scratch)}; exec {supervise}"
        with machines.start(machine, command) as run:
            for test in tests:
                watchdog = threading.Timer(test.timeout + GRACE_SECONDS, run.stop)
                watchdog.daemon = True
                watchdog.start()
                heading = run.output.readline().decode(errors="replace")
                watchdog.cancel()
                if not re.fullmatch(r"-?\d+ \d+ \d+\n", heading):
                    why = f"{heading}{run.console()}\nthe machine crashed or hung"
                    yield Result(test, machine, Verdict.FAILED, 0, why)
                    return
                status, milliseconds, size = map(int, heading.split())
                output = run.output.read(size).decode(errors="replace")
                yield _judge(test, machine, status, milliseconds / 1000, output)


def _judge(test: Test, machine: Machine, status: int, seconds: float, output: str) -> Result:
    verdict = {0: Verdict.PASSED, STATUS_SKIPPED: Verdict.SKIPPED}.get(status, Verdict.FAILED)
    if status == STATUS_TIMED_OUT:
        output += f"timed out after {test.timeout} s"
    elif verdict == Verdict.FAILED and not output:
        output = f"exit status {status}"
    return Result(test, machine, verdict, seconds, output)
