"""work.py SIZE: a workload for the oracle, which does the same on every run."""

import sys


class Shape:
    def __init__(self, sides):
        self.sides = sides

    def __lt__(self, other):
        return self.sides < other.sides


def counted(limit):
    try:
        yield from range(limit)
    finally:
        print("counted", limit)


def checked(number):
    if number % 7 == 0:
        raise ValueError(number)
    return number**20 % 1009


results = {}
for number in counted(int(sys.argv[1])):
    try:
        results[f"key {number:04}"] = [Shape(checked(number + side)) for side in range(3)]
    except ValueError as error:
        results[str(error)] = []
print(sum(min(shapes).sides for shapes in results.values() if shapes), sorted(results)[:3])
print(" ".join(results).upper().encode().count(b"Y"), {1.5, 2} | set(map(len, results)))
