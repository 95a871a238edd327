#!/usr/bin/env python3
"""embed_library.py LIBRARY OUTPUT: writes a C file that has the agent's library as agent_elf."""
import sys
from pathlib import Path


def main(library: str, output: str) -> None:
    numbers = ",".join(map(str, Path(library).read_bytes()))
    Path(output).write_text(f"_Alignas(8) const unsigned char agent_elf[] = {{ {numbers} }};\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
