/* signalled: sends itself signals in each way, and ends with a child whose handler has no stack. */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t latest;

static void handle(int signal)
{
	latest = signal;
}

static void catch_signal(int signal, int flags)
{
	struct sigaction action = { .sa_handler = handle, .sa_flags = flags };

	sigaddset(&action.sa_mask, SIGHUP);
	if (sigaction(signal, &action, NULL))
		err(1, "sigaction");
}

static void await_timer(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM };
	timer_t timer;

	catch_signal(SIGALRM, 0);
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) ||
	    timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1000000 }, NULL))
		err(1, "timer");
	while (latest != SIGALRM)
		usleep(10000);
}

static void lose_stack(void)
{
	stack_t stack = { .ss_size = 1 << 16 };

	stack.ss_sp = mmap(NULL, stack.ss_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaltstack(&stack, NULL);
	catch_signal(SIGPIPE, SA_ONSTACK);
	raise(SIGPIPE);
}

int main(void)
{
	sigset_t set;

	catch_signal(SIGUSR1, SA_RESTART);
	kill(getpid(), SIGUSR1);
	syscall(SYS_tkill, gettid(), SIGUSR1);
	syscall(SYS_tgkill, getpid(), gettid(), SIGWINCH);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sigpending(&set);
	await_timer();
	if (fork() == 0)
		lose_stack();
	else
		wait(NULL);
	return 0;
}
