/* Runs x86-64 code that it writes, and rewrites, in each of the usual ways. */
// build path-jit on x86_64:
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	SIZE = 4096,
	RW = PROT_READ | PROT_WRITE,
	RX = PROT_READ | PROT_EXEC,
};

static unsigned char *faulty;
static volatile int traps;

static unsigned char *map(void *at, int protection)
{
	return mmap(at, SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1,
		    0);
}

/* mov $number, %eax; ret */
static void write_constant(unsigned char *code, unsigned char number)
{
	memcpy(code, (unsigned char[]){ 0xb8, number, 0, 0, 0, 0xc3 }, 6);
}

static void run(unsigned char *code)
{
	printf(" %d", ((int (*)(void))code)());
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	registers[REG_RAX] =
		(info->si_addr == faulty + 2) + (registers[REG_RIP] == (greg_t)faulty + 2);
	registers[REG_RIP] += signal == SIGFPE ? 2 : 0;
}

static void on_trap(int signal)
{
	traps += signal == SIGTRAP;
}

int main(void)
{
	/* movb $7, 1(%rip), which changes the next instruction; mov $0, %eax; ret */
	static const unsigned char changes_itself[] = { 0xc6, 5, 1, 0, 0, 0,   7,
							0xb8, 0, 0, 0, 0, 0xc3 };
	/* xor %ecx, %ecx; div %ecx; ret */
	static const unsigned char divides[] = { 0x31, 0xc9, 0xf7, 0xf1, 0xc3 };
	int file = memfd_create("jit", 0);
	unsigned char *code = map(NULL, RW | RX), *writable;

	printf("writable");
	for (int i = 1; i <= 3; i++) {
		write_constant(code, i);
		run(code);
	}
	memcpy(code, changes_itself, sizeof(changes_itself));
	run(code);

	printf("\nprotected");
	for (int i = 4; i <= 6; i++) {
		mprotect(code, SIZE, RW);
		write_constant(code, i);
		mprotect(code, SIZE, RX);
		run(code);
	}

	printf("\nremapped");
	for (int i = 8; i <= 9; i++) {
		writable = map(NULL, RW);
		write_constant(writable, i);
		mprotect(writable, SIZE, RX);
		run(mremap(writable, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, code));
	}

	printf("\naliased");
	if (ftruncate(file, SIZE) < 0)
		return 1;
	writable = mmap(NULL, SIZE, RW, MAP_SHARED, file, 0);
	code = mmap(code, SIZE, RX, MAP_SHARED | MAP_FIXED, file, 0);
	for (int i = 10; i <= 12; i++) {
		write_constant(writable, i);
		run(code);
	}

	printf("\nfaults");
	sigaction(SIGFPE, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	faulty = memcpy(map(NULL, RW | RX), divides, sizeof(divides));
	run(faulty);

	signal(SIGTRAP, on_trap);
	__asm__ volatile("int3; lea -128(%%rsp), %%rsp; pushf; orw $0x100, (%%rsp); popf; nop; nop;"
			 "pushf; andw $~0x100, (%%rsp); popf; lea 128(%%rsp), %%rsp" ::
				 : "cc", "memory");
	printf("\ntraps %d\n", traps);
	return 0;
}
