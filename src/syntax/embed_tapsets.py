#!/usr/bin/env python3
"""Writes the C file behind syntax/builtin.h: embed_tapsets.py OUTPUT TAPSET...

It fails if the tapsets use a name that the tables in src/tapset do not declare, or do not use one
that they do. That and the index need only names, so this skims tokens and does not parse. It does
not expand macros: a name must be written out. A unit test compares the index with the real parser.
"""

import difflib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SRC = Path(__file__).resolve().parent.parent
KINDS = ["FUNCTION", "GLOBAL", "ALIAS", "MACRO"]  # in the order of enum definition_kind
STARTERS = {"probe", "global", "private", "function", "@define"}
TOKEN = re.compile(
    r"""(?P<comment> \#[^\n]* | //[^\n]* | /\*.*?\*/ )
      | "(?:\\.|[^"\\])*" | [$@]\# | @?[\w$]+ | %[()?:] | [-+=!<>]= | =~ | \S""",
    re.VERBOSE | re.DOTALL,
)

PADDING = ["probe"] * 3  # stops whatever is skimming at the end of a file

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


def skim(tokens: list[str], exports_macros: bool) -> Iterator[Definition]:
    """Yields the public definitions of one file."""
    end = len(tokens) - len(PADDING)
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


def declared(file: str, pattern: str = r'^ROW\((?:\w+, )?"([^"]+)"') -> set[str]:
    return set(re.findall(pattern, (SRC / file).read_text(), re.MULTILINE))


def names_in(tokens: list[str]) -> Iterator[Definition]:
    """Yields each name that C must know too, and each function with its number of parameters."""
    for at, token in enumerate(tokens[:-len(PADDING)]):
        if token in {"@site", "@session"}:
            yield token, tokens[at + 2].strip('"')
        elif token.startswith("$$"):
            yield "@site", token[1:].rstrip("$")
        elif token.startswith("$__"):
            yield "hidden variable", re.sub(r"^__arg[1-9]\d*$", "__arg#", token[1:])
        elif token.startswith("__handler_"):
            yield "handler's global", token
        elif tokens[at - 1] == "function" and tokens[at + 1] in {"(", ":"}:
            inside = tokens[tokens.index("(", at) + 1:tokens.index(")", at)]
            yield "definition", f"{token}, {inside.count(',') + bool(inside)}"
        elif token.startswith("__") and tokens[at + 1] == "(" and tokens[at - 1] != "@define":
            yield "function", token


def check_names(files: dict[Path, list[str]]) -> Iterator[str]:
    """Yields a message for each way in which the tapsets and the tables disagree."""
    used = {name: path for path, tokens in files.items() for name in names_in(tokens)}
    defined = {name for kind, name in used if kind == "definition"}
    registers = declared("arch/registers.c", r'\{ "(\w+)", "') | {f"x{n}" for n in range(31)}
    site = declared("tapset/site_constants.def")
    public = {name for name in site if name[0] == "$"} | {"$vars", "$parms", "$locals", "$return"}
    # For each kind, the names that must be used, and those that may be.
    tables: dict[str, tuple[set[str], set[str]]] = {
        "@site": (site - public, public),
        "@session": (declared("tapset/session_facts.def"), set()),
        "hidden variable": (declared("tapset/hidden_variables.def") - {"__*"},
                            {f"__{name}" for name in registers}),
        "handler's global": (declared("tapset/handler_globals.def"), set()),
        "function": (declared("sema/builtins.c", r'\{ "(__\w+)"'),
                     {f"__{name}" for name in declared("abi/routines.def", r"^\w+\((\w+)")}
                     | {name.partition(",")[0] for name in defined}),
    }
    for kind, (required, optional) in tables.items():
        names = {name for each, name in used if each == kind}
        for name in sorted(names - required - optional):
            near = ", ".join(difflib.get_close_matches(name, required | optional, cutoff=0))
            yield f'{used[kind, name]}: {kind} "{name}" is not declared (similar: {near})'
        for name in sorted(required - names):
            yield f'{kind} "{name}" is declared, but no tapset uses it'
    for row in sorted(declared("tapset/functions.def", r'^ROW\(\w+, "(\w+", \d+)')):
        name, count = row.split('", ')
        if f"{name}, {count}" not in defined:
            yield f'function "{name}" is declared with {count} parameters, but not so defined'


def c_string(data: bytes) -> str:
    plain = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], data)
    return f'"{plain.decode()}"'


def generate(files: dict[Path, list[str]]) -> Iterator[str]:
    index: set[tuple[int, str, int]] = set()
    yield '#include "syntax/builtin.h"\n'
    yield "const struct source builtin_files[] = {"
    for number, (path, tokens) in enumerate(files.items()):
        data = path.read_bytes()
        for kind, name in skim(tokens, path.suffix == ".stpm"):
            index.add((KINDS.index(kind), name, number))
        yield f'\t{{ .name = "<tapset>/{path.name}", .size = {len(data)}, .builtin = true,'
        yield '\t  .text = ""'
        yield from (f"\t\t{c_string(line)}" for line in data.splitlines(keepends=True))
        yield "\t},"
    yield "};"
    yield f"const size_t builtin_file_count = {len(files)};\n"
    yield "const struct builtin_definition builtin_definitions[] = {"
    for rank, name, number in sorted(index):
        yield f"\t{{ DEFINES_{KINDS[rank]}, {number}, {c_string(name.encode())} }},"
    yield "};"
    yield f"const size_t builtin_definition_count = {len(index)};"


def main() -> None:
    output, *paths = map(Path, sys.argv[1:])
    files = {
        path: [match[0] for match in TOKEN.finditer(path.read_text("utf-8"))
               if not match["comment"]] + PADDING for path in paths
    }
    if faults := "\n".join(check_names(files)):
        sys.exit(faults)
    output.write_text("\n".join(generate(files)) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
