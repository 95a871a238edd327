/*
 * The only code that is copied into a traced process rather than generated for it. A call is
 *
 *		mov	%rcx, %gs:THREAD_RCX
 *		lea	1f(%rip), %rcx
 *		jmp	helper_start
 *		.quad	where the program would go on natively
 *		.byte	CALL_*
 *	1:
 *
 * It changes no register and no flag, and uses no stack. The recorder may take a thread out of it
 * at any instruction, as if it had returned: see backend_leave().
 */
#include <asm/unistd.h>

#include "path/translate/x86_64/saved.h"

#define FUTEX_WAIT 0
#define FUTEX_WAKE 1
#define FUTEX_OWNER_DIED 0x40000000
#define PROT_EXEC 4
#define MAP_FIXED 0x10
#define O_ACCMODE 3
#define O_NO_REWRITE 0x480 /* O_EXCL and O_APPEND */
#define ARCH_SET_GS 0x1001
#define RED_ZONE 128

#define PLACE(name) .globl name; .hidden name; name:

.macro restore_flags
	mov	%gs:THREAD_FLAGS, %eax
	add	$0x7f, %al
	sahf
.endm

/* The count is in %edx and %eax, and any flag in %edi. */
.macro log_count
	and	$COUNT_MASK >> 32, %edx
	or	$LOG_TIME, %edx
	or	%edi, %edx
	mov	%edx, %gs:THREAD_LOG(%rsi)
	mov	%eax, %gs:THREAD_LOG + 4(%rsi)
	add	$8, %esi
.endm

	.section .rodata
PLACE(helper_start)
	mov	%rcx, %gs:THREAD_LINK
PLACE(helper_linked)
	mov	%rax, %gs:THREAD_HELPER
	mov	%rdx, %gs:THREAD_HELPER + 8
	mov	%rsi, %gs:THREAD_HELPER + 16
	mov	%rdi, %gs:THREAD_HELPER + 24
	mov	%r10, %gs:THREAD_HELPER + 32
	mov	%r11, %gs:THREAD_HELPER + 40
PLACE(helper_saved)
	lahf
	seto	%al
	mov	%eax, %gs:THREAD_FLAGS
PLACE(helper_flags_saved)
	movzbl	-1(%rcx), %edx
	cmp	$CALL_LOOK_UP, %edx
	je	1f
	mov	-9(%rcx), %rax
	mov	%rax, %gs:THREAD_TARGET
1:	mov	%gs:THREAD_HEADER, %r11
	testl	$FUTEX_OWNER_DIED, HEADER_RECORDER(%r11)
	jnz	.Lgo_native
	cmpl	$0, %gs:THREAD_MUST_ASK
	jne	.Lask
	cmp	$CALL_SYSCALL, %edx
	jb	.Lmake_room
	ja	.Lask

	mov	%gs:THREAD_HELPER, %eax
	cmp	$SYSCALL_LIMIT, %eax
	jae	.Lask
	cmp	$__NR_openat, %eax
	jne	1f
	testl	$O_ACCMODE, %gs:THREAD_HELPER + 8
	jz	1f
	testl	$O_NO_REWRITE, %gs:THREAD_HELPER + 8
	jz	.Lask				/* code might be rewritten through it */
1:	cmp	$__NR_mmap, %eax
	jne	1f
	testl	$PROT_EXEC, %gs:THREAD_HELPER + 8
	jnz	.Lask
	test	$MAP_FIXED, %r10d		/* without either, the call adds and removes no code */
	jz	.Lmake_room
1:	cmpb	$0, HEADER_SYSCALLS(%r11, %rax)
	jne	.Lask

	/* A time stamp must not end a segment: links look for that end, and would miss it. */
.Lmake_room:
	mov	%gs:THREAD_HEAD, %esi
	cmp	$LOG_SEGMENT - 16, %si
	jb	2f
1:	movl	$0, %gs:THREAD_LOG(%rsi)
	add	$4, %esi
	test	%si, %si
	jnz	1b
