"""
Random handlers whose locals hold C pointers and arrays of several types.

They print only addresses, so no memory is read. The types are the kernel's network headers, whose
layouts are fixed by standards. Beside what it does, each piece knows which types it can leave in
each local. A handler in which a local may have two types where it is used must be refused.
"""

import random
from dataclasses import dataclass, field
from typing import Callable

from .model import Code, ScriptError, State
from .statements import attempt, braced, jump, run_rounds, when

NAMES = ["p", "q", "r"]

# `large` is soon called in place of being inlined, and `third` always is.
DEFINITIONS = """global tossed
function toss() { tossed = (tossed * 37 + 11) % 101; return tossed % 2 }
function same(x) { return x }
function either(x, y) { if (toss()) x = y; return x }
function large(x) { if (tossed < 0) { %s } return x }
function third(x, n) { return n ? third(x, n - 1) : &x[3] }""".replace("%s", "tossed *= 3; " * 60)


@dataclass(frozen=True)
class CType:
    template: str
    size: int  # of what it points to
    check: int | None = None  # the offset of that member


FAMILIES = [
    [
        CType(f'@cast({{}}, "{name}")', size, check)
        for name, size, check in [("iphdr", 20, 10), ("tcphdr", 20, 16), ("udphdr", 8, 6)]
    ],
    [CType(f'@cast({{}}, "in6_addr")->in6_u->u6_addr{8 * size}', size) for size in (1, 2, 4)],
]

Types = frozenset[tuple[str, CType]]  # what each local may hold; empty where no code gets to


@dataclass
class Exits:
    """The types with which code leaves other than by its end, and whether it used a mixed one."""

    by: dict[str, Types] = field(default_factory=dict)
    is_refused: bool = False

    def add(self, way: str, types: Types) -> None:
        self.by[way] = self.by.get(way, frozenset()) | types


@dataclass(frozen=True)
class Value:
    code: Code  # gives an address and its CType
    types: Callable[[Types], set[CType]]


@dataclass(frozen=True)
class Statement:
    code: Code
    types: Callable[[Types, Exits], Types]


def _toss(state: State) -> int:
    state.globals["tossed"] = (state.globals.get("tossed", 0) * 37 + 11) % 101
    return int(state.globals["tossed"] % 2)


TOSS = Code("toss()", _toss)


def _leave(way: str, code: Code) -> Statement:
    def types(before: Types, exits: Exits) -> Types:
        exits.add(way, before)
        return before

    return Statement(when(TOSS, when(TOSS, code)), types)


def _raise(_: State) -> None:
    raise ScriptError("asked")


def _sequence(statements: list[Statement]) -> Statement:
    def types(now: Types, exits: Exits) -> Types:
        for statement in statements:
            now = statement.types(now, exits)
        return now

    return Statement(braced([statement.code for statement in statements]), types)


