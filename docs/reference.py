#!/usr/bin/env python3
"""Writes the tapsets' reference from their doc comments: reference.py MARKDOWN MANPAGE TAPSET...

docs/extending.md gives the form of a comment. One that does not have it is an error.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

COMMENT = re.compile(r"^/\*\*\s(.*?)\*/", re.MULTILINE | re.DOTALL)
HEADLINE = re.compile(r"(sfunction|smacro|probe|global) (.+?) - (.+)", re.DOTALL)
FIELD = re.compile(r"^@([\w$, @]+): ", re.MULTILINE)
INTRODUCTION = (
    "The functions, probe aliases, macros and globals that every script can use, by the file that "
    "defines them. An alias's entry lists the variables that it sets."
)


@dataclass
class Entry:
    forms: list[str]  # how it is written in a script
    summary: str
    fields: list[tuple[str, str]] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)


def one_line(text: str) -> str:
    return " ".join(text.split())


def forms_of(kind: str, name: str, text: str) -> list[str]:
    if kind == "sfunction":
        found = re.findall(rf"^function ({name}\b[^(\n]*?) *(\(.*?\))", text, re.M | re.S)
    elif kind == "smacro":
        found = re.findall(rf"^@define ({name})\b(\(.*?\))?", text, re.M | re.S)
    else:
        return [f"{kind} {name}"]
    if not found:
        raise ValueError(f"{name} has a doc comment but no definition")
    sigil = "@" if kind == "smacro" else ""
    return list(dict.fromkeys(sigil + head + one_line(parameters) for head, parameters in found))


def read_entries(text: str) -> Iterator[Entry]:
    for comment in COMMENT.findall(text):
        head, *paragraphs = re.sub(r"^ \* ?", "", comment, flags=re.M).strip().split("\n\n")
        headline, *fields = FIELD.split(head)
        match = HEADLINE.fullmatch(one_line(headline))
        if not match:
            raise ValueError(f"expected 'sfunction NAME - summary' or its kin: {headline}")
        names = re.split(r", ", match[2])
        yield Entry(
            [form for name in names for form in forms_of(match[1], name, text)],
            match[3],
            list(zip(fields[::2], map(one_line, fields[1::2]))),
            [one_line(paragraph) for paragraph in paragraphs],
        )


def as_markdown(text: str) -> str:
    """Escapes what is not between backquotes."""
    return re.sub(r"(`.*?`)|([<*\\]|__)", lambda match: match[1] or "\\" + match[2], text)


def markdown(files: dict[str, list[Entry]]) -> Iterator[str]:
    yield f"# Tapset reference\n\n{INTRODUCTION}\n"
    yield ", ".join(f"[{name}](#{name})" for name in files)
    for name, entries in files.items():
        yield f"\n## {name}"
        for entry in entries:
            yield "\n### " + ", ".join(f"`{form}`" for form in entry.forms)
            yield f"\n{as_markdown(entry.summary)}." + "\n" * bool(entry.fields)
            yield from (f"- `{key}`: {as_markdown(text)}" for key, text in entry.fields)
            yield from (f"\n{as_markdown(paragraph)}" for paragraph in entry.paragraphs)


def as_roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("`", "").replace("-", "\\-")


def manpage(files: dict[str, list[Entry]]) -> Iterator[str]:
    yield '.TH SPILE-TAPSETS 7 "" spile\n.ad l\n.nh'
    yield ".SH NAME\nspile-tapsets \\- the library of spile's scripts"
    yield f".SH DESCRIPTION\n{INTRODUCTION}"
    for name, entries in files.items():
        yield f".SH {name.upper()}"
        for entry in entries:
            yield ".TP\n" + "\n.TQ\n".join(f"\\fB{as_roff(form)}\\fR" for form in entry.forms)
            yield as_roff(entry.summary + ".")
            for key, text in entry.fields:
                yield f".br\n\\fI{as_roff(key)}\\fR: {as_roff(text)}"
            yield from (f".IP\n{as_roff(paragraph)}" for paragraph in entry.paragraphs)
    yield ".SH SEE ALSO\n.BR spile (1)"


def main() -> None:
    markdown_path, manpage_path, *tapsets = map(Path, sys.argv[1:])
    files: dict[str, list[Entry]] = {}
    for path in sorted(tapsets):
        try:
            for entry in read_entries(path.read_text()):
                files.setdefault(path.stem, []).append(entry)
        except ValueError as error:
            sys.exit(f"{path}: {error}")
    markdown_path.write_text("\n".join(markdown(files)) + "\n")
    manpage_path.write_text("\n".join(manpage(files)) + "\n")


if __name__ == "__main__":
    main()
