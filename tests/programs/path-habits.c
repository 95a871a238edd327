/* path-habits HABIT: does something that a recorder could disturb, and prints what came of it. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, weak))

static char bytes[1 << 20];
static volatile int sink;
static int gate[2];

KEPT void mark(void)
{
	sink++;
}

#ifdef __x86_64__
static void on_misalignment(int signal)
{
	__asm__ volatile("pushf; andl $~0x40000, (%%rsp); popf" ::: "cc");
	_exit(signal != SIGBUS || write(STDOUT_FILENO, "signal 7\n", 9) != 9);
}

/* It calls a function with EFLAGS.AC set, and then has a fault of its own under it. */
static void alignment(void)
{
	signal(SIGBUS, on_misalignment);
	__asm__ volatile(
		"sub $128, %%rsp; pushf; orl $0x40000, (%%rsp); popf; call mark; call mark;"
		"mov 1(%%rsp), %%rax; add $128, %%rsp" ::
			: "rax", "rcx", "rdx", "cc", "memory");
}

KEPT int version(void)
{
	return sink * 0 + 1;
}

static const char new_version[] = "\xb8\x02\0\0\0\xc3"; /* mov $2, %eax; ret */

static void own_memory(void)
{
	int fd = open("/proc/self/mem", O_RDWR), before = version();

	if (pwrite(fd, new_version, 6, (off_t)version) == 6)
		printf("%d %d\n", before, version());
}