2:	test	%si, %si
	jnz	.Llog_time
	and	$LOG_BYTES - 1, %esi
	mov	%esi, %gs:THREAD_HEAD
	sub	%gs:THREAD_TAIL, %esi
	and	$LOG_BYTES - 1, %esi
	cmp	$LOG_BYTES / 2, %esi
	jb	.Llog_time
	movl	$1, %gs:THREAD_WANTS_ROOM
	cmp	$LOG_BYTES - LOG_SEGMENT, %esi
	jb	.Lring
	jmp	.Lpost

.Lask:
	movl	$0, %gs:THREAD_WANTS_ROOM
.Lpost:
	movl	$REQUEST_POSTED, %gs:THREAD_REQUEST
.Lring:
	cmpq	$0, %gs:THREAD_ASKED
	jne	1f
	rdtsc
	shl	$32, %rdx
	or	%rdx, %rax
	mov	%rax, %gs:THREAD_ASKED
1:
	/* Sleeping here preempts a restartable sequence, though the kernel does not count it. */
	mov	%gs:THREAD_RSEQ_CLEAR, %rax
	movq	$0, (%rax)
	mov	%gs:THREAD_HEADER, %r11		/* an earlier round's system call has changed it */
	mov	HEADER_SPINS(%r11), %r10d
	lock incl HEADER_BELL(%r11)
	xor	%edx, %edx
	xchg	%edx, HEADER_ASLEEP(%r11)
	test	%edx, %edx
	jz	.Lspin
	lea	HEADER_BELL(%r11), %rdi
	mov	$FUTEX_WAKE, %esi
	mov	$__NR_futex, %eax
	syscall
.Lspin:
	cmpl	$REQUEST_NONE, %gs:THREAD_REQUEST
	je	.Lanswered
	pause
	dec	%r10d
	jns	.Lspin
.Lsleep:
	mov	$REQUEST_POSTED, %eax
	mov	$REQUEST_SLEEPING, %edx
	lock cmpxchg %edx, %gs:THREAD_REQUEST
	cmp	$REQUEST_NONE, %eax
	je	.Lanswered
	mov	%gs:THREAD_SELF, %rdi
	add	$THREAD_REQUEST, %rdi
	mov	$FUTEX_WAIT, %esi
	lea	.Ltimeout(%rip), %r10
	mov	$__NR_futex, %eax
	syscall
	mov	%gs:THREAD_HEADER, %r11
	testl	$FUTEX_OWNER_DIED, HEADER_RECORDER(%r11)
	jz	.Lsleep

	/* Once %gs is the program's own, only the stack can hold its registers. */
.Lgo_native:
	lea	-RED_ZONE(%rsp), %rsp
	pushq	%gs:THREAD_TARGET
	pushq	%gs:THREAD_RCX
	.irp	offset, 0, 8, 16, 24, 32, 40
	pushq	%gs:THREAD_HELPER + \offset
	.endr
	restore_flags
	mov	$ARCH_SET_GS, %edi
	mov	%gs:THREAD_GS_BASE, %rsi
	mov	$__NR_arch_prctl, %eax
	syscall
	.irp	register, r11, r10, rdi, rsi, rdx, rax, rcx
	pop	%\register
	.endr
	ret	$RED_ZONE

.Lanswered:
	cmpl	$0, %gs:THREAD_WANTS_ROOM
	je	.Lmake_room
.Llog_time:
	mov	%gs:THREAD_HEAD, %esi
	xor	%edi, %edi
	cmpq	$0, %gs:THREAD_ASKED
	je	1f
	mov	%gs:THREAD_ASKED, %eax
	mov	%gs:THREAD_ASKED + 4, %edx
	log_count
	mov	$LOG_WAITED, %edi
1:	rdtsc
	log_count
	mov	%esi, %gs:THREAD_HEAD
	movq	$0, %gs:THREAD_ASKED
	restore_flags
	mov	%gs:THREAD_HELPER, %rax
	mov	%gs:THREAD_HELPER + 8, %rdx
	mov	%gs:THREAD_HELPER + 16, %rsi
	mov	%gs:THREAD_HELPER + 24, %rdi
	mov	%gs:THREAD_HELPER + 32, %r10
	mov	%gs:THREAD_HELPER + 40, %r11
	mov	%gs:THREAD_RCX, %rcx
	jmp	*%gs:THREAD_LINK

.Ltimeout:
	.quad	0, 100 * 1000 * 1000
PLACE(helper_end)

	.section .note.GNU-stack, "", @progbits
