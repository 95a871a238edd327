"""Keeps three threads busy in the standard library and in functions of its own, until it is killed.

Each call of a function whose name begins with `step` is on a line that has that name.
"""

import ast
import difflib
import json
import re
import threading
from pathlib import Path

TEXT = Path(difflib.__file__).read_text()[:12000]


def step_leaf(number):
    return number * 3 + 1


def step_count(depth):
    if depth:
        return step_count(depth - 1) + 1
    return step_leaf(depth)


def step_yield(count):
    for number in range(count):
        yield step_leaf(number)


class Counter:
    def step_method(self, number):
        return step_count(number % 9)


def step_all():
    counter = Counter()
    for number in range(300):
        counter.step_method(number)
        sum(step_yield(4))
        sorted(range(3), key=step_leaf)


def use_library():
    ast.dump(ast.parse(Path(__file__).read_text()))
    list(difflib.ndiff(TEXT[:900].splitlines(), TEXT[40:900].title().splitlines()))
    json.dumps([{"word": word} for word in TEXT[:2000].split()], indent=1)
    re.purge()
    re.compile(r"(?P<a>\w+|[^a-f]{2,3})*(?:x|y(z|\d+))$")


def repeat(work):
    while True:
        work()


for each in (lambda: step_all(), use_library):
    threading.Thread(target=repeat, args=(each,)).start()
print("ready", flush=True)
repeat(lambda: (step_all(), use_library()))
