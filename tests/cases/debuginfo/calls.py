"""Random function signatures, with the value that each part of each argument and result must have.

calls.py write LANGUAGE SEED COUNT    writes calls.LANGUAGE (c, cc or go), `script` and `wanted`
calls.py check                        compares `out` with `wanted`

A value is never to be wrong. It may be refused only where the compiler was free to drop it.
"""
import random
import sys
from dataclasses import dataclass, field
from pathlib import Path

INTEGERS = {"c": [("signed char", 7), ("short", 15), ("int", 31), ("long", 62)],
            "go": [("int8", 7), ("int16", 15), ("int32", 31), ("int", 62)]}
FLOATS = {"c": ["float", "double", "double", "long double", "_Complex float", "_Complex double"],
          "go": ["float32", "float64", "complex128"]}
SPECIAL_MEMBERS = ["", "", "int method() const { return 1; }", "~@() { sink = 0; }",
                   "~@() = default;", "@() = default; @(const @ &) = default;",
                   "virtual void method() {}",
                   "@() = default; @(const @ &) = delete; @(@ &&) = default;",
                   "@() = default; @(const @ &o) { __builtin_memcpy((void *)this, &o, sizeof o); }",
                   "@() = default; @(const @ &, int) {}"]


@dataclass
class Type:
    name: str
    bits: int = 0  # of an integer
    members: list = field(default_factory=list)  # of (name, Type, elements or 0)
    is_struct: bool = False

    def leaves(self, path=""):
        """The path and the type of each scalar."""
        if not self.is_struct:
            yield path, self
        for name, member, count in self.members:
            for suffix in [f"[{i}]" for i in range(count)] or [""]:
                yield from member.leaves(f"{path}.{name}{suffix}")


