"""Finds the tests. Each is a shell command, to be run in an empty folder on some machines."""

import fnmatch
import functools
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from . import HARNESS, TESTS, TOP, HarnessError, generator
from .machines import MACHINES, Machine

DEFAULT_TIMEOUT = 120
RANDOM_SHARES = 20  # each guest runs one random script in so many

# Each executor's option, and the machines on which it could behave differently.
EXECUTORS = {
    "interpreter": ("", "host arm64"),
    "kernel": ("--in-kernel", "host 6.1 6.12 arm64"),
    "inside": ("--in-process=all", "host arm64"),
}


@dataclass(frozen=True)
class Test:
    name: str
    machines: tuple[str, ...]
    command: str
    timeout: int = DEFAULT_TIMEOUT
    target: str = ""  # what Ninja must build for it, beside spile
    prepare: Callable[[], None] | None = None  # makes its files, on the host
    extra_machines: tuple[str, ...] = ()  # on which it runs only in a full run

    def runs_on(self, machine: Machine, is_full: bool) -> bool:
        if machine.name in self.extra_machines:
            return is_full
        return machine.role in self.machines or (is_full and machine.role in self.extra_machines)

    def matches(self, pattern: str) -> bool:
        pattern = re.sub(r"^(\./)?(tests/)?(cases/)?|(\.sh|\.stp|\.c|/)$", "", pattern)
        return fnmatch.fnmatchcase(self.name, f"*{pattern}*")


def _settings(path: Path) -> dict[str, str]:
    """The `# key: value` lines of a file."""
    pattern = r"^# (on|inside|timeout|arguments|status|target): *(.*?)\s*$"
    return dict(re.findall(pattern, path.read_text(errors="replace"), re.MULTILINE))


def _machines(path: Path, text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of a line, and then those that it has in brackets."""
    usual, _, extra = (tuple(part.split()) for part in text.rstrip("]").partition("["))
    if not text or not {*usual, *extra} <= set(MACHINES):
        raise HarnessError(f"{path}: needs a line `# on:` with some of {' '.join(MACHINES)}")
    return usual, extra


def _source(*paths: Path) -> str:
    return "; ".join(f". {shlex.quote(str(path))}" for path in (TESTS / "checks.sh", *paths))


def _unit_tests() -> Iterator[Test]:
    for path in sorted(TESTS.glob("unit/*.c")):
        target = f"tests/unit-{path.stem}"
        yield Test(f"unit/{path.stem}", ("host",), f'exec "$BUILD/{target}"', target=target)


def _cases() -> Iterator[Test]:
    for path in sorted(TESTS.glob("cases/*/*.sh")):
        settings = _settings(path)
        name = f"{path.parent.name}/{path.stem}"
        timeout = int(settings.get("timeout", DEFAULT_TIMEOUT))
        machines, extra = _machines(path, settings.get("on", ""))
        target = settings.get("target", "")
        yield Test(name, machines, _source(path), timeout, target, extra_machines=extra)
        if "inside" in settings:
            wrapper = shlex.quote(str(HARNESS / "in-process"))
            command = f'export PLAIN_SPILE="$SPILE" SPILE={wrapper}; {_source(path)}'
            machines, extra = _machines(path, settings["inside"])
            extra += ("sanitized",)
            yield Test(f"{name}:inside", machines, command, timeout, extra_machines=extra)


def _language_tests() -> Iterator[Test]:
    for path in sorted(TESTS.glob("language/*.stp")):
        settings = _settings(path)
        allowed, _ = _machines(path, settings.get("on", " ".join(MACHINES)))
        for executor, (option, telling) in EXECUTORS.items():
            machines = tuple(name for name in allowed if name in telling.split())
            check = f"check_script {path.stem} {settings.get('status', 0)} {option}"
            command = f"{_source(HARNESS / 'language.sh')}; {check} {settings.get('arguments', '')}"
            yield Test(f"language/{path.stem}:{executor}", machines, command)


def _save_random_script(seed: int, stem: Path) -> None:
    generator.generate(seed).save(stem)


def _random_tests(count: int) -> Iterator[Test]:
    guests = [name for name, on in MACHINES.items() if on.system and not on.stands_for]
    for seed in range(count):
        stem, share = TOP / "build/random" / str(seed), seed % RANDOM_SHARES
        check = shlex.join(["check_random_script", str(stem), *generator.OPTIONS])
        yield Test(
            f"random/{seed:05}",
            ("host", *guests[share : share + 1]),
            f"{_source(HARNESS / 'language.sh')}; {check}",
            prepare=functools.partial(_save_random_script, seed, stem),
        )


def find_tests(random_scripts: int) -> list[Test]:
    return [*_unit_tests(), *_language_tests(), *_random_tests(random_scripts), *_cases()]
