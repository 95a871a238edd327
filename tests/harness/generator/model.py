"""The language's values and run-time state, written from its definition and not from spile."""

import itertools
import operator
import re
from dataclasses import dataclass, field
from typing import Any, Callable, Iterator

STRING_LIMIT = 511
STEP_LIMIT = 2000

Key = tuple[Any, ...]


class ScriptError(Exception):
    """A run-time error, which a script may catch."""


class TooLong(Exception):
    """The script would run for longer than a test should."""


class Jump(Exception):
    """A break, continue, return or next."""

    def __init__(self, keyword: str, value: Any = None) -> None:
        self.keyword, self.value = keyword, value


@dataclass
class State:
    """What a piece of script can see. A call gets a copy with locals of its own."""

    globals: dict[str, Any]
    locals: dict[str, Any] = field(default_factory=dict)
    output: list[str] = field(default_factory=list)
    steps: Iterator[int] = field(default_factory=itertools.count)

    def step(self) -> None:
        if next(self.steps) > STEP_LIMIT:
            raise TooLong


@dataclass(frozen=True)
class Code:
    """A piece of script: its text, and what running it does."""

    text: str
    run: Callable[[State], Any]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Array:
    name: str
    keys: tuple[type, ...]
    value: type  # int, str, or list for aggregates
    size: int
    wraps: bool

    def load(self, state: State, key: Key) -> Any:
        return state.globals[self.name].get(key, self.value())

    def store(self, state: State, key: Key, value: Any) -> None:
        elements = state.globals[self.name]
        if key not in elements and len(elements) == self.size:
            if not self.wraps:
                raise ScriptError("Array overflow")
            del elements[next(iter(elements))]
        elements[key] = value

    def slice(self, state: State, pattern: Key) -> list[Key]:
        """The keys that match, oldest first. None in the pattern matches anything."""
        return [
            key
            for key in state.globals[self.name]
            if all(wanted in (None, part) for wanted, part in zip(pattern, key))
        ]


def fit(value: Any) -> Any:
    """Wraps a number to 64 bits, or cuts a string to its limit."""
    if isinstance(value, str):
        return value[:STRING_LIMIT]
    return (value + 2**63) % 2**64 - 2**63


def divide(a: int, b: int) -> int:
    if b == 0:
        raise ScriptError("division by 0")
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divide,
    "%": lambda a, b: a - b * divide(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: a << (b & 63),
    ">>": lambda a, b: a >> (b & 63),
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "~": operator.inv, "!": operator.not_}


def _filled(values: list[int]) -> list[int]:
    if not values:
        raise ScriptError("empty aggregate")
    return values


def _variance(values: list[int]) -> int:
    count = len(_filled(values))
    spread = count * sum(value * value for value in values) - sum(values) ** 2
    return spread // (count * (count - 1)) if count > 1 else 0


def _checked(name: str) -> Callable[[list[int]], int]:
    def extract(values: list[int]) -> int:
        exact = EXACT_EXTRACTORS[name](values)
        if fit(exact) != exact:
            raise ScriptError(f"{name} overflow")
        return exact

    return extract


# Sorting goes by these, even where the value is too large to be read.
EXACT_EXTRACTORS: dict[str, Callable[[list[int]], int]] = {
    "@count": len,
    "@sum": sum,
    "@min": lambda values: min(_filled(values)),
    "@max": lambda values: max(_filled(values)),
    "@avg": lambda values: divide(sum(values), len(_filled(values))),
    "@variance": _variance,
}
EXTRACTORS = {name: _checked(name) for name in EXACT_EXTRACTORS}


def substr(text: str, start: int, length: int) -> str:
    return text[start : start + length] if start >= 0 and length > 0 else ""


def strtol(text: str) -> int:
    digits = re.match(r"-?[0-9]+", text)
    return int(digits[0]) if digits else 0


def convert(conversion: str, value: Any) -> str:
    """One printf conversion. Python's agree with C's for those that the generator uses."""
    if conversion[-1] in "uxXo":
        value %= 2**64
    return conversion % value


def longest_match(regex: str, text: str) -> str | None:
    """POSIX's match, by trying every substring. The regex has no anchors."""
    for start in range(len(text) + 1):
        for end in range(len(text), start - 1, -1):
            if re.fullmatch(regex, text[start:end]):
                return text[start:end]
    return None
