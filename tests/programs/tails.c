/* tails MODE: functions that leave by tail calls, in programs that a changed return address breaks.
 */
// build tails:
// build tails-clang with clang: -Os
// build tails-fixed: -fno-pie -no-pie -g0
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

enum {
	THREADS = 200,
	DEPTH = 300
};

static volatile long sink;
static ucontext_t home, tasks[2];
static jmp_buf escape;
static pthread_barrier_t everyone;

APART long odd(long number);

APART long even(long number)
{
	sink = number;
	return number ? odd(number - 1) : 1;
}

APART long odd(long number)
{
	sink = -number;
	return number ? even(number - 1) : 0;
}

APART long add_one(long number)
{
	sink = number;
	return number + 1;
}

static long (*volatile operation)(long) = add_one;

APART long dispatch(long number)
{
	return operation(number);
}

APART long descend(long depth)
{
	return depth ? dispatch(descend(depth - 1)) : 0;
}

APART int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

APART void *find_next(const char *name)
{
	return dlsym(RTLD_NEXT, name);
}

APART long suspend(long id)
{
	swapcontext(&tasks[id], &home);
	return id + 100;
}

static void run_task(int id)
{
	printf("task %ld\n", dispatch(id));
}

static void *resume(void *task)
{
	swapcontext(&home, task);
	return NULL;
}

/* Each task is suspended in the main thread, and goes on in another. */
static void run_coroutines(void)
{
	static char stacks[2][65536];
	pthread_t thread;

	operation = suspend;
	for (int i = 0; i < 2; i++) {
		getcontext(&tasks[i]);
		tasks[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
		tasks[i].uc_link = &home;
		makecontext(&tasks[i], (void (*)(void))run_task, 1, i);
		resume(&tasks[i]);
	}
	for (int i = 0; i < 2; i++)
		if (pthread_create(&thread, NULL, resume, &tasks[i]) || pthread_join(thread, NULL))
			abort();
}

APART long leave_if_odd(long number)
{
	if (number & 1)
		longjmp(escape, 1);
	return number;
}

/* A jump out of the call arrives just where its return would have. */
APART void guard(long (*function)(long), long number)
{
	if (!setjmp(escape))
		function(number);
	sink = 0;
}

static void run_jumps(void)
{
	long (*volatile functions[])(long) = { dispatch, add_one, dispatch, dispatch };

	operation = leave_if_odd;
	for (long i = 0; i < 4; i++)
		guard(functions[i], i < 3 ? 1 : 2);
}

static void *call_at_once(void *number)
{
	pthread_barrier_wait(&everyone);
	sink = dispatch((long)number);
	return NULL;
}

static void run_threads(void)
{
	pthread_t threads[THREADS];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256L * 1024);
	pthread_barrier_init(&everyone, NULL, THREADS);
	for (long i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], &small, call_at_once, (void *)i))
			abort();
	for (long i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Calls from code that is in no file, where no uprobe can go. */
static void run_generated(void)
{
#ifdef __x86_64__
	static const unsigned char code[] = { 0x50, 0xff, 0xd6, 0x59, 0xc3 }; /* call *%rsi */
#else
	static const unsigned code[] = { 0xa9bf7bfd, 0xd63f0020, 0xa8c17bfd,
					 0xd65f03c0 }; /* blr x1 */
#endif
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	for (long i = 0; i < 3; i++)
		sink = ((long (*)(long, long (*)(long)))page)(i, dispatch);
	sink = dispatch(7);
}

__attribute__((noinline)) long split(long number)
{
	sink = number;
	return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

/* Both the call of split() and this one return twice. */
__attribute__((noinline)) long run_fork(long number)
{
	long is_parent = split(number + 1) != 0;

	if (is_parent)
		wait(NULL);
	return is_parent;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	char words[][4] = { "two", "one" };

	if (!strcmp(mode, "chain"))
		sink = even(argc + 1);
	else if (!strcmp(mode, "deep"))
		sink = descend(DEPTH);
	else if (!strcmp(mode, "library"))
		qsort(words, argc, sizeof(words[0]), compare);
	else if (!strcmp(mode, "next"))
		puts(find_next("puts") ? "found" : "lost");
	else if (!strcmp(mode, "coroutines"))
		run_coroutines();
	else if (!strcmp(mode, "jumps"))
		run_jumps();
	else if (!strcmp(mode, "threads"))
		run_threads();
	else if (!strcmp(mode, "generated"))
		run_generated();
	else if (!strcmp(mode, "fork"))
		sink = run_fork(argc);
	return 0;
}
