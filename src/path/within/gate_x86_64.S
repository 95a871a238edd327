#include "path/within/gate.h"

	.section .rodata
	.balign	8
PLACE(gate_start)
.Lpage:
	.quad	0
.Ltimeout:
	.quad	0, GATE_WAIT_NS
PLACE(gate_enter)
	pushfq
	.irp	register, rax, rcx, rdx, rsi, rdi, r8, r10, r11
	push	%\register
	.endr
PLACE(gate_waiting)
	mov	.Lpage(%rip), %r8
	btl	$OWNER_DIED_BIT, (%r8)
	jc	.Lleave
	mov	$__NR_gettid, %eax
	syscall
	mov	%eax, %edx
.Lpost:
	movzbl	%dl, %r10d
	mov	%edx, PAGE_IDS(%r8, %r10, 4)
	lock incl PAGE_BELL(%r8)
	lea	PAGE_BELL(%r8), %rdi
	mov	$FUTEX_WAKE, %esi
	mov	$__NR_futex, %eax
	syscall
	lea	PAGE_IDS(%r8, %r10, 4), %rdi
	mov	$FUTEX_WAIT, %esi
	lea	.Ltimeout(%rip), %r10
	mov	$__NR_futex, %eax
	syscall
	mov	(%rdi), %eax
	add	%edx, %eax
	jz	.Lleave
	btl	$OWNER_DIED_BIT, (%r8)
	jnc	.Lpost
PLACE(gate_leaving)
.Lleave:
	.irp	register, r11, r10, r8, rdi, rsi, rdx, rcx, rax
	pop	%\register
	.endr
	popfq
	ret
	.balign	16
PLACE(gate_end)

	.section .note.GNU-stack, "", @progbits
