/*
 * A random aarch64 program that is awkward to translate, which the assembler draws from SEED.
 *
 * It has no C library and takes the same path each time. It writes a digest of its registers, flags
 * and memory. Given an argument it goes round ROUNDS times, and given two it does so under a fast
 * timer, whose handler ends it with status 3 if it is ever interrupted outside its own code. Given
 * three, it calls a place that is no landing pad.
 */
// build path-random-1 on aarch64: -DSEED=1 -DROUNDS=400 -nostdlib -static
// build path-random-2 on aarch64: -DSEED=2 -DROUNDS=100 -nostdlib -static-pie
// build path-random-3 on aarch64: -DSEED=3 -DROUNDS=20 -nostdlib -static -Wl,-N,--no-warn-rwx-segments
#define FUNCTIONS 5
#define MOD(a, b) ((a)-(a)/(b)*(b)) /* in these macros, the percent sign has another use */

	.arch	armv8.5-a+sve
	.altmacro
	.set	state, SEED

/* Sets a symbol to a number below a limit. */
.macro draw symbol, limit
	.set	state, (state * 1103515245 + 12345) & 2147483647
	.set	\symbol, MOD(state/256,\limit)
.endm

/* Those that the translator borrows come up most. x28 points at the data. */
.macro draw_register symbol
	draw	\symbol, 44
	.if	\symbol >= 28
	.set	\symbol, 15 + MOD(\symbol,4)
	.endif
.endm

.macro address to, label
	adrp	\to, \label
	add	\to, \to, :lo12:\label
.endm

.macro sys number
	mov	x8, #\number
	svc	#0
.endm

.macro function name
	.type	\name, STT_FUNC
\name:
.endm

.macro body depth, within
	statement \depth, \within
	statement \depth, \within
.endm

.macro call_function kind, callee, one, two
	.if	\kind == 0
	bl	f\callee
	.elseif	\kind == 1
	adr	x\one, f\callee
	blr	x\one
	.elseif	\kind == 2
	adr	x30, f\callee
	blr	x30
	.elseif	\kind == 3
	adr	x29, f\callee
	pacia	x29, x\two
	blraa	x29, x\two
	.else
	adr	x29, f\callee
	pacizb	x29
	blrabz	x29
	.endif
.endm

