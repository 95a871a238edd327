"""
Seeded, well-typed random scripts, each with the output and exit status that it must give.

The two executors share a front end and a runtime, so comparing them checks only the code generator.
The expected output comes from a third, the model here, which shares nothing with spile.
"""

import contextlib
import itertools
import random
from dataclasses import dataclass, replace
from pathlib import Path

from . import expressions, model, pointers
from .expressions import GLOBALS, LOCALS, Function, Scope, variable
from .model import Array, Code, State
from .statements import Statements, attempt, braced, jump, println, when

OPTIONS = ["-w", "-DMAXACTION=1000000", "-DMAXNESTING=100"]


@dataclass(frozen=True)
class Sample:
    script: str
    output: bytes
    status: int
    statements: list[int]  # the numbers of those that could be omitted

    def save(self, stem: Path) -> None:
        stem.parent.mkdir(parents=True, exist_ok=True)
        stem.with_suffix(".stp").write_text(self.script)
        stem.with_suffix(".out").write_bytes(self.output)
        stem.with_suffix(".status").write_text(f"{self.status}\n")


def _arrays(chance: random.Random) -> list[Array]:
    return [
        Array(
            f"m{number}",
            tuple(chance.choice([[int], [str], [int, str], [str, int, int]])),
            value,
            chance.choice([3, 8, 64]),
            chance.random() < 0.4,
        )
        for number, value in enumerate([int, str, list, chance.choice([int, str])])
    ]


def _fill(scope: Scope, array: Array) -> Code:
    """Stores an element, which also settles the array's types."""
    key = expressions.listed([expressions.literal(scope, kind) for kind in array.keys])
    value = expressions.literal(scope, str) if array.value is str else expressions.constant(7)

    def run(state: State) -> None:
        at, new = key.run(state), value.run(state)
        array.store(state, at, [*array.load(state, at), new] if array.value is list else new)

    return Code(f"{array.name}[{key}] {'<<<' if array.value is list else '='} {value};", run)


def _dump(array: Array) -> Code:
    names = ", ".join(f"{array.name}_{at}" for at in range(len(array.keys)))
    element = Code(f"{array.name}[{names}]", lambda state: array.load(state, state.locals["key"]))
    key = Code(names, lambda state: " ".join(map(str, state.locals["key"])))
    lines = [println([key, element])]
    if array.value is list:
        lines = [
            attempt(
                braced([println([key, expressions.apply(f"{name}({{}})", extract, element)])]),
                braced([println([key, expressions.constant("too large")])]),
            )
            for name, extract in model.EXTRACTORS.items()
        ]
    body = braced(lines)

    def run(state: State) -> None:
        for state.locals["key"] in state.globals[array.name]:
            body.run(replace(state, steps=itertools.count()))

    return Code(f"foreach ([{names}] in {array.name}) {body}", run)


def _initialise(scope: Scope, names: dict[type, list[str]], given: dict[str, type]) -> list[Code]:
    def one(name: str, kind: type) -> Code:
        place, value = variable(name, kind), expressions.literal(scope, kind)
        return Code(f"{name} = {value};", lambda state: place.store(state, (), value.run(state)))

    return [one(name, kind) for kind in names for name in names[kind] if name not in given]


def _show(names: dict[type, list[str]]) -> Code:
    return println([variable(name, kind).value() for kind in names for name in names[kind]])


def _function(scope: Scope, statements: Statements) -> str:
    """Defines a function, which may call itself and earlier ones."""
    chosen = {name: kind for kind in LOCALS for name in LOCALS[kind] if scope.chance(0.35)}
    writes = frozenset(array for array in scope.arrays if scope.chance(0.4))
    function = Function(f"f{len(scope.functions)}", scope.any_type(), chosen, writes)
    others = list(scope.functions)
    scope.functions.append(function)
    recursive = scope.chance(0.4)
    inner = replace(
        scope, writable=writes, function=function, functions=others + [function] * 2 * recursive
    )
    at_bottom = Code("depth < 0", lambda state: state.locals["depth"] < 0)
    # An assignment to a local that nothing reads is dropped, along with any error in it.
    reading = when(Code("depth < -99", lambda state: False), _show(LOCALS))
    function.body = braced(
        [
            *_initialise(inner, LOCALS, chosen),
            reading,
            when(at_bottom, jump("return", expressions.leaf(inner, function.result))),
            *statements.several(inner, scope.random.randint(0, 3), statements.any),
            jump("return", expressions.expression(replace(inner, size=2), function.result)),
        ]
    )
    words = {int: "long", str: "string"}
    parameters = ", ".join(["depth:long", *(f"{name}:{words[chosen[name]]}" for name in chosen)])
    return f"function {function.name}:{words[function.result]}({parameters}) {function.body}"


def _run(begins: list[Code], end: Code, arrays: list[Array]) -> tuple[bytes, int]:
    state, status = State({array.name: {} for array in arrays}), 0
    try:
        for handler in begins:
            with contextlib.suppress(model.Jump):
                handler.run(replace(state, locals={}))
    except model.ScriptError:
        status = 1
    end.run(state)
    return "".join(state.output).encode("latin-1"), status


def _attempt(chance: random.Random, omitted: frozenset[int]) -> Sample:
    statements = Statements(omitted)
    arrays = _arrays(chance)
    scope = Scope(chance, arrays, [], frozenset(arrays))
    parts = ["global " + ", ".join(GLOBALS[int] + GLOBALS[str])]
    parts += [f"global {array.name}{'%' * array.wraps}[{array.size}]" for array in arrays]
    parts += [_function(scope, statements) for _ in range(chance.randint(0, 3))]

    filling = [_fill(scope, array) for array in arrays for _ in range(chance.randint(1, 3))]
    begins = [braced(_initialise(scope, GLOBALS, {}) + filling)]
    for _ in range(chance.randint(1, 2)):
        body = statements.several(replace(scope, size=4), chance.randint(2, 6), statements.guarded)
        begins.append(braced([*_initialise(scope, LOCALS, {}), *body, _show(LOCALS)]))
    is_refused = False
    if chance.random() < 0.3:
        is_mixed = chance.random() < 0.2
        typed = statements.several(scope, 1, lambda _: pointers.handler(chance, is_mixed))
        is_refused = is_mixed and bool(typed)
        parts.append(pointers.DEFINITIONS)
        begins[1:1] = typed
    end = braced([_show(GLOBALS), *map(_dump, arrays)])
    parts += [f"probe begin({order}) {handler}" for order, handler in enumerate(begins)]
    parts += ["probe begin(9) { exit() }", f"probe end, error {end}"]
    outcome = (b"", 1) if is_refused else _run(begins, end, arrays)
    return Sample("\n".join(parts) + "\n", *outcome, statements.kept)


def generate(seed: int, omitted: frozenset[int] = frozenset()) -> Sample:
    """The script for a seed. Omitting statements changes none of the others, or raises TooLong."""
    for number in itertools.count():
        try:
            whole = _attempt(random.Random(f"{seed}.{number}"), frozenset())
            break
        except model.TooLong:
            continue
    return _attempt(random.Random(f"{seed}.{number}"), omitted) if omitted else whole