@dataclass(frozen=True)
class Maker:
    random: random.Random
    family: list[CType]
    loops: int = 0
    in_try: bool = False

    def cast(self) -> Value:
        kind, address = self.random.choice(self.family), self.random.randrange(1000, 9000, 100)
        text = self.random.choice(["{}", "large({})"]).format(kind.template.format(address))
        return Value(Code(text, lambda _: (address, kind)), lambda _: {kind})

    def local(self) -> Value:
        name = self.random.choice(NAMES)
        return Value(
            Code(self.random.choice([name, f"same({name})"]), lambda state: state.locals[name]),
            lambda types: {kind for holder, kind in types if holder == name},
        )

    def choice(self) -> Value:
        yes, no = self.local(), self.random.choice([self.cast, self.local])()
        template = self.random.choice(["(toss() ? {0} : {1})", "either({1}, {0})"])
        return Value(
            Code(
                template.format(yes.code, no.code),
                lambda state: (yes if _toss(state) else no).code.run(state),
            ),
            lambda types: yes.types(types) | no.types(types),
        )

    def assign(self, name: str = "", given: Value | None = None) -> Statement:
        name = name or self.random.choice(NAMES)
        value = given or self.random.choice([self.cast, self.cast, self.local, self.choice])()
        return Statement(
            Code(
                f"{name} = {value.code};",
                lambda state: state.locals.update({name: value.code.run(state)}),
            ),
            lambda before, _: frozenset(
                {held for held in before if held[0] != name}
                | {(name, kind) for kind in value.types(before)}
            ),
        )

    def use(self) -> Statement:
        value = self.local()
        ways: list[tuple[str, Callable[[CType], int]]] = [
            ("&{}[2]", lambda kind: 2 * kind.size),
            ("third({}, 1)", lambda kind: 3 * kind.size),
        ]
        if self.family[0].check:
            ways += [("&{}->check", lambda kind: kind.check or 0)] * 2
        template, offset = self.random.choice(ways)

        def run(state: State) -> None:
            address, kind = value.code.run(state)
            state.output.append(f"{address + offset(kind)}\n")

        def types(before: Types, exits: Exits) -> Types:
            exits.is_refused |= len(value.types(before)) > 1
            return before

        return Statement(Code(f"println({template.format(value.code)});", run), types)

    def branch(self, size: int) -> Statement:
        yes, no = self.block(size), self.block(size)
        return Statement(
            Code(
                f"if (toss()) {yes.code} else {no.code}",
                lambda state: (yes if _toss(state) else no).code.run(state),
            ),
            lambda before, exits: yes.types(before, exits) | no.types(before, exits),
        )

    def loop(self, size: int) -> Statement:
        body = Maker(self.random, self.family, self.loops + 1, self.in_try).block(size)
        counter = f"i{self.loops}"

        def types(at_test: Types, exits: Exits) -> Types:
            inner = Exits()
            while True:
                again = body.types(at_test, inner) | inner.by.get("continue", frozenset())
                if again <= at_test:
                    break
                at_test |= again
            exits.is_refused |= inner.is_refused
            exits.add("error", inner.by.get("error", frozenset()))
            return at_test | inner.by.get("break", frozenset())

        return Statement(
            Code(
                f"for ({counter} = 0; {counter} < 3; {counter}++) {body.code}",
                lambda state: run_rounds(body.code, state, iter([None] * 3)),
            ),
            types,
        )

    def guard(self, size: int) -> Statement:
        body = Maker(self.random, self.family, self.loops, True).block(size)
        handler = self.block(size)

        def types(before: Types, exits: Exits) -> Types:
            outer = exits.by.pop("error", frozenset())
            after = body.types(before, exits)
            caught, exits.by["error"] = exits.by["error"], outer
            return after | handler.types(caught, exits)

        return Statement(attempt(body.code, handler.code), types)

    def block(self, size: int) -> Statement:
        """In a try, an error can come between any two statements, as loops and calls may raise."""
        fails = [_leave("error", Code('error("asked");', _raise))] * self.in_try
        statements = list(fails)
        for _ in range(self.random.randint(1, 3)):
            if size and self.random.random() < 0.5:
                statement = self.random.choice([self.branch, self.loop, self.guard])(size - 1)
            elif self.loops and self.random.random() < 0.2:
                way = self.random.choice(["break", "continue"])
                statement = _leave(way, jump(way))
            else:
                statement = self.assign() if self.random.random() < 0.5 else self.use()
            statements += [statement, *fails]
        return _sequence(statements)


def handler(chance: random.Random, is_refused: bool) -> Code:
    """The body of a handler that uses a local of two types, or of one that does not."""
    maker = Maker(chance, chance.choice(FAMILIES))
    while True:
        start = [maker.assign(name, maker.cast()) for name in NAMES]
        body, exits = _sequence([*start, maker.block(3), maker.block(2), maker.use()]), Exits()
        body.types(frozenset(), exits)
        if exits.is_refused == is_refused and len(body.code.text) > 600:
            return body.code
