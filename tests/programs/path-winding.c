/* With no C library it takes one path: loops, a table, pointers, recursion, copying and a signal.
 */
// build path-winding on x86_64: -static -nostdlib -fno-stack-protector -fno-pie -no-pie
// build path-winding-pie on x86_64: -static-pie -nostdlib -fno-stack-protector -fno-jump-tables
#include <asm/unistd.h>

#define KEPT __attribute__((noipa, used))

enum {
	USER_SIGNAL = 10,
	HAS_RESTORER = 0x04000000,
};

static volatile long sink;
static char from[40], to[40];

static long system_call(long number, long a, long b, long c, long d)
{
	register long r10 __asm__("r10") = d;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
}

KEPT static long sum(long n)
{
	if (n)
		sink += sum(n - 1);
	return n;
}

KEPT static long scramble(long n)
{
	return (n * 1103515245 + 12345) % 1000003;
}

KEPT static long shift(long n)
{
	char *source = from, *target = to;
	long size = sizeof(to);

	__asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(size) : : "memory");
	return n + 77;
}

KEPT static void choose(long n)
{
	switch (n % 6) {
	case 0:
		sink += sum(n % 5);
		break;
	case 1:
		sink *= 3;
		break;
	case 2:
		sink ^= n;
		break;
	case 3:
		system_call(__NR_getuid, 0, 0, 0, 0);
		break;
	case 4:
		sink -= 9;
		break;
	default:
		sink = 0;
	}
}

KEPT static void on_signal(int number)
{
	sink += sum(number);
}

KEPT static void restore(void)
{
	system_call(__NR_rt_sigreturn, 0, 0, 0, 0);
}

__attribute__((force_align_arg_pointer)) void _start(void)
{
	long (*volatile ways[2])(long);
	volatile long action[4];

	ways[0] = shift;
	ways[1] = scramble;
	action[0] = (long)on_signal;
	action[1] = HAS_RESTORER;
	action[2] = (long)restore;
	action[3] = 0;
	system_call(__NR_rt_sigaction, USER_SIGNAL, (long)action, 0, 8);
	for (long round = 0, n = 1; round < 500; round++, n = ways[n % 8 != 0](n)) {
		choose(n);
		if (round == 250)
			system_call(__NR_kill, system_call(__NR_getpid, 0, 0, 0, 0), USER_SIGNAL, 0,
				    0);
	}
	system_call(__NR_exit, 0, 0, 0, 0);
}
