#!/usr/bin/env python3
"""embed.py OUTPUT ROUTINES_DEF OBJECT...: turns the runtime's BPF objects into C tables (code.h).

The objects are compiled with -ffunction-sections, so a section is a function and every call has a
relocation.
"""
import re
import struct
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

SHT_SYMTAB, SHT_REL, SHF_EXECINSTR, STB_LOCAL = 2, 9, 4, 0
CALL_OPCODE, MOVE_OPCODE, ADD_OPCODE, FRAME_POINTER = 0x85, 0xbf, 0x07, 10

# Linux 6.1 allows 8 frames and 512 bytes, in steps of 32. A handler takes three of each for itself.
STACK_STEP = 32
MOST_FRAMES, MOST_STACK = 8 - 3, 512 - 3 * STACK_STEP


class Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class Function(NamedTuple):
    name: str
    code: bytes
    references: list[tuple[int, str]]  # the instruction, and the key or symbol that it names


def read_object(path: Path) -> dict[str, Function]:
    """The functions of one object, by a key that keeps static ones of different files apart."""
    data = path.read_bytes()
    table, = struct.unpack_from("<Q", data, 0x28)
    size, count, names = struct.unpack_from("<HHH", data, 0x3a)
    sections = [Section(*struct.unpack_from("<IIQQQQII", data, table + i * size))
                for i in range(count)]

    def contents(section: Section) -> bytes:
        return data[section.offset:section.offset + section.size]

    def string(strings: int, offset: int) -> str:
        return contents(sections[strings])[offset:].split(b"\0", 1)[0].decode()

    symtab = next(section for section in sections if section.kind == SHT_SYMTAB)
    symbols = list(struct.iter_unpack("<IBBHQQ", contents(symtab)))
    exported = {index for _, info, _, index, _, _ in symbols if info >> 4 != STB_LOCAL}
    keys, functions = {}, {}
    for index, section in enumerate(sections):
        if section.flags & SHF_EXECINSTR and section.size:
            name = string(names, section.name).removeprefix(".text.")
            keys[index] = name if index in exported else f"{path.name}:{name}"
            functions[keys[index]] = Function(name.split(".")[0], contents(section), [])
    for section in sections:
        if section.kind != SHT_REL or section.info not in keys:
            continue
        for offset, _, symbol in struct.iter_unpack("<QII", contents(section)):
            name_offset, _, _, index, _, _ = symbols[symbol]
            if index and index not in keys:
                sys.exit(f"{path}: {keys[section.info]} uses static data, which cannot be linked")
            target = keys[index] if index else string(symtab.link, name_offset)
            functions[keys[section.info]].references.append((offset // 8, target))
    return functions


def stack_size(function: Function) -> int:
    code = list(struct.iter_unpack("<BBhi", function.code))
    lowest = -1
    for (opcode, registers, offset, _), following in zip(code, code[1:]):
        if opcode == MOVE_OPCODE and registers >> 4 == FRAME_POINTER and following[0] == ADD_OPCODE:
            lowest = min(lowest, following[3])
        elif FRAME_POINTER in (registers & 15, registers >> 4):
            lowest = min(lowest, offset)
    return -(lowest // STACK_STEP) * STACK_STEP


def chains(key: str, functions: dict[str, Function]) -> Iterator[list[Function]]:
    """Each way that calls can nest, from one function down."""
    yield [functions[key]]
    for target in {target for _, target in functions[key].references if target in functions}:
        yield from ([functions[key], *rest] for rest in chains(target, functions))


def check_nesting(functions: dict[str, Function]) -> None:
    """A newer kernel may allow more, so a test on it would not show the fault."""
    sizes = {id(function): stack_size(function) for function in functions.values()}
    faults = [" > ".join(f"{function.name} ({sizes[id(function)]})" for function in chain)
              for key in functions for chain in chains(key, functions)
              if len(chain) > MOST_FRAMES or sum(sizes[id(each)] for each in chain) > MOST_STACK]
    if faults:
        sys.exit(f"these calls take over {MOST_FRAMES} frames or {MOST_STACK} bytes of stack:\n"
                 + "\n".join(sorted(faults)))


def describe_reference(function: Function, at: int, target: str, numbers: dict[str, int]) -> str:
    if target in numbers:
        kind = "CALL" if function.code[at * 8] == CALL_OPCODE else "FUNCTION"
        return f"{{ {at}, REFERENCE_{kind}, {numbers[target]} }}"
    if target.startswith("link_"):
        return f"{{ {at}, (int)KIND_{target}, TARGET_{target} }}"
    sys.exit(f"{function.name} uses {target}, which the BPF runtime does not define")


def main(output: str, routines_def: str, *objects: str) -> None:
    definitions = Path(routines_def).read_text()
    rows = dict(re.findall(r'^ROUTINE_ROW\((\w+),\s*"([^"]*)"', definitions, re.M))
    functions = {key: function for path in objects
                 for key, function in read_object(Path(path)).items()}
    order = [f"rt_{name}" for name in rows]
    if missing := [key for key in order if key not in functions]:
        sys.exit(f"no BPF code for {', '.join(missing)}")
    check_nesting(functions)
    order += sorted(set(functions) - set(order))
    numbers = {key: number for number, key in enumerate(order)}

    lines = ['#include "bpf/code.h"', "enum {",
             "#define X(name, ...) KIND_link_##name = REFERENCE_SETTING, \\",
             "\tTARGET_link_##name = offsetof(struct settings, name),", "SETTINGS(X)", "#undef X",
             "#define X(name) KIND_link_##name = REFERENCE_MAP, TARGET_link_##name = MAP_##name,",
             "LINKED_MAPS(X)", "#undef X", "};"]
    table = []
    for number, key in enumerate(order):
        function = functions[key]
        lines.append(f"static const struct bpf_insn code{number}[] = {{")
        for opcode, registers, offset, value in struct.iter_unpack("<BBhi", function.code):
            to, source = registers & 15, registers >> 4
            lines.append(f"\t{{ {opcode}, {to}, {source}, {offset}, {value} }},")
        lines.append(f"}};\nstatic const struct reference references{number}[] = {{")
        lines += [f"\t{describe_reference(function, at, target, numbers)},"
                  for at, target in function.references]
        lines.append("\t{},\n};")
        signature = f'"{rows[key[3:]]}"' if number < len(rows) else "NULL"
        table.append(f'\t{{ "{function.name}", code{number}, {len(function.code) // 8}, '
                     f"references{number}, {len(function.references)}, {signature} }},")
    lines += ["const struct bpf_function runtime_functions[] = {", *table, "};",
              f"const u32 runtime_function_count = {len(order)};"]
    Path(output).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
