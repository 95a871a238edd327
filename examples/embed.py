#!/usr/bin/env python3
"""Writes the table behind cmd/script/examples.c: embed.py OUTPUT EXAMPLE..."""
import json
import sys
from pathlib import Path


def main(output: str, *examples: str) -> None:
    rows = (
        f"{{ {json.dumps(path.stem)}, {json.dumps(path.read_text('ascii'))} }},\n"
        for path in map(Path, examples)
    )
    Path(output).write_text("".join(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
