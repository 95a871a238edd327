"""Random statements. Every loop has a bound that its body cannot change."""

import itertools
import textwrap
from dataclasses import replace
from typing import Any, Callable, Iterator

from . import expressions, model
from .expressions import LOCALS, Scope, condition, expression, variable
from .model import Code, Jump, Key, ScriptError, State

# Messages begin with their cause, and go on differently.
MESSAGE_KEPT = 13


def braced(statements: list[Code]) -> Code:
    def run(state: State) -> None:
        state.step()
        for statement in statements:
            statement.run(state)

    lines = "".join(f"{statement}\n" for statement in statements)
    return Code("{\n" + textwrap.indent(lines, "\t") + "}", run)


def jump(keyword: str, value: Code | None = None) -> Code:
    def run(state: State) -> None:
        raise Jump(keyword, value.run(state) if value else None)

    return Code(f"{keyword} {value};" if value else f"{keyword};", run)


def when(test: Code, then: Code) -> Code:
    return Code(f"if ({test}) {then}", lambda state: test.run(state) and then.run(state))


def attempt(body: Code, rescue: Code, message: str = "") -> Code:
    def run(state: State) -> None:
        try:
            body.run(state)
        except ScriptError as error:
            if message:
                state.locals[message] = str(error)[:MESSAGE_KEPT]
            rescue.run(state)

    if not message:
        return Code(f"try {body} catch {rescue}", run)
    shorten = f"{message} = substr({message}, 0, {MESSAGE_KEPT});"
    return Code(f"try {body} catch ({message}) {{ {shorten} {rescue} }}", run)


def println(values: list[Code]) -> Code:
    line = expressions.listed(values)
    return Code(
        f'printdln(" ", {line});',
        lambda state: state.output.append(" ".join(map(str, line.run(state))) + "\n"),
    )


def run_rounds(body: Code, state: State, rounds: Iterator[None]) -> None:
    for _ in rounds:
        try:
            body.run(state)
        except Jump as leaving:
            if leaving.keyword == "break":
                return
            if leaving.keyword != "continue":
                raise


