/* The stub has saved x16 and x30. Nothing here changes the flags. */
#include "path/within/gate.h"

	.section .rodata
	.balign	8
PLACE(gate_start)
.Lpage:
	.quad	0
.Ltimeout:
	.quad	0, GATE_WAIT_NS
PLACE(gate_enter)
	stp	x0, x1, [sp, #-48]!
	stp	x2, x3, [sp, #16]
	stp	x8, x17, [sp, #32]
PLACE(gate_waiting)
	ldr	x16, .Lpage
	ldr	w0, [x16]
	tbnz	w0, #OWNER_DIED_BIT, .Lleave
	mov	x8, #__NR_gettid
	svc	#0
	mov	w2, w0
	and	x17, x0, #GATE_IDS - 1
	add	x17, x16, x17, lsl #2
	add	x17, x17, #PAGE_IDS
	mov	x8, #__NR_futex
.Lpost:
	str	w2, [x17]
	add	x0, x16, #PAGE_BELL
1:	ldxr	w1, [x0]
	add	w1, w1, #1
	stlxr	w3, w1, [x0]
	cbnz	w3, 1b
	mov	x1, #FUTEX_WAKE
	svc	#0
	mov	x0, x17
	mov	x1, #FUTEX_WAIT
	adr	x3, .Ltimeout
	svc	#0
	ldr	w0, [x17]
	add	w0, w0, w2
	cbz	w0, .Lleave
	ldr	w0, [x16]
	tbz	w0, #OWNER_DIED_BIT, .Lpost
PLACE(gate_leaving)
.Lleave:
	ldp	x8, x17, [sp, #32]
	ldp	x2, x3, [sp, #16]
	ldp	x0, x1, [sp], #48
	ret
	.balign	16
PLACE(gate_end)

	.section .note.GNU-stack, "", %progbits
