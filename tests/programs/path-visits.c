/*
 * path-visits FILE [forever]: with no C library, visits the kernel in known ways. It writes to FILE
 * three times and fails to write to a read-only descriptor once, touches two fresh pages, and has a
 * child write once.
 */
// build path-visits: -static -nostdlib -fno-stack-protector -fno-pie -no-pie
#include <asm/unistd.h>
#include <linux/fcntl.h>

#define KEPT __attribute__((noinline, used))

enum {
	CHILD_SIGNAL = 17,
	FAR_APART = 1 << 16,
};

long system_call(long a, long b, long c, long d, long number);

#ifdef __x86_64__
__asm__(".globl _start; _start: mov %rsp, %rdi; call begin\n"
	"system_call: mov %rcx, %r10; mov %r8, %rax; syscall; ret");
#else
__asm__(".globl _start; _start: mov x0, sp; bl begin\n"
	"system_call: mov x8, x4; svc 0; ret");
#endif

static volatile char fresh[3 * FAR_APART];

KEPT void touch(long offset)
{
	fresh[offset] = 1;
}

KEPT void put(long fd)
{
	system_call(fd, (long)"x", 1, 0, __NR_write);
	__asm__ volatile("");
}

KEPT void begin(long *arguments)
{
	long out = system_call(AT_FDCWD, arguments[2], O_WRONLY, 0, __NR_openat);
	long pause[2] = { 0, 20 * 1000 * 1000 };

	while (arguments[0] > 2) {
		put(out);
		system_call((long)pause, 0, 0, 0, __NR_nanosleep);
	}
	for (int i = 0; i < 3; i++)
		put(out);
	put(system_call(AT_FDCWD, arguments[2], O_RDONLY, 0, __NR_openat));
	touch(FAR_APART);
	touch(2 * FAR_APART);
	if (system_call(CHILD_SIGNAL, 0, 0, 0, __NR_clone))
		system_call(-1, 0, 0, 0, __NR_wait4);
	else
		put(out);
	system_call(0, 0, 0, 0, __NR_exit_group);
}
