/*
 * portrait [ARGUMENT...]: gives itself unusual properties, calls close(-77), and then writes to the
 * file `expected` what the system told it about itself at that moment. It needs root.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static void must(int result, const char *action)
{
	if (result < 0)
		err(1, "%s", action);
}

/* The kernel charges time by the tick, and a script sees that charge. */
static void use_time(void)
{
	struct rusage usage = {};

	while (usage.ru_utime.tv_usec < 100000 && !usage.ru_utime.tv_sec) {
		for (volatile int i = 0; i < 1000000; i++)
			continue;
		getrusage(RUSAGE_SELF, &usage);
	}
}

static void become_unusual(void)
{
	cpu_set_t cpus;
	sigset_t blocked;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	must(setpgid(0, 0), "setpgid");
	must(setpriority(PRIO_PROCESS, 0, 3), "setpriority");
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 321, 400 }), "setrlimit");
	must(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }), "setrlimit");
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	must(sigprocmask(SIG_SETMASK, &blocked, NULL), "sigprocmask");
	must(dup2(STDERR_FILENO, 100), "dup2");
	must(mlockall(MCL_CURRENT), "mlockall"); /* so that no more pages become resident */
	must(setresgid(21, 22, 0), "setresgid");
	must(setresuid(11, 12, 0), "setresuid");
}

int main(void)
{
	FILE *expected = fopen("expected", "w");
	int statm = open("/proc/self/statm", O_RDONLY), descriptors = 0;
	char memory[128] = "";

	if (!expected)
		err(1, "expected");
	use_time();
	become_unusual();
	must((int)read(statm, memory, sizeof(memory) - 1), "statm");
	close(-77);

	for (int fd = 0; fd < 128; fd++)
		descriptors += fcntl(fd, F_GETFD) >= 0;
	fprintf(expected, "pid %d tid %d parent %d group %d session %d cpu %d\n", getpid(),
		gettid(), getppid(), getpgrp(), getsid(0), sched_getcpu());
	fprintf(expected, "descriptors %d\nstatm %s", descriptors, memory);
	return fclose(expected) != 0;
}
