/*
 * With no C library, so that it is quick to single-step: calls mark() four times in a loop, then
 * once each in a signal handler, a thread and a program that a child executes. It exits with 5.
 */
// build path-bare: -static -nostdlib -fno-stack-protector -fno-pie -no-pie
#include <asm/unistd.h>
#include <linux/sched.h>

#define KEPT __attribute__((noinline, used))
#define TEXT(number) #number
#define NUMBER(number) TEXT(number)

enum {
	USER_SIGNAL = 10,
	CHILD_SIGNAL = 17,
	HAS_RESTORER = 0x04000000,
};

long system_call(long a, long b, long c, long d, long number);
long make_thread(long flags, void *stack);
void return_from_signal(void);

/* clang-format off */
#ifdef __x86_64__
__asm__(".globl _start; _start: mov %rsp, %rdi; call begin\n"
	"system_call: mov %rcx, %r10; mov %r8, %rax; syscall; ret\n"
	"make_thread: mov $" NUMBER(__NR_clone) ", %eax; syscall; test %eax, %eax; jz thread; ret\n"
	"return_from_signal: mov $" NUMBER(__NR_rt_sigreturn) ", %eax; syscall");
#else
__asm__(".globl _start; _start: mov x0, sp; bl begin\n"
	"system_call: mov x8, x4; svc 0; ret\n"
	"make_thread: mov x8, " NUMBER(__NR_clone) "; svc 0; cbz x0, thread; ret\n"
	"return_from_signal: mov x8, " NUMBER(__NR_rt_sigreturn) "; svc 0");
#endif
/* clang-format on */

static volatile int marks;

/* On aarch64 this is a loop around exclusive accesses, which cannot be stepped one by one. */
KEPT void mark(void)
{
#ifdef __aarch64__
	__asm__ volatile("1: ldxr w1, %0; add w1, w1, 1; stxr w2, w1, %0; cbnz w2, 1b"
			 : "+Q"(marks)
			 :
			 : "x1", "x2");
#else
	marks++;
#endif
}

KEPT void on_signal(void)
{
	mark();
	__asm__ volatile("");
}

KEPT void thread(void)
{
	mark();
	system_call(0, 0, 0, 0, __NR_exit);
}

KEPT void begin(long *arguments)
{
	static _Alignas(16) char stack[4096];
	long action[4] = { (long)on_signal, HAS_RESTORER, (long)return_from_signal, 0 };
	long command[3] = { arguments[1], arguments[1], 0 };
	long pid = system_call(0, 0, 0, 0, __NR_getpid), thread_id;

	if (arguments[0] > 1) {
		mark();
		system_call(5, 0, 0, 0, __NR_exit_group);
	}
	while (marks < 4)
		mark();
	system_call(USER_SIGNAL, (long)action, 0, 8, __NR_rt_sigaction);
	system_call(pid, USER_SIGNAL, 0, 0, __NR_kill);

	thread_id =
		make_thread(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, stack + sizeof(stack) - 16);
	if (!system_call(CHILD_SIGNAL, 0, 0, 0, __NR_clone))
		system_call(command[0], (long)command, 0, 0, __NR_execve);
	system_call(-1, 0, 0, 0, __NR_wait4);
	while (!system_call(pid, thread_id, 0, 0, __NR_tgkill))
		system_call(0, 0, 0, 0, __NR_sched_yield);
	system_call(5, 0, 0, 0, __NR_exit_group);
}
