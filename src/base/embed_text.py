#!/usr/bin/env python3
"""embed_text.py NAME INPUT OUTPUT: writes a C file in which NAME is the text of INPUT."""
import sys
from pathlib import Path


def main(name: str, source: str, output: str) -> None:
    numbers = ",".join(str(byte) for byte in Path(source).read_text("ascii").encode())
    Path(output).write_text(f"const char {name}[] = {{ {numbers}, 0 }};\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
