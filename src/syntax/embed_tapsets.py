#!/usr/bin/env python3
"""Writes the C file behind syntax/builtin.h: embed_tapsets.py OUTPUT TAPSET...

The index needs only the names that a file defines, so this skims tokens and does not parse. It does
not expand macros: a definition's name must be written out. A unit test checks the index against the
real parser.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

KINDS = ["FUNCTION", "GLOBAL", "ALIAS", "MACRO"]  # in the order of enum definition_kind
STARTERS = {"probe", "global", "private", "function", "@define"}
TOKEN = re.compile(
    r"""(?P<comment> \#[^\n]* | //[^\n]* | /\*.*?\*/ )
      | "(?:\\.|[^"\\])*" | [$@]\# | @?[\w$]+ | %[()?:] | [-+=!<>]= | =~ | \S""",
    re.VERBOSE | re.DOTALL,
)

Definition = tuple[str, str]  # kind and name


def skip_group(tokens: list[str], at: int, opener: str, closer: str) -> int:
    """Returns the position after the first group that opens at or after `at`."""
    depth = 0
    for position in range(at, len(tokens)):
        depth += (tokens[position] == opener) - (tokens[position] == closer)
        if tokens[position] == closer and depth == 0:
            return position + 1
    return len(tokens)


def skim_points(tokens: list[str], at: int) -> tuple[list[str], int]:
    """Returns the first components in a list of probe points, and where the list ends."""
    names: list[str] = []
    first = True
    while True:
        if tokens[at] == "{":
            inner, at = skim_points(tokens, at + 1)
        else:
            inner = [tokens[at]]
        names += inner if first else []
        at += 1
        if tokens[at] == "(":
            at = skip_group(tokens, at, "(", ")")
        if tokens[at] not in {".", ","}:
            return names, at
        first = tokens[at] == ","
        at += 1


def skim_aliases(tokens: list[str], at: int) -> Iterator[Definition]:
    while True:
        names, at = skim_points(tokens, at)
        if tokens[at] not in {"=", "+="}:
            return
        yield from (("ALIAS", name) for name in names)
        at += 1


def skim_globals(tokens: list[str], at: int) -> Iterator[Definition]:
    while tokens[at] not in STARTERS:
        if tokens[at - 1] in {"global", ","}:
            yield "GLOBAL", tokens[at]
        at += 1


def skim(text: str, exports_macros: bool) -> Iterator[Definition]:
    """Yields the public definitions of one file."""
    tokens = [match[0] for match in TOKEN.finditer(text) if not match["comment"]]
    end = len(tokens)
    tokens += ["probe"] * 3  # stops whatever is skimming at the end of the file
    at = 0
    while at < end:
        token, before = tokens[at], tokens[at - 1]
        at += 1
        if token == "@define":
            if exports_macros:
                yield "MACRO", tokens[at]
            at = skip_group(tokens, at, "%(", "%)")
        elif before in {"private", ".", "->"} or not re.match(r"[\w{]", tokens[at]):
            continue  # not public, or a keyword that names a component or a member
        elif token == "function" and tokens[at] != "{" and tokens[at + 1] in {"(", ":"}:
            yield "FUNCTION", tokens[at]
        elif token == "global":
            yield from skim_globals(tokens, at)
        elif token == "probe":
            yield from skim_aliases(tokens, at)


def c_string(data: bytes) -> str:
    plain = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], data)
    return f'"{plain.decode()}"'


def generate(paths: list[Path]) -> Iterator[str]:
    index: set[tuple[int, str, int]] = set()
    yield '#include "syntax/builtin.h"\n'
    yield "const struct source builtin_files[] = {"
    for number, path in enumerate(paths):
        data = path.read_bytes()
        for kind, name in skim(data.decode(), path.suffix == ".stpm"):
            index.add((KINDS.index(kind), name, number))
        yield f'\t{{ .name = "<tapset>/{path.name}", .size = {len(data)}, .builtin = true,'
        yield '\t  .text = ""'
        yield from (f"\t\t{c_string(line)}" for line in data.splitlines(keepends=True))
        yield "\t},"
    yield "};"
    yield f"const size_t builtin_file_count = {len(paths)};\n"
    yield "const struct builtin_definition builtin_definitions[] = {"
    for rank, name, number in sorted(index):
        yield f"\t{{ DEFINES_{KINDS[rank]}, {number}, {c_string(name.encode())} }},"
    yield "};"
    yield f"const size_t builtin_definition_count = {len(index)};"


def main() -> None:
    output, *paths = map(Path, sys.argv[1:])
    output.write_text("\n".join(generate(paths)) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
