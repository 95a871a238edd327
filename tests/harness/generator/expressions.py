"""Random expressions. Each has parentheses of its own, and operands run from left to right."""

import operator
import random
import re
from dataclasses import dataclass, replace
from typing import Any, Callable

from . import model
from .model import Array, Code, Key, State, fit

LOCALS = {int: ["a", "b", "c", "d"], str: ["s", "t"]}
GLOBALS = {int: ["g", "h"], str: ["u", "v"]}
EDGES = [2**bits + step for bits in (7, 16, 31, 32, 63) for step in (-1, 0, 1)]
WORDS = ["", "a", "b", "ab", "abc", "ba", "12", "-7", "abcdefgh", "abcdefghi", "\xe9a", "a b%c"]
CONVERSIONS = {
    int: ["%d", "%u", "%x", "%X", "%o", "%5d", "%-5d", "%05d", "%+d", "%.3d", "%018x", "%22u"],
    str: ["%s", "%5s", "%-9s", "%.3s", "%7.2s"],
}
BUILTINS: dict[type, list[tuple[str, tuple[type, ...], Callable[..., Any]]]] = {
    int: [
        ("strlen({})", (str,), len),
        ("isinstr({}, {})", (str, str), operator.contains),
        ("strpos({}, {})", (str, str), str.find),
        ("strtol({}, 10)", (str,), model.strtol),
    ],
    str: [
        ("substr({}, {} % 12, {} & 15)", (str, int, int),
         lambda text, at, size: model.substr(text, model.ARITHMETIC["%"](at, 12), size & 15)),
        ('str_replace({}, "a", {})', (str, str), lambda text, new: text.replace("a", new)),
        ('sprintf("%250s", {})', (str,), lambda text: text.rjust(250)),
        ("sprint({}, {})", (int, str), "{}{}".format),
        ('sprintd("/", {}, {})', (str, int), "{}/{}".format),
        ('sprintf("%c", 48 + ({} & 63))', (int,), lambda code: chr(48 + (code & 63))),
        ('sprintf("%*s", {} & 15, {})', (int, str), lambda width, text: text.rjust(width & 15)),
    ],
}


@dataclass
class Function:
    """Its first argument, `depth`, falls in each recursive call. The rest are some of LOCALS."""

    name: str
    result: type
    parameters: dict[str, type]
    writes: frozenset[Array]
    body: Code | None = None

    def call(self, state: State, arguments: list[Any]) -> Any:
        assert self.body
        given = dict(zip(["depth", *self.parameters], arguments))
        try:
            self.body.run(replace(state, locals=given))
        except model.Jump as jump:
            return jump.value
        return self.result()


@dataclass(frozen=True)
class Scope:
    """What code may use at some point of a script."""

    random: random.Random
    arrays: list[Array]
    functions: list[Function]
    writable: frozenset[Array]  # a foreach takes its array out
    function: Function | None = None
    counters: tuple[str, ...] = ()  # of the loops around; they are only read
    in_loop: bool = False
    size: int = 3

    def smaller(self) -> "Scope":
        return replace(self, size=self.size - 1)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def any_type(self) -> type:
        return self.random.choice([int, int, str])

    def array_of(self, value: type) -> Array:
        return self.random.choice([array for array in self.arrays if array.value is value])


@dataclass(frozen=True)
class Place:
    """A variable or an element. Running `key` evaluates its indexes, if it has any."""

    text: str
    key: Code
    load: Callable[[State, Key], Any]
    store: Callable[[State, Key, Any], None]

    def value(self) -> Code:
        return Code(self.text, lambda state: self.load(state, self.key.run(state)))


def apply(template: str, function: Callable[..., Any], *operands: Code) -> Code:
    return Code(
        template.format(*operands),
        lambda state: fit(function(*[operand.run(state) for operand in operands])),
    )


def listed(items: list[Code]) -> Code:
    return Code(", ".join(map(str, items)), lambda state: tuple(item.run(state) for item in items))


def constant(value: Any) -> Code:
    if isinstance(value, int):
        return Code(f"({value})" if value < 0 else str(value), lambda _: value)
    return Code('"' + value.replace("\xe9", "\\351") + '"', lambda _: value)


