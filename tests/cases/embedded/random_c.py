"""random_c.py SEED: prints a random C function `long f(long seed)`, in the embedded subset."""

import random
import sys

TYPES = ["signed char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long",
         "unsigned long", "_Bool"]
NUMBERS = ["0", "1", "7", "-3", "255", "0x80000000", "2147483647", "4000000000", "1U", "-1L",
           "0xffffffffffffff00UL", "'a'", "sizeof(struct parts)"]
PLACES = ["a", "b", "c", "d", "own.wide", "own.bits", "own.few", "to->row[1]", "own.row[c & 3]",
          "*(row + 2)", "((unsigned char *)&own.wide)[3]"]
draw = random.Random(int(sys.argv[1]))


def expression(depth=0):
    if depth > 2 or draw.random() < 0.2:
        return draw.choice(NUMBERS + PLACES * 2)
    one, other = expression(depth + 1), expression(depth + 1)
    return "(" + draw.choice([
        f"{one} {draw.choice('+-*&|^')} {other}", f"{one} {draw.choice('+-*&|^')} {other}",
        f"{one} {draw.choice(['<', '>=', '==', '!=', '&&', '||'])} {other}",
        f"{one} {draw.choice('/%')} (({other} & 63) + 2)",
        f"{one} {draw.choice(['<<', '>>'])} ({other} & 15)",
        f"({draw.choice(TYPES)}){one}", f"{draw.choice('-~!')} {one}",
        f"{one} ? {other} : {expression(depth + 1)}", f"mix({one}, {other})",
    ]) + ")"


def statement(depth, in_loop=False):
    def body(loop=in_loop):
        return "{ " + " ".join(statement(depth + 1, loop) for _ in range(2)) + " }"

    place, turn = draw.choice(PLACES), f"turn{depth}"
    kinds = [lambda: f"{place} {draw.choice(['=', '+=', '-=', '^=', '*='])} {expression()};"] * 4
    kinds += [lambda: f"sum += {place}{draw.choice(['++', '--'])};".replace("*(row + 2)", "row[2]"),
              lambda: f"sum = sum * 31 + {expression()};"]
    if in_loop:
        kinds.append(lambda: f"if ({expression(2)}) {draw.choice(['break', 'continue'])};")
    if depth < 2:
        kinds += [
            lambda: f"if ({expression(1)}) {body()} else {body()}",
            lambda: f"for (int {turn} = 0; {turn} < 3; {turn}++) {body(True)}",
            lambda: f"{{ int {turn} = 2; do {body(True)} while (--{turn}); }}",
            lambda: f"switch ({expression(1)} & 3) {{ case 0: {body()} default: {body()} break; "
                    f"case 2: {body()} }}",
        ]
    return draw.choice(kinds)()


def kind():
    return draw.choice(TYPES[:-1])


print(f"""struct parts {{ {kind()} first; long wide; int bits:5; unsigned few:3; short row[4]; }};
static {kind()} mix({kind()} one, {kind()} other) {{ return one * 3 - other; }}
static long f(long seed) {{
    {kind()} a = seed; {kind()} b = seed >> 3; {kind()} c = -seed; {draw.choice(TYPES)} d = 1;
    struct parts own = {{ 1, seed, .row = {{ 4, 5 }} }}, *to = &own;
    {kind()} row[] = {{ 1, 2, 3 }};
    unsigned long sum = 0;""")
for _ in range(10):
    print("   ", statement(0))
print(f"    return sum + {' + '.join(f'(long)({place})' for place in PLACES)};\n}}")
