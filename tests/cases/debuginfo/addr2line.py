"""addr2line.py SPILE SYSTEM: holds the sites of every line in some source files against binutils and LLVM.

addr2line must put each site in the function that spile says holds it. It names only the last of the lines that
begin at one address, so a site for an earlier one must have its own row in the table that llvm-dwarfdump decodes.
"""

import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

# The modules have code in .init.text, .exit.text and .text.unlikely as well as .text.
SAMPLES = {
    "kernel": ["fs/read_write.c", "kernel/fork.c", "kernel/signal.c", "mm/mmap.c", "net/core/sock.c"],
    "nfs": ["fs/nfs/write.c", "fs/nfs/inode.c"],
    "loop": ["drivers/block/loop.c"],
}
FEWEST = 5000
SITE = re.compile(
    r'statement\("(?P<function>\w+)@(?P<file>[^:]+):(?P<line>\d+)"\) is at (?P<symbol>[^+]+)\+\w+, '
    r"(?P<section>\S+)\+(?P<offset>\w+)(?:, (?P<moved>\d+) bytes on)?"
)


class Site(NamedTuple):
    function: str
    file: str
    line: int
    symbol: str
    section: str
    offset: int
    moved: int  # past a jump label


def output(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, check=True, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT).stdout


def find_sites(spile: list[str], module: str, files: list[str]) -> list[Site]:
    start = "kernel" if module == "kernel" else f'module("{module}")'
    listing = output(*spile, "-vv", "-l", ",".join(f'{start}.statement("*@{file}:*")' for file in files))
    return [
        Site(m["function"], m["file"], int(m["line"]), m["symbol"], m["section"], int(m["offset"], 16),
             int(m["moved"] or 0))
        for m in SITE.finditer(listing)
    ]


def read_rows(path: str, addresses: list[int]) -> set[tuple[int, str, int]]:
    """The rows of the units that hold the addresses, or with none of every unit."""
    options = {"--debug-line"} if not addresses else {
        "--debug-line=" + re.findall(r"DW_AT_stmt_list\s+\((\w+)", output("llvm-dwarfdump", f"--lookup={address}", path))[0]
        for address in addresses
    }
    rows, names = set(), {}
    pattern = re.compile(r'^file_names\[ *(\d+)\]:\n +name: "(.*)"|^0x(\w{16}) +(\d+) +\d+ +(\d+) ', re.MULTILINE)
    for option in options:
        for index, name, address, line, file in pattern.findall(output("llvm-dwarfdump", option, path)):
            if name:
                names[index] = Path(name).name
            else:
                rows.add((int(address, 16), names[file], int(line)))
    return rows


def ask_addr2line(path: str, section: str, sites: list[Site]) -> list[list[tuple[str, str]]]:
    """For each site, the function and place of every frame, innermost first."""
    text = output("addr2line", "-afi", "-e", path, "-j", section,
                  given="".join(f"{site.offset - site.moved:#x}\n" for site in sites))
    answers = [answer.splitlines() for answer in re.split(r"^0x\w+\n", text, flags=re.MULTILINE)[1:]]
    return [list(zip(lines[::2], (place.split()[0] for place in lines[1::2]))) for lines in answers]


def overlaps(sites: list[Site]) -> list[str]:
    """Functions that have been given a line from the middle of another. A macro can put several on one line."""
    lines = defaultdict(list)
    for site in sites:
        lines[site.file, site.function].append(site.line)
    spans = sorted((file, min(own), max(own), function) for (file, function), own in lines.items())
    return [f"{a} and {b}" for a, b in zip(spans, spans[1:]) if a[0] == b[0] and b[1] < a[2] and a[1] < b[2]]


def judge(site: Site, frames: list[tuple[str, str]], has_row: bool, aliases: dict[str, set[str]]) -> str:
    outermost = frames[-1][0]
    if outermost.split(".")[0] != site.symbol.split(".")[0] and not aliases[outermost] & aliases[site.symbol]:
        return "wrong function"
    if frames[0][1].endswith(f"{site.file}:{site.line}"):
        return "same line"
    return "earlier row" if has_row else "wrong line"


def main(spile: str, system: Path) -> int:
    vmlinux = next(system.glob("usr/lib/debug/boot/vmlinux-*"))
    command = [spile, "--sysroot", str(system), "-r", vmlinux.name.removeprefix("vmlinux-")]
    verdicts: dict[str, int] = defaultdict(int)
    for module, files in SAMPLES.items():
        path = str(vmlinux if module == "kernel" else next(system.glob(f"usr/lib/debug/lib/modules/**/{module}.ko")))
        starts = {name: int(start, 16) for name, start in
                  re.findall(r"\] (\S+) +PROGBITS +(\w+)", output("readelf", "-SW", path))}
        aliases = defaultdict(set)
        for address, name in re.findall(r"^(\w+) [tT] (\S+)", output("nm", "-p", path), re.MULTILINE):
            aliases[name].add(address)
        sites = find_sites(command, module, files)
        for overlap in overlaps(sites):
            verdicts["wrong function"] += 1
            print("overlap:", overlap)
        rows = read_rows(path, [starts[site.section] + site.offset for site in {s.file: s for s in sites}.values()]
                         if module == "kernel" else [])
        for section in {site.section for site in sites}:
            chosen = [site for site in sites if site.section == section]
            for site, frames in zip(chosen, ask_addr2line(path, section, chosen), strict=True):
                row = (starts[section] + site.offset - site.moved, Path(site.file).name, site.line)
                verdict = judge(site, frames, row in rows, aliases)
                verdicts[verdict] += 1
                if verdict.startswith("wrong"):
                    print(verdict, site, frames)
    print(dict(verdicts))
    return verdicts["same line"] + verdicts["earlier row"] < FEWEST or any(v.startswith("wrong") for v in verdicts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
