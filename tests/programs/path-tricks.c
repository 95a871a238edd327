/*
 * path-tricks NAME: does one thing that is awkward for a recorder, and prints what came of it.
 * Each trick calls mark() a known number of times, so a test can tell that the path was followed.
 */
// build path-tricks:
// build path-tricks-static: -static -DSTATIC
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

static char *self;
static volatile int marks, ticks;
static sigjmp_buf escape;

static void must(int holds, const char *what)
{
	if (!holds) {
		printf("failed: %s (%s)\n", what, strerror(errno));
		exit(1);
	}
}

KEPT void mark(void)
{
	__atomic_add_fetch(&marks, 1, __ATOMIC_RELAXED);
}

static void marks_times(int count)
{
	for (volatile int i = 0; i < count; i++)
		mark();
}

static void once(void)
{
	marks_times(1);
}

static void leap(int signal)
{
	once();
	siglongjmp(escape, signal);
}

static void jumps(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = leap, .sa_flags = SA_ONSTACK }, NULL);
	for (volatile int i = 0; i < 3; i++) {
		void (*volatile nowhere)(void) = (void (*)(void))(8L * i);

		if (!sigsetjmp(escape, 1))
			leap(1);
		if (!sigsetjmp(escape, 1))
			nowhere(); /* NOLINT(clang-analyzer-core.CallAndMessage) */
	}
}

#ifndef STATIC
static void libraries(void)
{
	const char *const names[][2] = { { "libm.so.6", "ilogb" }, { "libm.so.6", "lround" } };

	for (int i = 0; i < 4; i++) {
		void *library = dlopen(names[i % 2][0], RTLD_LAZY);
		int (*function)(double) = (int (*)(double))dlsym(library, names[i % 2][1]);

		printf("%d\n", function(1000.4));
		dlclose(library);
		once();
	}
}
#endif

static void vdso(void)
{
	struct timespec before, after;

	clock_gettime(CLOCK_MONOTONIC, &before);
	printf("%ld.%09ld\n", before.tv_sec, before.tv_nsec);
	once();
	usleep(200 * 1000);
	once();
	clock_gettime(CLOCK_MONOTONIC, &after);
	printf("%ld.%09ld\n", after.tv_sec, after.tv_nsec);
}

static void *work(void *unused)
{
	marks_times(10);
	return unused;
}

static void threads(void)
{
	pthread_t each[8];

	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < 8; i++)
			must(!pthread_create(&each[i], NULL, work, NULL), "pthread_create");
		for (int i = 0; i < 8; i++)
			pthread_join(each[i], NULL);
	}
}

static void children(void)
{
	char *arguments[] = { self, "once", NULL };
	int child, status;

	fflush(stdout);
	if (!(child = fork())) {
		once();
		_exit(7);
	}
	must(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7, "fork");
	must(!posix_spawn(&child, self, NULL, NULL, arguments, environ), "posix_spawn");
	must(waitpid(child, &status, 0) == child && !status, "the spawned child");
	once();
}

/* Spends nearly all its time inside fork, until it is killed. */
static void forks(void)
{
	size_t size = 64 << 20;
	char *ballast =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(ballast, size, MADV_NOHUGEPAGE);
	memset(ballast, 1, size);
	signal(SIGCHLD, SIG_IGN);
	puts("ready");
	fflush(stdout);
	for (;;)
		if (!fork())
			_exit(0);
}

static void *replace_process(void *unused)
{
	once();
	execl(self, self, "once", NULL);
	return unused;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void exec_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, sleep_for_ever, NULL);
	pthread_create(&thread, NULL, replace_process, NULL);
	sleep_for_ever(NULL);
}

static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	threads();
	exit(0);
}

static void first_thread_ends(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

static void cancel(void)
{
	pthread_t thread;
	void *result;

	pthread_create(&thread, NULL, sleep_for_ever, NULL);
	usleep(20 * 1000);
	pthread_cancel(thread);
	pthread_join(thread, &result);
	must(result == PTHREAD_CANCELED, "cancelling");
	once();
}

static void tick(int signal)
{
	ticks += signal != 0;
}

static void set_timer(long period_us, int flags)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tick, .sa_flags = flags }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, period_us }, { 0, period_us } }, NULL);
}

