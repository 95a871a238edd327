"""addr2line.py SPILE SYSTEM: holds the sites of every line in some files against other tools.

addr2line must put each site in the function that spile says holds it. It names only the last of
the lines that begin at one address, so a site for an earlier one must have its own row in the
table that llvm-dwarfdump decodes.
"""

import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

# The modules have code in .init.text, .exit.text and .text.unlikely as well as .text.
SAMPLES = {
    "kernel": ["fs/read_write.c", "kernel/fork.c", "kernel/signal.c", "net/core/sock.c"],
    "nfs": ["fs/nfs/write.c", "fs/nfs/inode.c"],
    "loop": ["drivers/block/loop.c"],
}
FEWEST = 3000
SITE = re.compile(
    r'statement\("(?P<function>\w+)@(?P<file>[^:]+):(?P<line>\d+)"\) is at (?P<symbol>[^+]+)\+\w+, '
    r"(?P<section>\S+)\+(?P<offset>\w+)(?:, (?P<moved>\d+) bytes on)?"
)
ROW = re.compile(r'(?m)^file_names\[ *(\d+)\]:\n +name: "(.*)"|^0x(\w{16}) +(\d+) +\d+ +(\d+) ')

Frames = list[tuple[str, str]]  # a function and a place for each, innermost first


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
    points = ",".join(f'{start}.statement("*@{file}:*")' for file in files)
    return [
        Site(m["function"], m["file"], int(m["line"]), m["symbol"], m["section"],
             int(m["offset"], 16), int(m["moved"] or 0))
        for m in SITE.finditer(output(*spile, "-vv", "-l", points))
    ]


def find_table(path: str, address: int) -> str:
    unit = output("llvm-dwarfdump", f"--lookup={address}", path)
    return re.findall(r"DW_AT_stmt_list\s+\((\w+)", unit)[0]


def read_rows(path: str, addresses: list[int]) -> set[tuple[int, str, int]]:
    """The rows of the units that hold the addresses, or with none of every unit."""
    options = {f"--debug-line={find_table(path, address)}" for address in addresses}
    rows, names = set(), {}
    for option in options or {"--debug-line"}:
        for index, name, address, line, file in ROW.findall(output("llvm-dwarfdump", option, path)):
            if name:
                names[index] = Path(name).name
            else:
                rows.add((int(address, 16), names[file], int(line)))
    return rows


def ask_addr2line(path: str, section: str, sites: list[Site]) -> list[Frames]:
    text = output("addr2line", "-afi", "-e", path, "-j", section,
                  given="".join(f"{site.offset - site.moved:#x}\n" for site in sites))
    answers = [answer.splitlines() for answer in re.split(r"(?m)^0x\w+\n", text)[1:]]
    return [list(zip(lines[::2], (place.split()[0] for place in lines[1::2]))) for lines in answers]


def overlaps(sites: list[Site]) -> list[str]:
    """Functions that have a line from the middle of another. A macro can put several on one."""
    lines = defaultdict(list)
    for site in sites:
        lines[site.file, site.function].append(site.line)
    spans = sorted((file, min(own), max(own), name) for (file, name), own in lines.items())
    return [f"{a} and {b}" for a, b in zip(spans, spans[1:])
            if a[0] == b[0] and b[1] < a[2] and a[1] < b[2]]


def judge(site: Site, frames: Frames, has_row: bool, addresses: dict[str, set[str]]) -> str:
    outermost = frames[-1][0]
    is_alias = addresses[outermost] & addresses[site.symbol]
    if outermost.split(".")[0] != site.symbol.split(".")[0] and not is_alias:
        return "wrong function"
    if frames[0][1].endswith(f"{site.file}:{site.line}"):
        return "same line"
    return "earlier row" if has_row else "wrong line"


def check(path: str, sites: list[Site], is_module: bool, verdicts: Counter[str]) -> None:
    headers = re.findall(r"\] (\S+) +PROGBITS +(\w+)", output("readelf", "-SW", path))
    starts = {name: int(start, 16) for name, start in headers}
    addresses = defaultdict(set)
    for address, name in re.findall(r"(?m)^(\w+) [tT] (\S+)", output("nm", "-p", path)):
        addresses[name].add(address)
    one_of_each_file = {site.file: starts[site.section] + site.offset for site in sites}
    rows = read_rows(path, [] if is_module else list(one_of_each_file.values()))
    for overlap in overlaps(sites):
        verdicts["wrong function"] += 1
        print("overlap:", overlap)
    for section in {site.section for site in sites}:
        chosen = [site for site in sites if site.section == section]
        for site, frames in zip(chosen, ask_addr2line(path, section, chosen), strict=True):
            row = (starts[section] + site.offset - site.moved, Path(site.file).name, site.line)
            verdict = judge(site, frames, row in rows, addresses)
            verdicts[verdict] += 1
            if verdict.startswith("wrong"):
                print(verdict, site, frames)


def main(spile: str, system: Path) -> bool:
    vmlinux = next(system.glob("usr/lib/debug/boot/vmlinux-*"))
    command = [spile, "--sysroot", str(system), "-r", vmlinux.name.removeprefix("vmlinux-")]
    verdicts: Counter[str] = Counter()
    for module, files in SAMPLES.items():
        path = vmlinux if module == "kernel" else next(system.glob(f"usr/lib/debug/**/{module}.ko"))
        check(str(path), find_sites(command, module, files), module != "kernel", verdicts)
    print(dict(verdicts))
    return verdicts["same line"] < FEWEST or any(name.startswith("wrong") for name in verdicts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