def literal(scope: Scope, kind: type) -> Code:
    choice = scope.random.choice
    if kind is str:
        return constant(choice(WORDS))
    if scope.chance(0.75):
        return constant(scope.random.randint(-3, 12))
    return constant(fit(choice([1, -1]) * choice([*EDGES, scope.random.getrandbits(64)])))


def variable(name: str, kind: type) -> Place:
    def home(state: State) -> dict[str, Any]:
        return state.globals if name in GLOBALS[kind] else state.locals

    return Place(
        name,
        listed([]),
        lambda state, _: home(state).get(name, kind()),
        lambda state, _, value: home(state).update({name: value}),
    )


def any_variable(scope: Scope, kind: type) -> Place:
    return variable(scope.random.choice(LOCALS[kind] + GLOBALS[kind]), kind)


def keys(scope: Scope, array: Array, stars: float = 0) -> Code:
    """Indexes, mostly from few enough values that they meet each other."""

    def one(kind: type) -> Code:
        if scope.chance(stars):
            return Code("*", lambda _: None)
        code = expression(replace(scope, size=min(scope.size - 1, 1)), kind)
        if scope.chance(0.2):
            return code
        if kind is int:
            return apply("({} & 3)", lambda number: number & 3, code)
        return apply("substr({}, 0, 1)", lambda text: text[:1], code)

    return listed([one(kind) for kind in array.keys])


def element(scope: Scope, array: Array) -> Place:
    key = keys(scope, array)
    return Place(f"{array.name}[{key}]", key, array.load, array.store)


def writable_place(scope: Scope, kind: type) -> Place:
    array = scope.array_of(kind)
    if array in scope.writable and scope.chance(0.4):
        return element(scope, array)
    return any_variable(scope, kind)


def leaf(scope: Scope, kind: type) -> Code:
    if scope.chance(0.35):
        return literal(scope, kind)
    if kind is int and scope.counters and scope.chance(0.4):
        return variable(scope.random.choice(scope.counters), int).value()
    return any_variable(scope, kind).value()


def operand_of(symbol: str, scope: Scope, kind: type) -> Code:
    """Most divisors are kept from 0, so that most statements run to their end."""
    code = expression(scope.smaller(), kind)
    if symbol in ("/", "%") and scope.chance(0.9):
        return apply("({} | 1)", lambda number: number | 1, code)
    return code


def operation(scope: Scope, kind: type) -> tuple[str, Callable[[Any, Any], Any]]:
    return (".", operator.add) if kind is str else scope.random.choice([*model.ARITHMETIC.items()])


def binary(scope: Scope, kind: type) -> Code:
    symbol, function = operation(scope, kind)
    left = expression(scope.smaller(), kind)
    return apply(f"({{}} {symbol} {{}})", function, left, operand_of(symbol, scope, kind))


def unary(scope: Scope, kind: type) -> Code:
    symbol, function = scope.random.choice([*model.UNARY.items()])
    return apply(f"({symbol}{{}})", function, expression(scope.smaller(), kind))


def comparison(scope: Scope, _: type) -> Code:
    symbol, function = scope.random.choice([*model.COMPARISONS.items()])
    compared = scope.any_type()
    operands = [expression(scope.smaller(), compared) for _ in range(2)]
    return apply(f"({{}} {symbol} {{}})", function, *operands)


def logical(scope: Scope, _: type) -> Code:
    symbol, combine = scope.random.choice([("&&", all), ("||", any)])
    sides = [condition(scope.smaller()) for _ in range(2)]
    return Code(
        f"({sides[0]} {symbol} {sides[1]})",
        lambda state: int(combine(side.run(state) for side in sides)),
    )


def ternary(scope: Scope, kind: type) -> Code:
    test = condition(scope.smaller())
    yes, no = (expression(scope.smaller(), kind) for _ in range(2))
    return Code(
        f"({test} ? {yes} : {no})", lambda state: (yes if test.run(state) else no).run(state)
    )


def assignment(scope: Scope, kind: type) -> Code:
    place = writable_place(scope, kind)
    symbol, function = operation(scope, kind) if scope.chance(0.5) else ("", lambda _, new: new)
    operand = operand_of(symbol, scope, kind)

    def run(state: State) -> Any:
        key, given = place.key.run(state), operand.run(state)
        value = fit(function(place.load(state, key), given))
        place.store(state, key, value)
        return value

    return Code(f"({place.text} {symbol}= {operand})", run)


