/*
 * wander: does what the scheduler notices. With a nice value of 5 it sleeps five times, spins for
 * some ticks, moves from CPU 0 to CPU 1, and then looks at a stopped child as a debugger would.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void move_to(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
}

int main(void)
{
	unsigned long message;

	move_to(0);
	setpriority(PRIO_PROCESS, 0, 5);
	for (int i = 0; i < 5; i++)
		usleep(20000);
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
		continue;
	move_to(1);

	pid_t child = fork();

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		raise(SIGSTOP);
		_exit(0);
	}
	waitpid(child, NULL, 0);
	if (ptrace(PTRACE_GETEVENTMSG, child, NULL, &message))
		err(1, "ptrace");
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);

	/* A dead task is freed a little later. */
	usleep(200000);
	return 0;
}