class Program:
    def __init__(self, language, seed):
        self.language, self.random = language, random.Random(seed)
        self.is_go = language == "go"
        family = "go" if self.is_go else "c"
        self.integers = [Type(name, bits) for name, bits in INTEGERS[family]]
        self.floats = [Type(name) for name in FLOATS[family]]
        self.structs, self.source, self.calls, self.script, self.wanted = [], [], [], [], []

    def pick_type(self, struct_share):
        if self.structs and self.random.random() < struct_share:
            return self.random.choice(self.structs)
        return self.random.choice(self.floats if self.random.random() < 0.25 else self.integers)

    def add_struct(self):
        chance = self.random.random
        name = f"S{len(self.structs)}"
        members = [(f"m{i}", self.pick_type(0.15), self.random.choice([0] * 6 + [1, 2]))
                   for i in range(self.random.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 5]))]
        if self.is_go:
            body = "; ".join(f"{m} {f'[{n}]' if n else ''}{t.name}" for m, t, n in members)
            self.source.append(f"type {name} struct {{ {body} }}")
        else:
            body = " ".join(f"{t.name} {m}{f'[{n}]' if n else ''};" for m, t, n in members)
            if self.language == "cc":
                body += " " + self.random.choice(SPECIAL_MEMBERS).replace("@", name)
            aligned = "__attribute__((aligned(16)))" if chance() < 0.1 else ""
            self.source.append(f"typedef struct {aligned} {name} {{ {body} }} {name};")
        self.structs.append(Type(name, members=members, is_struct=True))

    def fill(self, variable, kind, is_constant):
        """The statements that set a variable, and what its integers then are."""
        values = {path: self.random.randrange(-1 << leaf.bits, 1 << leaf.bits)
                  for path, leaf in kind.leaves() if leaf.bits}
        statements = [f"var {variable} {kind.name};" if self.is_go else f"{kind.name} {variable};"]
        for path, leaf in kind.leaves():
            hidden = "" if is_constant or not leaf.bits else \
                f" + {leaf.name}(zero)" if self.is_go else " + zero"
            statements.append(f"{variable}{path} = {values.get(path, 1)}{hidden};")
        return " ".join(statements), values

    def use(self, variable, kind, skipped=0):
        leaves = [(path, leaf) for path, leaf in kind.leaves() if leaf.bits][skipped:]
        if self.is_go:
            uses = "".join(f"sink += int({variable}{path}); " for path, _ in leaves)
            return f"{uses}_ = {variable};"
        return " ".join(f"sink = {variable}{path};" for path, _ in leaves)

    def expect(self, point, expression, value, is_required, test=None):
        label = f"{point}:{expression}"
        self.wanted.append(f"{label} {value} {int(is_required)}")
        return (f'try {{ if (@defined({test or expression})) println("{label} ", {expression}) '
                f'else println("{label} ?") }} catch {{ println("{label} ?") }}')

    def expect_all(self, point, variable, values, is_required):
        return [self.expect(point, variable + path.replace(".", "->"), value, is_required)
                for path, value in values.items()]

    def add_function(self, name):
        chance = self.random.random
        is_static = not self.is_go and chance() < 0.4
        only_integers = chance() < 0.3
        kinds = [self.random.choice(self.integers) if only_integers else self.pick_type(0.5)
                 for _ in range(self.random.choice([1, 2, 3, 4, 6, 8, 11]))]
        entry, leaving, before, body, parameters = [], [], [], [], []
        has_blank = self.is_go and chance() < 0.15
        for i, kind in enumerate(kinds):
            statements, values = self.fill(f"a{i}", kind, chance() < 0.15)
            is_used, is_blank = chance() < 0.85, has_blank and chance() < 0.3
            before.append(statements)
            parameters.append(f"{'_' if is_blank else f'p{i}'} {kind.name}" if self.is_go else
                              f"{kind.name} p{i}")
            if is_blank:
                continue
            body.append(self.use(f"p{i}", kind) if is_used else "")
            is_required = not has_blank if self.is_go else is_used and not is_static
            entry += self.expect_all(name, f"$p{i}", values, is_required)
            if only_integers and kind.bits > 30:
                by_position = f"{'long' if kind.bits > 31 else 'int'}_arg({i + 1})"
                entry.append(self.expect(name, by_position, values[""], is_required, "1"))
        results = [self.random.choice(self.integers) if only_integers else self.pick_type(0.6)
                   for _ in range(self.random.choice([1, 2, 4]) if self.is_go else 1)]
        for i, kind in enumerate(results):
            statements, values = self.fill(f"v{i}", kind, chance() < 0.3)
            is_required = not is_static and not has_blank
            body.append(statements)
            leaving += self.expect_all(name, f"$r{i}" if i else "$return", values, is_required)
            if kind.bits and not i:
                leaving.append(self.expect(name, "returnval()", values[""], is_required, "1"))
        (self.write_go if self.is_go else self.write_c)(name, is_static, parameters, results,
                                                        " ".join(before), " ".join(body))
        point = f'process.function("{"main." if self.is_go else ""}{name}").call'
        for each, statements in [(point, entry), (point.replace(".call", ".return"), leaving)]:
            if statements:
                self.script.append(f"probe {each} {{\n" + "\n".join(statements) + "\n}")

    def write_c(self, name, is_static, parameters, results, before, body):
        result = results[0]
        moved = "static_cast<decltype(a%d) &&>(a%d)" if self.language == "cc" else "a%d /* %d */"
        call = f"{name}({', '.join(moved % (i, i) for i in range(len(parameters)))})"
        linkage = "static __attribute__((noinline))" if is_static else "KEPT"
        self.source.append(f"{linkage} {result.name} {name}({', '.join(parameters)}) "
                           f"{{ sink = {len(self.calls)}; {body} return v0; }}")
        after = self.use("r", result, self.random.choice([0, 0, 1, 99]))
        self.source.append(f"KEPT void call_{name}(void) {{ {before} {result.name} r = {call}; "
                           f"{after} sink = 0; }}")
        self.calls.append(f"call_{name}();")

    def write_go(self, name, _, parameters, results, before, body):
        is_named = self.random.random() < 0.5
        listed = ", ".join(f"{f'r{i} ' if is_named else ''}{t.name}" for i, t in enumerate(results))
        returned = ", ".join(f"v{i}" for i in range(len(results)))
        passed = ", ".join(f"a{i}" for i in range(len(parameters)))
        self.source.append(f"//go:noinline\nfunc {name}({', '.join(parameters)}) ({listed}) "
                           f"{{ {body} return {returned} }}")
        self.calls.append(f"{{ {before} {name}({passed}) }}")

    def text(self):
        if self.is_go:
            return ["package main", "var sink, zero int", *self.source,
                    "func main() {", *self.calls, "}"]
        return ["#ifdef __clang__", "#define KEPT __attribute__((noinline))", "#else",
                "#define KEPT __attribute__((noipa))", "#endif", "volatile long sink, zero;",
                *self.source, "int main(void) {", *self.calls, "}"]


def write(language, seed, count):
    program = Program(language, int(seed))
    for _ in range(16):
        program.add_struct()
    for number in range(int(count)):
        program.add_function(f"f{number}")
    for name, lines in [(f"calls.{language}", program.text()), ("script", program.script),
                        ("wanted", program.wanted)]:
        Path(name).write_text("\n".join(lines) + "\n")


def check():
    seen = dict(line.split() for line in Path("out").read_text().splitlines())
    wanted = [line.split() for line in Path("wanted").read_text().splitlines()]
    faults = [f"{label} is {seen.get(label)}, not {value}" for label, value, is_required in wanted
              if seen.get(label) != value and (is_required == "1" or seen.get(label) != "?")]
    print(f"{len(wanted)} values, {list(seen.values()).count('?')} refused, {len(faults)} faults",
          *faults[:8], sep="\n")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(*sys.argv[2:])
    else:
        check()
