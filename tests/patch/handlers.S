/*
 * The handlers of patch-driver. Their argument is an array of counters, whose first word is how many
 * rounds each should waste. They spoil every register that the C convention lets them.
 */
#include "patch/trampoline.h"

#define HANDLER(name) .balign 16; .globl handler_##name; handler_##name:

	.section .rodata
#ifdef __aarch64__
HANDLER(start)
HANDLER(count)
	mov	x3, #1
add:	add	x4, x2, x1, lsl #3
1:	ldxr	x5, [x4]
	add	x5, x5, x3
	stxr	w6, x5, [x4]
	cbnz	w6, 1b
	ldr	x3, [x2]
1:	subs	x3, x3, #1
	b.pl	1b
.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
	mov	x\n, #-\n
.endr
	ret
HANDLER(sum) /* of the first argument, and the low word of the first vector */
	ldr	x3, [x0]
	ldr	w4, [x0, #HIT_VECTORS]
	add	x3, x3, x4
	b	add
HANDLER(ask) /* for a site at the return address */
	ldr	x1, [x0, #30 * 8]
	ldr	x3, [x0, #HIT_ASK]
	br	x3
HANDLER(fault)
	mov	x0, #0
	str	x0, [x0]
#else
HANDLER(start)
HANDLER(count)
	mov	$1, %eax
add:	lock add %rax, (%rdx, %rsi, 8)
	mov	(%rdx), %rcx
1:	dec	%rcx
	jns	1b
.irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	mov	$-7, %\name
.endr
	ret
HANDLER(sum) /* of the first argument, and the low word of the first vector */
	mov	HIT_VECTORS(%rdi), %eax
	add	14 * 8(%rdi), %rax
	jmp	add
HANDLER(ask) /* for a site at the return address */
	mov	19 * 8(%rdi), %rsi
	mov	(%rsi), %rsi
	jmp	*HIT_ASK(%rdi)
HANDLER(fault)
	movl	$0, 0
#endif
HANDLER(empty)
	ret
HANDLER(end)

	.section .note.GNU-stack, "", %progbits