static void rewritten_file(void)
{
	int fd = open("code", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	if (write(fd, "\xb8\x01\0\0\0\xc3", 6) != 6)
		return;

	int (*call)(void) =
		mmap(NULL, 6, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("code", O_RDONLY), 0);
	int before = call();

	if (pwrite(fd, new_version, 6, 0) == 6)
		printf("%d %d\n", before, call());
}
#endif

static long resident_megabytes(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss >> 10;
}

static void *spin(void *data)
{
	while (!sink)
		continue;
	return data;
}

static void locked_memory(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, spin, NULL);
	printf("%d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
	mark();
	pthread_join(thread, NULL);
	printf("%d\n", resident_megabytes() < 48);
}

static void address_limit(void)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 200 << 20, 200 << 20 });
	mark();
	printf("%d\n",
	       mmap(NULL, 150 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

static void many_children(void)
{
	int status, good = 0;

	if (pipe(gate))
		return;
	for (int i = 0; i < 40; i++) {
		if (!fork()) {
			close(gate[1]);
			_exit((int)read(gate[0], bytes, 1));
		}
	}
	close(gate[1]);
	while (wait(&status) > 0)
		good += status == 0;
	printf("%d\n", good);
}

/* A child sends a signal that is ignored each time that it has made room in the pipe. */
static void long_writes(void)
{
	struct iovec parts[] = { { bytes, 300000 }, { bytes, 400000 } };
	long total = 0;
	int ends[2];

	if (pipe(ends))
		return;
	if (!fork()) {
		close(ends[1]);
		for (long size; (size = read(ends[0], bytes, 50000)) > 0; total += size)
			kill(getppid(), SIGWINCH);
		printf("%ld\n", total);
		exit(0);
	}

	long plain = write(ends[1], bytes, sizeof(bytes)), gathered = writev(ends[1], parts, 2);

	close(ends[1]);
	wait(NULL);
	printf("%ld %ld\n", plain, gathered);
}

/* Has a child send @signal once this process sleeps, and write to the gate when it sleeps again. */
static void signal_when_asleep(int signal, int opens_gate)
{
	char path[64], state = 0;

	snprintf(path, sizeof(path), "/proc/%d/stat", getpid());
	if (fork())
		return;
	for (int round = 0; round <= opens_gate; round++) {
		for (int asleep = 0; asleep < 20; usleep(10000)) {
			FILE *file = fopen(path, "r");

			asleep = fscanf(file, "%*d %*s %c", &state) == 1 && state == 'S' ?
					 asleep + 1 :
					 0;
			fclose(file);
		}
		if (round ? write(gate[1], "", 1) < 0 : kill(getppid(), signal))
			_exit(1);
	}
	_exit(0);
}

/* It leaves a signal that is ignored for the moment of its return, and a descriptor as its result.
 */
static int on_user_signal(void)
{
	raise(SIGWINCH);
	return gate[1];
}

static void signalled_waits(void)
{
	struct sigaction action = { .sa_handler = (void (*)(int))(void *)on_user_signal };
	int poller = epoll_create1(0), ends[2], left = -1;
	struct epoll_event event = { .events = EPOLLIN };

	sigfillset(&action.sa_mask);
	if (pipe(gate) || pipe(ends) || epoll_ctl(poller, EPOLL_CTL_ADD, gate[0], &event) ||
	    sigaction(SIGUSR1, &action, NULL))
		return;
	signal_when_asleep(SIGWINCH, 1);
	printf("ignored: %d\n", epoll_wait(poller, &event, 1, -1));
	if (read(gate[0], bytes, 1) != 1)
		return;
	signal_when_asleep(SIGUSR1, 0);
	printf("handled: %d\n", epoll_wait(poller, &event, 1, -1));
	signal_when_asleep(SIGUSR1, 0);
	printf("handled: %zd\n", write(ends[1], bytes, 65536 + 100));
	ioctl(gate[0], FIONREAD, &left);
	printf("left: %d\n", left);
	while (wait(NULL) > 0)
		continue;
}

static void blocked_write(void)
{
	fprintf(stderr, "%zd\n", write(STDOUT_FILENO, bytes, sizeof(bytes)));
}

/* It traces one child that asks for it, and one that does not. */
static void debugger(void)
{
	int status, child = fork();

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		raise(SIGUSR1);
		_exit(0);
	}
	waitpid(child, &status, 0);
	printf("%d\n", WIFSTOPPED(status) ? WSTOPSIG(status) : -1);
	kill(child, SIGKILL);
	if (!(child = fork()))
		spin(NULL);
	printf("%ld\n", ptrace(PTRACE_SEIZE, child, 0, 0));
	kill(child, SIGKILL);
	while (wait(NULL) > 0)
		continue;
	mark();
}

static ucontext_t scheduler, tasks[2];

KEPT void yield(int task)
{
	swapcontext(&tasks[task], &scheduler);
	sink++;
}

KEPT void left_task(void)
{
	for (;;) {
		yield(0);
		mark();
	}
}

KEPT void right_task(void)
{
	for (;;) {
		yield(1);
		mark();
		mark();
	}
}

KEPT void coroutines(void)
{
	for (size_t i = 0; i < 2; i++) {
		getcontext(&tasks[i]);
		tasks[i].uc_stack = (stack_t){ .ss_sp = bytes + i * 65536, .ss_size = 65536 };
		makecontext(&tasks[i], i ? right_task : left_task, 0);
	}
	for (volatile int i = 0; i < 8; i++)
		swapcontext(&scheduler, &tasks[i % 2]);
	mark();
	sink++;
}

static const struct {
	const char *name;
	void (*run)(void);
} habits[] = {
#ifdef __x86_64__
	{ "alignment", alignment },	      { "own-memory", own_memory },
	{ "rewritten-file", rewritten_file },
#endif
	{ "address-limit", address_limit },   { "blocked-write", blocked_write },
	{ "coroutines", coroutines },	      { "debugger", debugger },
	{ "locked-memory", locked_memory },   { "long-writes", long_writes },
	{ "many-children", many_children },   { "signalled-waits", signalled_waits },
};

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (size_t i = 0; argc == 2 && i < sizeof(habits) / sizeof(habits[0]); i++) {
		if (strcmp(argv[1], habits[i].name) == 0) {
			habits[i].run();
			return 0;
		}
	}
	return 2;
}
