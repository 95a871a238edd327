/* What the agent cannot say in C. */

	/* spile fills in its own copy. Compiled C must not know these for zeros. */
	.section .rodata
	.balign 64
	.globl agent_constants, agent_runtime
	.hidden agent_constants, agent_runtime
agent_constants:
	.zero 8
agent_runtime:
	.zero 4096 - 8

	.text
	.globl agent_system_call, agent_call
	.hidden agent_system_call, agent_call
	.type agent_system_call, %function
	.type agent_call, %function

#ifdef __x86_64__

agent_system_call:
	mov 8(%rsp), %rax
	mov %rcx, %r10
	syscall
	ret

agent_call:
	jmp *%rdx

#else

	.arch_extension sve

	/* @verb is ldr or str. The registers lie at sp, in 35 times the length of a vector. */
	.macro transfer_vectors verb
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\verb z\n, [sp, #\n + 3, mul vl]
	.endr
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\verb p\n, [sp, #\n, mul vl]
	.endr
	.endm

agent_call:
	mov x10, x2
	b call_keeping_sve

agent_system_call:
	mov x8, x6
	adr x10, system_call

/*
 * Calls x10. A system call zeroes what SVE adds to the registers, which the program may be using.
 * The first word of the constants says whether the processor has it.
 */
call_keeping_sve:
	adrp x9, agent_constants
	ldr x9, [x9, :lo12:agent_constants]
	cbnz x9, 1f
	br x10
1:	str x30, [sp, #-16]!
	addvl sp, sp, #-32
	addvl sp, sp, #-3
	transfer_vectors str
	rdffr p0.b
	str p0, [sp, #16, mul vl]
	blr x10
	ldr p0, [sp, #16, mul vl]
	wrffr p0.b
	transfer_vectors ldr
	addvl sp, sp, #31
	addvl sp, sp, #4
	ldr x30, [sp], #16
	ret

system_call:
	svc #0
	ret

#endif

	.section .note.GNU-stack, "", %progbits
