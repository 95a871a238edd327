#include "path/record/guard.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "sys/recorder.h"

enum {
	RELAYED = SIGUSR1,
	ABANDONED = SIGUSR2,
	FROM_TERMINAL = 0x100,
};

static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static sigset_t users_mask, watched;
static struct sigaction users_child_action;
static void (*wake_worker)(void);
static int guard_pid, request;

static int stand_guard(int worker)
{
	siginfo_t info;
	int status;

	while (waitpid(worker, &status, WNOHANG) != worker) {
		int signal = sigwaitinfo(&watched, &info);

		if (signal > 0 && signal != SIGCHLD) {
			signal |= info.si_code == SI_KERNEL ? FROM_TERMINAL : 0;
			sigqueue(worker, RELAYED, (union sigval){ .sival_int = signal });
		}
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	report_error("the recorder was ended by a signal: %s", strsignal(WTERMSIG(status)));
	return 1;
}

int guard_run(int (*work)(void *data), void *data)
{
	sigset_t blocked;
	int worker;

	sigemptyset(&watched);
	sigaddset(&watched, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		sigaddset(&watched, endings[i]);
	blocked = watched;
	sigaddset(&blocked, RELAYED);
	sigaddset(&blocked, ABANDONED);
	sigprocmask(SIG_BLOCK, &blocked, &users_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &users_child_action);

	guard_pid = getpid();
	fflush(NULL);
	worker = fork();
	if (worker < 0) {
		report_error("cannot start the recorder: %s", strerror(errno));
		return 1;
	}
	if (worker == 0) {
		/* So that `killall -KILL spile` too leaves it to let the threads go. */
		prctl(PR_SET_NAME, RECORDER_NAME);
		prctl(PR_SET_PDEATHSIG, ABANDONED);
		exit(work(data));
	}
	return stand_guard(worker);
}

void guard_restore_signals(void)
{
	sigaction(SIGCHLD, &users_child_action, NULL);
	sigprocmask(SIG_SETMASK, &users_mask, NULL);
}

static void on_request(int signal, siginfo_t *info, UNUSED void *context)
{
	if (signal == RELAYED && info->si_code == SI_QUEUE)
		__atomic_store_n(&request, info->si_int, __ATOMIC_RELAXED);
	else if (signal != RELAYED && signal != ABANDONED)
		__atomic_store_n(&request, signal, __ATOMIC_RELAXED);
	wake_worker();
}

void guard_listen(void (*wake)(void))
{
	struct sigaction action = { .sa_sigaction = on_request, .sa_flags = SA_SIGINFO };
	sigset_t none;

	setpgid(0, 0);
	wake_worker = wake;
	signal(SIGTTOU, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigaction(RELAYED, &action, NULL);
	sigaction(ABANDONED, &action, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		sigaction(endings[i], &action, NULL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	recorder_take_requests();
}

bool guard_is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	sigdelset(&pending, SIGCHLD);
	return !sigisemptyset(&pending);
}

struct guard_request guard_take_request(void)
{
	int taken = __atomic_exchange_n(&request, 0, __ATOMIC_RELAXED);

	return (struct guard_request){ taken & ~FROM_TERMINAL, taken & FROM_TERMINAL,
				       getppid() != guard_pid };
}