.macro emit kind, one, two, three, number, depth, within
	LOCAL	first, second, third, end
	.if	\kind == 0
	adcs	x\one, x\two, x\three
	.elseif	\kind == 1
	madd	x\one, x\two, x\three, x\one
	eor	x\two, x\two, x\one, ror #7
	.elseif	\kind == 2
	ccmp	x\one, #18, #MOD(\number,16), ne
	csinc	x\two, x\two, x\three, hi
	.elseif	\kind == 3
	stp	x\one, x\two, [x28, #MOD(\number,8) * 8]
	ldr	x\three, [x28, #MOD(\number,7) * 8]
	.elseif	\kind == 4
	ldr	x\one, first
	ldr	q9, first
	b	end
first:	.quad	\number * 0x9e3779b97f4b, 5
end:	fmov	x\two, d9
	.elseif	\kind == 5
	adrp	x\one, data
	adr	x\two, first
first:	eor	x\three, x\three, x\one
	.elseif	\kind == 6
	bl	atomic
	.elseif	\kind == 7
	b.al	first
	nop
first:	cbz	x\one, second
second:	b	third
third:
	.elseif	\kind == 8
	.rept	60
	add	x\one, x\one, x\two
	.endr
	.elseif	\kind == 9
	/* This enters the kernel, so only one round in 256 does it. */
	ldrb	w0, [x28, #left - data]
	cmp	w0, #1
	b.ne	end
	mov	x0, #-1
	sys	57
	adr	x0, first
first:	udf	#0
end:
	.elseif	\kind == 10
	.if	MOD(\number,3) == 0
	tbz	x\one, #MOD(\number,64), first
	.elseif	MOD(\number,3) == 1
	and	x\one, x\two, #1
	cbnz	x\one, first
	.else
	cmp	x\one, x\two
	b.lt	first
	.endif
	body	%(\depth + 1), \within
	b	end
first:	body	%(\depth + 1), \within
end:
	.elseif	\kind == 11
	mov	x0, #2 + MOD(\number,3)
	str	x0, [sp, #-16]!
first:	body	%(\depth + 1), \within
	ldr	x0, [sp]
	subs	x0, x0, #1
	str	x0, [sp]
	b.ne	first
	add	sp, sp, #16
	.elseif	\kind == 12
	and	x\two, x\three, #1
	adr	x\one, first
	add	x\one, x\one, x\two, lsl #3
	br	x\one
first:	bti	j
	b	second
	bti	j
	body	%(\depth + 1), \within
second:
	.elseif	\within + 1 < FUNCTIONS
	call_function %(MOD(\number,5)), %(\within + 1 + MOD(\number,FUNCTIONS-1-\within)), \one, \two
	.endif
.endm

.macro statement depth, within
	draw_register ra
	draw_register rb
	draw_register rc
	draw	number, 4000
	.if	ra == rb
	.set	rb, MOD(rb+1,28)
	.endif
	.if	\depth == 0
	draw	kind, 15
	.elseif	\depth == 1
	draw	kind, 13
	.else
	draw	kind, 9
	.endif
	emit	%kind, %ra, %rb, %rc, %number, \depth, \within
.endm

.macro define within
function f\within
	paciasp
	stp	x29, x30, [sp, #-16]!
	.rept	14
	statement 0, \within
	.endr
	emit	13, 17, 18, 0, %(20 * SEED + \within * 4), 0, \within
	ldp	x29, x30, [sp], #16
	.if	MOD(\within,2)
	retaa
	.else
	autiasp
	ret
	.endif
	.size	f\within, . - f\within
.endm

.macro handle signal, handler, restorer
	address	x1, action
	adr	x0, \handler
	str	x0, [x1]
	adr	x0, \restorer
	str	x0, [x1, #16]
	mov	x0, #\signal
	mov	x2, #0
	mov	x3, #8
	sys	134
.endm

.macro set_timer
	mov	x0, #0
	address	x1, timer
	mov	x2, #0
	sys	103
.endm

	.data
	.balign	4096
data:	.fill	128, 1, 0x5a
digest:	.fill	32, 8, 0
left:	.quad	0
rounds:	.quad	1, 1, ROUNDS, ROUNDS, 1
periods: .quad	0, 0, 0, 2000, 0
alarms:	.quad	300
action:	.quad	0, 0x14000004, 0, 0
timer:	.quad	0, 0, 0, 0

	.text
	.globl	_start
function _start
	bti	c
	address	x28, data
	ldr	x27, [sp]
	add	x0, x28, x27, lsl #3
	ldr	x1, [x0, #rounds - data]
	str	x1, [x28, #left - data]
	ldr	x1, [x0, #periods - data]
	str	x1, [x28, #timer - data + 24]
	cmp	x27, #4
	b.ne	1f
	adr	x0, astray
	blr	x0
1:	handle	4, on_fault, return
	handle	14, on_timer, timer_return
	set_timer
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27
	ldr	x\n, =(\n + SEED) * 0x2545f4914f6cdd1
	.endr
	mrs	x29, id_aa64pfr0_el1
round:
	bl	f0
	mrs	x0, nzcv
	eor	x19, x19, x0
	ldr	x0, [x28, #left - data]
	subs	x0, x0, #1
	str	x0, [x28, #left - data]
	b.ne	round
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27
	str	x\n, [x28, #digest - data + 8 * \n]
	.endr
	tbz	x29, #32, 1f
	/* Where there is SVE, its registers must outlast the translator's system calls. */
	index	z20.d, #3, #5
	ptrue	p3.d
	.rept	3
	bl	far
	.endr
	uaddv	d0, p3, z20.d
	str	d0, [x28, #digest - data + 8 * 28]
1:	mov	x0, #1
	mov	x1, x28
	mov	x2, #left - data
	sys	64
	mov	x0, #0
	sys	93
astray:
	mov	x0, #3
	sys	93
	.ltorg
	.size	_start, . - _start

/* The fault's address is in x0. */
function on_fault
	bti	c
	ldr	x0, [x2, #440]
	ldr	x1, [x2, #184]
	cmp	x0, x1
	b.ne	astray
	add	x0, x0, #4
	str	x0, [x2, #440]
	ret
return:
	sys	139
	.size	on_fault, . - on_fault

function on_timer
	bti	c
	ldr	x0, [x2, #440]
	adr	x1, _start
	cmp	x0, x1
	b.lo	astray
	adr	x1, end
	cmp	x0, x1
	b.hs	astray
	address	x1, alarms
	ldr	x0, [x1]
	subs	x0, x0, #1
	str	x0, [x1]
	b.eq	1f
	set_timer
1:	ret
timer_return:
	sys	139
	.size	on_timer, . - on_timer

	define	0
	define	1
	define	2
	define	3
	define	4


/* An exclusive pair, with a branch taken between the two. Any interrupt makes it go round again. */
function atomic
1:	ldaxr	x0, [x28]
	add	x0, x0, #1
	tbz	x28, #0, 2f
	nop
2:	stlxr	w1, x0, [x28]
	cbnz	w1, 1b
	ret
	.size	atomic, . - atomic

function far
	ldr	x0, [x28, #left - data]
	cbz	x0, 1f
	nop
1:	ret
	.size	far, . - far
end:

	/* The kernel guards the code of a program that has this note. */
	.section .note.gnu.property, "a", @note
	.balign	8
	.long	4, 16, 5
	.asciz	"GNU"
	.long	0xc0000000, 4, 1, 0

	.section .note.GNU-stack, "", @progbits
