"""Writes script.stp, which calls each fp_ function on seeded values, and the `expected` output."""

import math
import random
import struct
import sys
from fractions import Fraction

rng = random.Random(1)
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, 3.0, 9.995, 99.5, 0.125, 5e-324, sys.float_info.min,
         2.0**63, -2.0**63, 2.0**53, sys.float_info.max, math.inf, -math.inf, math.nan]


def bits(x):
    return 0x7FF8 << 48 if math.isnan(x) else struct.unpack("q", struct.pack("d", x))[0]


def pick(near=1.0):
    kind = rng.randrange(6)
    if kind == 0:
        return rng.choice(EDGES)
    if kind == 1:
        return struct.unpack("d", rng.randbytes(8))[0]
    if kind == 2:
        return rng.randrange(-99, 99) * 2.0 ** rng.choice([-1074, -1030, -3, -1, 0, 1000])
    if kind == 3:
        return math.nextafter(near, rng.choice([0, math.inf])) * rng.choice([1, -1, 0.5, 2.0**-53])
    return rng.uniform(-1, 1) * 10.0 ** rng.randrange(-20, 20)


def or_nan(function, *arguments):
    try:
        return function(*arguments)
    except ValueError:
        return math.nan


def whole(x, mode):
    if not abs(x) < 2.0**63:
        return 2**63 - 1 if x > 0 else -2**63
    away = math.floor(abs(Fraction(x)) + Fraction(1, 2)) * (1 if x > 0 else -1)
    return [round(x), math.trunc(x), math.floor(x), math.ceil(x), away][mode]


with open("script.stp", "w") as script, open("expected", "w") as expected:
    print("""global rows[%s], texts[%s]
    probe end {
        foreach ([i+, a, b, n] in rows)
            printdln(" ", fp_add(a, b), fp_sub(a, b), fp_mul(a, b), fp_div(a, b), fp_rem(a, b),
                fp_sqrt(a), fp_lt(a, b), fp_le(a, b), fp_eq(a, b), fp_to_long(a, i %% 5, 0),
                long_to_fp(n), fp_lt(0, fp32_to_fp64(n)) ? fp32_to_fp64(n) : 0,
                fp_to_string(a, i %% 20), string_to_fp(texts[i]))
    }
    probe oneshot {""" % (sys.argv[1], sys.argv[1]), file=script)
    for i in range(int(sys.argv[1])):
        a = pick()
        b = pick(a)
        n = rng.randrange(-2**63, 2**63) >> rng.randrange(64)
        text = rng.choice([repr(a), "%.25e" % a, "%.3E" % a, "%.4f" % (n / 1e6), str(n)])
        text = text.lower() if not math.isfinite(a) else text
        single = struct.unpack("f", struct.pack("I", n & 0xFFFFFFFF))[0]
        quotient = a / b if b else a * math.copysign(math.inf, b)
        results = [a + b, a - b, a * b, quotient]
        results += [or_nan(math.remainder, a, b), or_nan(math.sqrt, a)]
        print(f'rows[{i}, {bits(a)}, {bits(b)}, {n}] = 1; texts[{i}] = "{text}"', file=script)
        print(*map(bits, results), int(a < b), int(a <= b), int(a == b), whole(a, i % 5),
              bits(float(n)), bits(single) if single > 0 else 0, "%.*f" % (i % 20, a),
              bits(float(text)), file=expected)
    print("}", file=script)
