/*
 * stacks MODE: calls leaf() from under something that is hard to unwind.
 *
 * build stacks: -fomit-frame-pointer
 * build stacks-clang with clang: -fomit-frame-pointer
 * build stacks-static: -static -DNO_LOADER
 * build stacks-bare: -fno-asynchronous-unwind-tables -fno-unwind-tables -g0 -fno-omit-frame-pointer
 * build libstacks.so: -shared -fPIC -DLIBRARY=1
 * build libstacks-wide.so: -shared -fPIC -DLIBRARY=200
 */
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

static volatile int sink;

#ifdef LIBRARY

FRAME void in_library(void (*call)(void))
{
	volatile char room[LIBRARY] = { 1 };

	call();
	sink += room[0];
}

#else

FRAME void leaf(void)
{
	sink++;
}

static inline __attribute__((always_inline)) void folded_in(void)
{
	leaf(); /* the inlined call */
	sink++;
}

FRAME void inner(void)
{
	folded_in(); /* the call of it */
}

FRAME void outer(void)
{
	inner();
	sink++;
}

FRAME void other(void)
{
	inner();
	sink--;
}

FRAME int compare(const void *a, const void *b)
{
	outer();
	return *(const int *)a - *(const int *)b;
}

FRAME void on_signal(int number)
{
	outer();
	sink += number;
}

FRAME void with_alloca(int size)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *bytes = alloca(size);

	aligned[0] = bytes[0] = 1;
	outer();
	sink += bytes[0] + aligned[0];
}

FRAME void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf();
	sink++;
}

/* Each @path gives a different stack of 16 frames. */
FRAME void branch(int depth, int path)
{
	if (depth == 16) {
		leaf();
	} else if (path & 1) {
		branch(depth + 1, path / 2);
		sink++;
	} else {
		sink--;
		branch(depth + 1, path >> 1);
		sink = depth;
	}
	sink++;
}

FRAME void *in_thread(void *argument)
{
	outer();
	return argument;
}

/* Makes a frame record, calls its argument and returns. */
FRAME void through_jit(void)
{
#ifdef __x86_64__
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	static const unsigned code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "we");

	fprintf(map, "%lx %zx %s\n", (unsigned long)page, sizeof(code),
		getenv("JIT_NAME") ?: "compiled_late");
	fclose(map);
	puts(path);

	/* On aarch64, only this function's own frame record can lead from the callee's to its
	 * frame. */
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
	for (int i = atoi(getenv("JIT_CALLS") ?: "1"); i > 0; i--)
		((void (*)(void (*)(void)))page)(outer);
}

/* Spends its time in the vDSO, the PLT, the C library and the kernel. */
FRAME void spin(long milliseconds)
{
	clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
	struct timespec now;

	while (clock() < end)
		for (int i = 0; i < 20; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void nap(long milliseconds)
{
	usleep(milliseconds * 1000);
	sink++;
}

static ucontext_t main_context, parked_context;

FRAME void parked(void)
{
	swapcontext(&parked_context, &main_context);
	sink++;
}

FRAME void show_context(long pc, long sp, long fp)
{
	sink += pc && sp && fp;
}

static void park(void)
{
	static char stack[65536];
	const mcontext_t *saved = &parked_context.uc_mcontext;

	getcontext(&parked_context);
	parked_context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	makecontext(&parked_context, parked, 0);
	swapcontext(&main_context, &parked_context);
#ifdef __x86_64__
	show_context(saved->gregs[REG_RIP], saved->gregs[REG_RSP], saved->gregs[REG_RBP]);
#else
	/* The C library saves the address of a stub, which goes on to the one in x1. */
	show_context((long)saved->regs[1], (long)saved->sp, (long)saved->regs[29]);
#endif
}

static void load(const char *path)
{
#ifndef NO_LOADER
	((void (*)(void (*)(void)))dlsym(dlopen(path, RTLD_NOW), "in_library"))(outer);
#endif
	sink += *path;
}

/* Each library takes the place of the last, and stays long enough for a tracer to read it. */
static void swap(char **paths)
{
	for (; *paths; paths++) {
#ifndef NO_LOADER
		void *library = dlopen(*paths, RTLD_NOW);

		usleep(500 * 1000);
		((void (*)(void (*)(void)))dlsym(library, "in_library"))(outer);
		dlclose(library);
#endif
	}
}

static void take_signal(void)
{
	static char stack[65536];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

#define IS(mode) (strcmp(argv[1], mode) == 0)

int main(int argc, char **argv)
{
	int number = argc > 2 ? atoi(argv[2]) : 1, pair[] = { 2, 1 };
	pthread_t thread;

	for (int i = 0; IS("plain") && i < number; i++)
		(i % 3 == 2 ? other : outer)();
	if (IS("sort"))
		qsort(pair, 2, sizeof(*pair), compare);
	if (IS("signal"))
		take_signal();
	if (IS("alloca"))
		with_alloca(1000 * argc);
	if (IS("deep"))
		descend(number);
	for (int i = 1; IS("depths") && i <= number; i++)
		descend(i);
	for (int i = 0; IS("paths") && i < number; i++)
		branch(1, i);
	if (IS("thread") && !pthread_create(&thread, NULL, in_thread, NULL))
		pthread_join(thread, NULL);
	if (IS("load"))
		load(argv[2]);
	if (IS("swap"))
		swap(argv + 2);
	if (IS("jit"))
		through_jit();
	if (IS("spin"))
		spin(number);
	if (IS("nap"))
		nap(number);
	if (IS("context"))
		park();
	return 0;
}

#endif
