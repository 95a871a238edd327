"""Builds the workloads in tests/programs, as the comments in them ask."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from . import HARNESS, TESTS

COMMON_FLAGS = "-g -O2 -D_GNU_SOURCE -pthread -Wall -Wextra -Werror -Wl,-rpath,'$$ORIGIN'"
# <sys/sdt.h> serves every architecture, but Debian installs it for only one.
COMMON_FLAGS += " -idirafter /usr/include/x86_64-linux-gnu"
BUILD_LINE = re.compile(
    r"^(?://|/\*| \*) build (?P<name>\S+)(?: with (?P<compiler>clang))?(?: on (?P<arch>\w+))?:"
    r"(?P<flags>.*?)(?:\*/)?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Program:
    name: str
    source: Path
    flags: str = ""
    clang: bool = False

    def compiler(self, arch: str) -> str:
        plus = self.source.suffix == ".cc"
        if self.clang:
            return f"{'clang++' if plus else 'clang'} --target={arch}-linux-gnu"
        return f"{arch}-linux-gnu-{'g++' if plus else 'gcc'}"


def _programs_of(source: Path, arch: str) -> list[Program]:
    lines = list(BUILD_LINE.finditer(source.read_text()))
    if not lines:
        return [Program(source.stem, source)]
    return [
        Program(line["name"], source, line["flags"], bool(line["compiler"]))
        for line in lines
        if line["arch"] in (None, arch)
    ]


def write_build_file(folder: Path, arch: str) -> None:
    """Describes to Ninja every workload for one architecture, and the supervisor."""
    programs = [Program("supervise", HARNESS / "supervise.c")]
    for source in sorted((TESTS / "programs").iterdir()):
        if source.suffix in (".c", ".cc", ".S"):
            programs += _programs_of(source, arch)

    names = {program.name for program in programs}
    lines = [
        "rule compile",
        f"  command = $compiler {COMMON_FLAGS} -MMD -MF $out.d $in -o $out $flags",
        "  depfile = $out.d",
        "  deps = gcc",
    ]
    for program in programs:
        libraries = [word for word in shlex.split(program.flags) if word in names]
        path = re.sub(r"([$ :])", r"$\1", str(program.source))
        lines += [
            f"build {program.name}: compile {path} | {' '.join(libraries)}",
            f"  compiler = {program.compiler(arch)}",
            f"  flags = {program.flags.replace('$', '$$')}",
        ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "build.ninja").write_text("\n".join(lines) + "\n")