/* A signal that is ignored interrupts nothing, though a tracer sees it. */
static void interruptions(void)
{
	int ends[2], poller = epoll_create1(0);
	struct epoll_event event;
	char byte;

	must(!pipe(ends), "pipe");
	fflush(stdout);
	if (!fork())
		_exit(usleep(300 * 1000) || write(ends[1], "x", 1) != 1);
	set_timer(50 * 1000, SA_RESTART);
	must(read(ends[0], &byte, 1) == 1, "a restarted read");
	set_timer(50 * 1000, 0);
	must(read(ends[0], &byte, 1) < 0 && errno == EINTR, "an interrupted read");
	signal(SIGALRM, SIG_IGN);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 20 * 1000 } }, NULL);
	must(epoll_wait(poller, &event, 1, 100) == 0, "waiting past an ignored signal");
	once();
}

/* Untraced, this leaves the program about half of its time. */
static void fast_timer(void)
{
	set_timer(50, SA_RESTART);
	while (ticks < 3)
		;
	marks_times(100);
	set_timer(0, SA_RESTART);
}

static void job_control(void)
{
	int child, status;

	fflush(stdout);
	if (!(child = fork())) {
		raise(SIGSTOP);
		once();
		_exit(0);
	}
	must(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status), "stopping");
	usleep(50 * 1000);
	must(waitpid(child, &status, WNOHANG) == 0, "staying stopped");
	kill(child, SIGCONT);
	must(waitpid(child, &status, 0) == child && !status, "going on");
}

/* Its filter kills it for a call that the translator makes for each new thread. */
static void confined(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mremap, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	pthread_t thread;

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter }),
	     "prctl");
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

static void no_counter(void)
{
	prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
	getppid();
	once();
}

static volatile int is_done;

static void *spin(void *unused)
{
	while (!is_done)
		sched_yield();
	once();
	return unused;
}

/* Takes over whatever addresses the recorder has, while another thread is running there. */
static void squat(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin, NULL);
	for (int round = 0; round < 3; round++) {
		FILE *maps = fopen("/proc/self/maps", "r");
		char line[512], *start = NULL, *end = NULL;

		while (!start && fgets(line, sizeof(line), maps))
			if (strstr(line, "memfd:spile") &&
			    strstr(line, round == 1 ? "rw-s" : "r-xs"))
				sscanf(line, "%p-%p", (void **)&start, (void **)&end);
		fclose(maps);
		if (!start)
			continue;
		must(mmap(start, end - start, PROT_READ | PROT_WRITE,
			  MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == start,
		     "mmap");
		start[0] = end[-1] = 42;
		usleep(1000);
		must(start[0] == 42 && end[-1] == 42, "keeping the memory");
	}
	is_done = 1;
	pthread_join(thread, NULL);
}

static void coin_tosses(void)
{
	unsigned seed = 1;

	for (int i = 0; i < 1000000; i++)
		if (rand_r(&seed) & 64)
			ticks++;
	once();
}

static void crash(void)
{
	coin_tosses();
	abort();
}

static const struct {
	const char *name;
	void (*run)(void);
} tricks[] = {
	{ "cancel", cancel },
	{ "children", children },
	{ "coin-tosses", coin_tosses },
	{ "confined", confined },
	{ "crash", crash },
	{ "exec-in-thread", exec_in_thread },
	{ "fast-timer", fast_timer },
	{ "first-thread-ends", first_thread_ends },
	{ "forks", forks },
	{ "interruptions", interruptions },
	{ "job-control", job_control },
	{ "jumps", jumps },
#ifndef STATIC
	{ "libraries", libraries },
#endif
	{ "no-counter", no_counter },
	{ "once", once },
	{ "squat", squat },
	{ "threads", threads },
	{ "vdso", vdso },
};

int main(int argc, char **argv)
{
	self = argv[0];
	for (size_t i = 0; argc == 2 && i < sizeof(tricks) / sizeof(tricks[0]); i++) {
		if (strcmp(argv[1], tricks[i].name) == 0) {
			tricks[i].run();
			printf("%s: %d\n", argv[1], marks);
			return 0;
		}
	}
	return 2;
}
