// Functions whose symbols lack a size or a type, and a table among them. It exits with 0 if the
// table is intact.
// build sizeless: -g0
#ifdef __x86_64__
#define ADD(n) lea n(%rdi), %rax
#define CALL(name, n) mov $n, %edi; call name
#define ENTER push %rbx
#define COUNT_DOWN(label) dec %rdi; jg label
#define LEAVE movzbl table(%rip), %eax; sub $0x90, %eax; pop %rbx; ret
#else
#define ADD(n) add x0, x0, n
#define CALL(name, n) mov x0, n; bl name
#define ENTER stp x29, x30, [sp, -16]!
#define COUNT_DOWN(label) subs x1, x1, x1; b.gt label
#define LEAVE ldr w0, table; and w0, w0, 0xff; sub w0, w0, 0x90; ldp x29, x30, [sp], 16; ret
#endif

	.text
	.globl sum_typed, sum_bare, sum_framed, main
	.type sum_typed, %function
sum_typed:
	ADD(1)
sum_loop:
	COUNT_DOWN(sum_loop)
	ret

sum_bare:
	ADD(2)
	ret

	.p2align 4
sum_local:
	ADD(3)
	ret

sum_framed:
	.cfi_startproc
	ADD(4)
	ret
	.cfi_endproc

	.p2align 2
sum_table:
table:
	.byte 0x90, 0xc3, 0x01, 0x02, 0xff, 0xff, 0xff, 0xff

main:
	ENTER
	CALL(sum_typed, 10)
	CALL(sum_bare, 20)
	CALL(sum_local, 30)
	CALL(sum_framed, 40)
	LEAVE

	.section .note.GNU-stack, "", %progbits