class Statements:
    """Makes statements, and numbers them so that a smaller script can leave some out."""

    def __init__(self, omitted: frozenset[int]) -> None:
        self.omitted = omitted
        self.numbers = itertools.count()
        self.kept: list[int] = []

    def several(self, scope: Scope, count: int, make: Callable[[Scope], Code]) -> list[Code]:
        made = []
        for _ in range(count):
            number, earlier = next(self.numbers), len(self.kept)
            self.kept.append(number)
            made.append(make(scope))
            if number in self.omitted:
                del made[-1], self.kept[earlier:]
        return made

    def block(self, scope: Scope) -> Code:
        return braced(self.several(scope.smaller(), scope.random.randint(1, 3), self.any))

    def any(self, scope: Scope) -> Code:
        simple = [self.assign] * 4 + [self.print] * 3 + [self.aggregate, self.delete, self.leave]
        nested = [self.branch, self.count, self.foreach, self.guard] * 2 if scope.size > 1 else []
        return scope.random.choice(simple + nested)(scope)

    def guarded(self, scope: Scope) -> Code:
        """An outermost statement, whose errors only seldom end the script."""
        statement = self.any(scope)
        if scope.chance(0.1):
            return statement
        report = println([expressions.constant("caught"), variable("why", str).value()])
        return attempt(braced([statement]), braced([report]), "why")

    def assign(self, scope: Scope) -> Code:
        code = expressions.assignment(replace(scope, size=3), scope.any_type())
        return Code(f"{code.text[1:-1]};", code.run)

    def print(self, scope: Scope) -> Code:
        arguments = expressions.formatted(replace(scope, size=3), "\\n")
        return Code(
            f"printf({arguments});", lambda state: state.output.append(arguments.run(state) + "\n")
        )

    def aggregate(self, scope: Scope) -> Code:
        array = scope.array_of(list)
        if array not in scope.writable:
            return self.print(scope)
        key = expressions.keys(scope, array)
        value = expression(scope, int)
        if scope.chance(0.5):
            edge = scope.random.choice([1, -1]) * scope.random.choice(expressions.EDGES)
            value = expressions.apply(
                "{} + {}", model.ARITHMETIC["+"], value, expressions.constant(model.fit(edge))
            )

        def run(state: State) -> None:
            at, number = key.run(state), value.run(state)
            array.store(state, at, [*array.load(state, at), number])

        return Code(f"{array.name}[{key}] <<< {value};", run)

    def delete(self, scope: Scope) -> Code:
        array = scope.random.choice(scope.arrays)
        if array not in scope.writable:
            return self.assign(scope)
        if scope.chance(0.1):
            return Code(f"delete {array.name};", lambda state: state.globals[array.name].clear())
        pattern = expressions.keys(scope, array, stars=0.2)

        def run(state: State) -> None:
            for key in array.slice(state, pattern.run(state)):
                del state.globals[array.name][key]

        return Code(f"delete {array.name}[{pattern}];", run)

    def leave(self, scope: Scope) -> Code:
        def fail(state: State) -> None:
            raise ScriptError("asked")

        ways = [Code('error("asked");', fail)]
        if scope.in_loop:
            ways += [jump("break"), jump("continue")] * 2
        if scope.function:
            ways += [jump("return", expression(scope, scope.function.result))] * 2
        elif scope.chance(0.3):
            ways += [jump("next")]
        return when(condition(scope), scope.random.choice(ways))

    def branch(self, scope: Scope) -> Code:
        test, yes = condition(replace(scope, size=2)), self.block(scope)
        if scope.chance(0.5):
            return when(test, yes)
        no = self.block(scope)
        return Code(
            f"if ({test}) {yes} else {no}",
            lambda state: (yes if test.run(state) else no).run(state),
        )

    def count(self, scope: Scope) -> Code:
        name, bound = f"i{len(scope.counters)}", scope.random.randint(0, 6)
        body = self.block(replace(scope, counters=(*scope.counters, name), in_loop=True))

        def rounds(state: State) -> Iterator[None]:
            for state.locals[name] in range(bound):
                yield None

        head = f"for ({name} = 0; {name} < {bound}; {name}++)"
        if scope.chance(0.5):
            head = f"{name} = -1; while (++{name} < {bound})"
        return Code(f"{head} {body}", lambda state: run_rounds(body, state, rounds(state)))

    def foreach(self, scope: Scope) -> Code:
        array = scope.random.choice(scope.arrays)
        free = {kind: scope.random.sample(names, len(names)) for kind, names in LOCALS.items()}
        names = [free[kind].pop() for kind in array.keys]
        column = scope.random.randint(-1, len(names))  # none, a key, or the value
        direction = scope.random.choice("+-")
        extractor = scope.random.choice([*model.EXTRACTORS])
        pattern = [
            Code("*", lambda _: None) if scope.chance(0.85) else expressions.literal(scope, kind)
            for kind in array.keys
        ]
        limit = expressions.constant(scope.random.randint(0, 4)) if scope.chance(0.3) else None
        body = self.block(replace(scope, writable=scope.writable - {array}, in_loop=True))

        def rounds(state: State) -> Iterator[None]:
            def rank(key: Key) -> Any:
                if column < len(names):
                    return key[column]
                value = array.load(state, key)
                return model.EXACT_EXTRACTORS[extractor](value) if array.value is list else value

            found = array.slice(state, expressions.listed(pattern).run(state))
            if column >= 0:
                found.sort(key=rank, reverse=direction == "-")
            for key in found[: limit.run(state) if limit else None]:
                state.locals.update(zip(names, key))
                yield None

        head = ", ".join(name + direction * (at == column) for at, name in enumerate(names))
        source = array.name
        if any(part.text != "*" for part in pattern):
            source += f"[{expressions.listed(pattern)}]"
        if column == len(names):
            source += f" {extractor}{direction}" if array.value is list else direction
        if limit:
            source += f" limit {limit}"
        return Code(
            f"foreach ([{head}] in {source}) {body}",
            lambda state: run_rounds(body, state, rounds(state)),
        )

    def guard(self, scope: Scope) -> Code:
        message = scope.random.choice(["", *LOCALS[str]])
        return attempt(self.block(scope), self.block(scope), message)
