"""odd_program.py SEED: prints a program, in C and C++ alike, whose functions begin and end oddly.

Function number N calls any other with less fuel, so there is mutual recursion, in tail position and
out of it. Built as C it leaves calls by longjmp(), and as C++ by exceptions too.
"""

import random
import sys

FUNCTIONS = 40

START = """
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#define KEEP __attribute__((noinline))
typedef long function(long fuel, long x);
static volatile long sink, counter;
static function *volatile pointers[FUNCTIONS];
static function *table[FUNCTIONS];
static jmp_buf *escape;
static const char *volatile words[] = { "7", "-12", "300", "41" };
static ucontext_t home, away;
static int is_away;
static KEEP __attribute__((cold)) long rarely(long x) { return sink += x; }
static KEEP long spin(volatile long *left) { while (--*left > 0) {} return 1; }
static KEEP const char *skip(const char *text) { while (*text++ != 0) {} return text; }
static KEEP void hold(volatile long *count) { __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST); }
static KEEP __attribute__((target("avx"))) void move(char *to, const char *from)
{
    __asm__ volatile("vmovdqu (%1), %%xmm0; vmovdqu %%xmm0, (%0)" : : "r"(to), "r"(from)
             : "memory", "xmm0");
}
static KEEP int compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
static KEEP void on_signal(int number) { sink = number; srand(number); }
static KEEP void pass(ucontext_t *from, ucontext_t *to)
{
    is_away = !is_away;
    swapcontext(from, to);
}
"""

END = """
static void coroutine(void) { for (;;) pass(&away, &home); }
int main(void)
{
    static char room[65536];
    unsigned long sum = 0;

    FILL
    signal(SIGUSR1, on_signal);
    getcontext(&away);
    away.uc_stack.ss_sp = room;
    away.uc_stack.ss_size = sizeof(room);
    makecontext(&away, coroutine, 0);
    for (long i = 0; i < 6 * FUNCTIONS; i++)
        sum = sum * 31 + pointers[i % FUNCTIONS](7, i);
    printf("%lu %ld\\n", sum, counter);
}
"""

ENDINGS = [
    "return {f}(fuel - 1, x + {n});",
    "return {f}(fuel - 1, x + {n}) + {n};",
    "return {f}(fuel - 1, {g}(fuel - 2, x) & 1023);",
    "return pointers[(x + {n}) % FUNCTIONS](fuel - 1, x + 1);",
    "return table[(x + {n}) % FUNCTIONS](fuel - 1, x + 3);",
    "return atol(words[x & 3]);",
    "return x * {n};",
    "if (x & {n}) return {f}(fuel - 1, x + 1); return {g}(fuel - 1, x + 2);",
    "if (escape && x % 3 == 0) longjmp(*escape, 1); return {f}(fuel - 1, x + 1);",
    "switch (x % 7) {{ case 0: return x + 5; case 1: return {f}(fuel - 1, x); case 2: return sink;"
    " case 3: return x ^ {n}; case 4: return {g}(fuel - 1, x + 1); case 5: return x * x; }}"
    " return 9;",
    "static void *const steps[] = {{ &&add, &&halve, &&done }}; goto *steps[x % 3];"
    " add: x += {n}; fuel--; goto *steps[fuel > 0 ? x % 3 : 2];"
    " halve: x /= 2; fuel--; goto *steps[fuel > 0 ? x % 3 : 2]; done: return x;",
    "\n#ifdef __cplusplus\n if (x % 4 == 0 && catching) throw x;\n#endif\n"
    " return {f}(fuel - 1, x + 1);",
]

MIDDLES = [
    "",
    "",
    "",
    "if (x % 11 == 0) rarely(x);",
    "{{ static volatile long left; left = x % 5; spin(&left); }}",
    "x += skip(words[x & 3]) != 0;",
    "hold(&counter);",
    "{{ static char bytes[32]; move(bytes, bytes + 16); }}",
    "{{ const char *some[] = {{ words[2], words[x & 3], words[0] }};"
    " qsort(some, 3, sizeof(*some), compare); x += *some[0]; }}",
    "if (x % 5 == 0) raise(SIGUSR1);",
    "if (x % 3 == 0) pass(&home, &away);",
    "x += guard(pointers[(x + {n}) % FUNCTIONS], fuel - 1, x) & 255;",
    "x += attempt(pointers[(x + {n}) % FUNCTIONS], fuel - 1, x) & 255;",
]

# The place after each call is also where the other way out of it leads.
CATCHERS = """
static int catching;
static KEEP long guard(function *called, long fuel, long x)
{
    jmp_buf here, *outer = escape;
    int was_catching = catching;

    escape = &here;
    catching = 0;
    if (!setjmp(here))
        called(fuel, x);
    escape = outer;
    catching = was_catching;
    return 1;
}
static KEEP long attempt(function *called, long fuel, long x)
{
    jmp_buf *outer = escape;

    escape = 0;
    catching++;
#ifdef __cplusplus
    try { called(fuel, x); } catch (long) {}
#else
    called(fuel, x);
#endif
    catching--;
    escape = outer;
    return 2;
}
"""


def main(seed: int) -> None:
    chance = random.Random(seed)
    names = [f"f{number}" for number in range(FUNCTIONS)]

    def fill(template: str) -> str:
        first, second = chance.choices(names, k=2)
        return template.format(f=first, g=second, n=chance.randrange(1, 30))

    print(f"#define FUNCTIONS {FUNCTIONS}{START}{CATCHERS}")
    for name in names:
        print(f"{chance.choice(['static ', ''])}KEEP long {name}(long fuel, long x);")
    for name in names:
        print(f"long {name}(long fuel, long x)\n{{")
        print(f"\tif (fuel <= 0)\n\t\treturn x + {chance.randrange(1000)};")
        print(f"\t{fill(chance.choice(MIDDLES))}\n\t{fill(chance.choice(ENDINGS))}\n}}")
    filled = (f"pointers[{at}] = table[{at}] = {name};" for at, name in enumerate(names))
    print(END.replace("FILL", "\n\t".join(filled)))


if __name__ == "__main__":
    main(int(sys.argv[1]))