def increment(scope: Scope, _: type) -> Code:
    place = writable_place(scope, int)
    symbol, step = scope.random.choice([("++", 1), ("--", -1)])
    before = scope.chance(0.5)

    def run(state: State) -> Any:
        key = place.key.run(state)
        old = place.load(state, key)
        place.store(state, key, fit(old + step))
        return fit(old + step) if before else old

    return Code(f"({symbol}{place.text})" if before else f"({place.text}{symbol})", run)


def lookup(scope: Scope, kind: type) -> Code:
    return element(scope, scope.array_of(kind)).value()


def membership(scope: Scope, _: type) -> Code:
    array = scope.random.choice(scope.arrays)
    pattern = keys(scope, array, stars=0.2)
    return Code(
        f"([{pattern}] in {array.name})",
        lambda state: int(bool(array.slice(state, pattern.run(state)))),
    )


def extraction(scope: Scope, _: type) -> Code:
    name = scope.random.choice([*model.EXTRACTORS, *["@count", "@sum"] * 4])
    return apply(f"{name}({{}})", model.EXTRACTORS[name], lookup(scope, list))


def builtin(scope: Scope, kind: type) -> Code:
    template, types, function = scope.random.choice(BUILTINS[kind])
    return apply(template, function, *[expression(scope.smaller(), each) for each in types])


def formatted(scope: Scope, ending: str = "") -> Code:
    """The arguments of printf or sprintf, whose value is the whole text."""
    types = [scope.any_type() for _ in range(scope.random.randint(1, 3))]
    conversions = [scope.random.choice(CONVERSIONS[kind]) for kind in types]
    values = listed([expression(scope.smaller(), kind) for kind in types])
    return Code(
        f'"{"|".join(conversions)}{ending}", {values}',
        lambda state: "|".join(map(model.convert, conversions, values.run(state))),
    )


def sprintf(scope: Scope, _: type) -> Code:
    return apply("sprintf({})", str, formatted(scope))


def regex(scope: Scope) -> str:
    atoms = ["a", "b", "c", ".", "[a-c]", "[^a]", "[0-9]", "(ab)", "(a|bc)", "(b|ba|1)"]
    repeats = ["", "", "", "*", "+", "?", "{2}", "{1,3}"]
    choice = scope.random.choice
    return "".join(choice(atoms) + choice(repeats) for _ in range(scope.random.randint(1, 3)))


def match(scope: Scope, kind: type) -> Code:
    # The model tries every substring, so the subject is short.
    subject = apply("substr({}, 0, 12)", lambda text: text[:12], expression(scope.smaller(), str))
    wanted = regex(scope)
    template = wanted.replace("{", "{{").replace("}", "}}")
    if kind is str:
        return apply(
            f'({{}} =~ "{template}" ? matched(0) : "")',
            lambda text: model.longest_match(wanted, text) or "",
            subject,
        )
    start, end = scope.random.choice(["", "^"]), scope.random.choice(["", "$"])
    symbol = scope.random.choice(["=~", "!~"])
    return apply(
        f'({{}} {symbol} "{start}{template}{end}")',
        lambda text: bool(re.search(start + wanted + end, text)) == (symbol == "=~"),
        subject,
    )


def call(scope: Scope, kind: type) -> Code:
    known = [f for f in scope.functions if f.result is kind and f.writes <= scope.writable]
    if not known:
        return leaf(scope, kind)
    function = scope.random.choice(known)
    depth = constant(scope.random.randint(0, 2))
    if function is scope.function:
        depth = Code("depth - 1", lambda state: state.locals["depth"] - 1)
    given = [expression(scope.smaller(), each) for each in function.parameters.values()]
    arguments = listed([depth, *given])
    return Code(
        f"{function.name}({arguments})", lambda state: function.call(state, arguments.run(state))
    )


SHARED = [leaf, binary, binary, ternary, assignment, lookup, builtin, call, call, match]
MAKERS = {
    int: [*SHARED, binary, binary, unary, comparison, logical, increment, membership, extraction],
    str: [*SHARED, sprintf],
}


def expression(scope: Scope, kind: type) -> Code:
    return (scope.random.choice(MAKERS[kind]) if scope.size > 0 else leaf)(scope, kind)


def condition(scope: Scope) -> Code:
    return (comparison if scope.chance(0.6) else expression)(scope, int)
