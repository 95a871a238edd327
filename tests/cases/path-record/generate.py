"""generate.py SEED ROUNDS: prints a random x86-64 assembly program that is awkward to translate.

It has no C library and takes the same path each time. It writes a digest of its registers, flags
and memory. Given an argument it goes round ROUNDS times, and given two it does so under a
fast timer, whose handler ends it with status 3 if it is ever interrupted outside its own code.
The handler sets the timer again, a bounded number of times: on a busy machine signals can take
so long that nothing else runs.
"""

import random
import sys

REGISTERS = "rax rcx rdx rbx rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
FUNCTIONS = 6

FRAME = """
    .macro sys number, a=$0, b=$0, c=$0
    mov \\a, %rdi; mov \\b, %rsi; mov \\c, %rdx; mov $8, %r10d; mov $\\number, %eax
    syscall
    .endm
    .macro handle signal, handler, restorer
    lea \\handler(%rip), %rax; mov %rax, action(%rip)
    lea \\restorer(%rip), %rax; mov %rax, action+16(%rip)
    lea action(%rip), %rbx
    sys 13, $\\signal, %rbx
    .endm
    .macro function name
    .type \\name, @function
\\name:
    .endm

    .data
    .balign 64
data:   .fill 256, 1, 0x5a
rounds: .quad 1, 1, {rounds}, {rounds}
periods: .quad 0, 0, 0, 150
left:   .quad 0
alarms: .quad 5000
action: .quad 0, 0x14000004, 0, 0
timer:  .quad 0, 0, 0, 0

    .text
    .globl _start
function _start
    mov (%rsp), %rcx
    lea rounds(%rip), %rax; mov (%rax,%rcx,8), %rax; mov %rax, left(%rip)
    lea periods(%rip), %rax; mov (%rax,%rcx,8), %rax
    mov %rax, timer+24(%rip)
    handle 4, on_fault, return
    handle 11, on_fault, return
    handle 14, on_timer, timer_return
    lea data(%rip), %rbx
    sys 158, $0x1001, %rbx
    lea timer(%rip), %rbx
    sys 38, $0, %rbx
{seeds}
round:
    call f0
    pushf; andq $0x8d5, (%rsp); xor (%rsp), %rbx; lea 8(%rsp), %rsp
    decq left(%rip)
    jnz round
{digest}
    lea data(%rip), %rbx
    sys 1, $1, %rbx, $256
    sys 60
    .size _start, . - _start

# Each fault is an instruction of two bytes, whose address is in %rdi.
function on_fault
    mov 168(%rdx), %rax
    cmp 104(%rdx), %rax
    jne astray
    addq $2, 168(%rdx)
    ret
return:
    sys 15
astray:
    sys 60, $3
    .size on_fault, . - on_fault

function on_timer
    lea _start(%rip), %rax; cmp %rax, 168(%rdx); jb astray
    lea end(%rip), %rax; cmp %rax, 168(%rdx); jae astray
    decq alarms(%rip); jz 1f
    lea timer(%rip), %rbx
    sys 38, $0, %rbx
1:  ret
timer_return:
    sys 15
    .size on_timer, . - on_timer
{functions}
end:
    .section .note.GNU-stack, "", @progbits
"""


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = 0
        self.function = 0
        self.depth = 0

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def register(self):
        return "%" + self.random.choice(REGISTERS)

    def memory(self):
        return f"data+{self.random.randrange(8) * 16}(%rip)"

    def condition(self):
        return self.random.choice(CONDITIONS)

    def arithmetic(self):
        a, b, number = self.register(), self.register(), self.random.randrange(-2**31, 2**31)
        operation = self.random.choice(["add", "adc", "sbb", "xor", "cmp"])
        return self.random.choice([
            f"{operation} {a}, {b}", f"{operation} ${number}, {b}", f"rol $1, {a}",
            f"lea {number}({a},{b},2), {a}", f"cmov{self.condition()} {a}, {b}", f"xchg {a}, {b}",
            f"add {a}, {b}; set{self.condition()} %ch", "cmc",
        ])

    def relative(self):
        a, b, memory = self.register(), self.register(), self.memory()
        return self.random.choice([
            f"adc {memory}, {a}", f"xor {a}, {memory}", f"addl $0x12345, {memory}",
            f"lock xadd {a}, {memory}", f"lock cmpxchg16b {memory}", f"add %bh, {memory}",
            f"mulx {memory}, {a}, {b}", f"shlx {a}, {memory}, {b}", f"lea {memory}, {a}",
            f"lea {memory}, %esi", f"push {memory}; pop {self.memory()}",
            f"movq {a}, %xmm9; vpaddq {memory}, %xmm9, %xmm1; movq %xmm1, {b}",
            f".byte 0x41; add {memory}, %edi", f"shld $3, {a}, {memory}; cmp {a}, {b}",
        ])

    def body(self):
        self.depth += 1
        text = "\n".join(self.statement() for _ in range(self.random.randint(1, 4)))
        self.depth -= 1
        return text

    def choice(self):
        other, end = self.label(), self.label()
        jump = f"j{self.condition()}"
        return f"{jump} {other}\n{self.body()}\njmp {end}\n{other}: {self.body()}\n{end}:"

    def loop(self):
        top = self.label()
        return (f"push ${self.random.randint(2, 4)}\n{top}: {self.body()}\n"
                f"decq (%rsp); jnz {top}; lea 8(%rsp), %rsp")

    def counted(self):
        label, count = self.label(), self.random.randint(1, 5)
        loop = self.random.choice(["loop", "loope", "loopne", "addr32 loop"])
        jump = self.random.choice(["jrcxz", "jecxz"])
        return self.random.choice([
            f"mov ${count}, %ecx\n{label}: adc %rcx, %rbx; {loop} {label}",
            f"and $1, %ecx; {jump} {label}; {self.arithmetic()}\n{label}:",
        ])

    def table(self):
        table, end = self.label(), self.label()
        cases = [self.label() for _ in range(4)]
        index, base = self.random.sample(REGISTERS, 2)
        bodies = "\n".join(f"{case}: {self.body()}\njmp {end}" for case in cases)
        offsets = ", ".join(f"{case} - {table}" for case in cases)
        return (f"and $3, %{index}; lea {table}(%rip), %{base}\n"
                f"movslq (%{base},%{index},4), %{index}; add %{base}, %{index}\n"
                f"notrack jmp *%{index}\n{table}: .long {offsets}\n{bodies}\n{end}:")

    def call(self):
        if self.function == FUNCTIONS - 1:
            return self.arithmetic()
        name = f"f{self.random.randrange(self.function + 1, FUNCTIONS)}"
        register, memory = self.register(), self.memory()
        load = f"lea {name}(%rip), {register}"
        return self.random.choice([
            f"call {name}", f".byte 0xf2; call {name}", f".byte 0x66, 0x66, 0x48; call {name}",
            f"{load}; call *{register}", f"{load}; mov {register}, {memory}; call *{memory}",
            f"{load}; push {register}; call *(%rsp); lea 8(%rsp), %rsp",
            f"{load}; mov {register}, -8(%rsp); call *-8(%rsp)",
            f"{load}; mov {register}, data(%rip); lea data(%rip), %r12; call *%fs:(%r12)",
        ])

    def oddity(self):
        a, b, label, end = self.register(), self.register(), self.label(), self.label()
        return self.random.choice([
            f"j{self.condition()} {label}\n{label}:", f"jmp {label}\n{label}:",
            f"call {label}\n{label}: pop {a}", f"lea {label}(%rip), {a}; push {a}; ret\n{label}:",
            f"push {a}; call {label}; jmp {end}\n{label}: ret $8\n{end}:",
            f"j{self.condition()} {label}+1\n{label}: lock incq {self.memory()}",
            f"mov {a}, -128(%rsp); mov {a}, -8(%rsp); lea {label}(%rip), {b}; jmp *{b}\n"
            f"{label}: add -128(%rsp), {b}; adc -8(%rsp), {b}",
            f"lea data+90(%rip), %rsi; lea data+50(%rip), %rdi; mov $3, %ecx; std; jmp {label}\n"
            f"{label}: rep movsb; cld",
            "\n".join(self.arithmetic() for _ in range(60)),
            "pushf; andq $0x8d5, (%rsp); popf",
        ])

    def costly(self):
        """Each of these enters the kernel, so only one round in 256 does them."""
        skip, label = self.label(), self.label()
        action = self.random.choice([
            "mov $-1, %edi; mov $3, %eax; syscall; and $0x8d5, %r11d",
            f"lea {label}(%rip), %rdi\n{label}: ud2",
            f"xor %eax, %eax; lea {label}(%rip), %rdi\n{label}: mov (%rax), %eax",
            f"add %gs:8, {self.register()}",
        ])
        return f"cmpb $1, left(%rip); jne {skip}\n{action}\n{skip}:"

    def statement(self):
        kinds = [self.arithmetic] * 3 + [self.relative] * 3 + [self.counted, self.oddity] * 2
        if self.depth < 3:
            kinds += [self.choice, self.choice, self.loop, self.table, self.costly]
        if self.depth < 2:
            kinds += [self.call] * 2
        return self.random.choice(kinds)()

    def program(self):
        functions = ""
        for self.function in range(FUNCTIONS):
            name = f"f{self.function}"
            ending = self.random.choice(["ret", "rep ret", ".byte 0xf2; ret"])
            statements = "\n".join(self.statement() for _ in range(8))
            functions += (f"function {name}\n{statements}\n{self.call()}\n{ending}\n"
                          f".size {name}, . - {name}\n")
        seeds = (f"mov ${self.random.getrandbits(63)}, %{name}" for name in REGISTERS)
        digest = (f"mov %{name}, data+{128 + 8 * at}(%rip)" for at, name in enumerate(REGISTERS))
        return FRAME.format(rounds=sys.argv[2], seeds="\n".join(seeds), digest="\n".join(digest),
                            functions=functions)


print(Generator(int(sys.argv[1])).program())
