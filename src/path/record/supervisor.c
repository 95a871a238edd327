#include "path/record/supervisor.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "sys/recorder.h"

enum {
	RELAYED = SIGUSR1,
	ABANDONED = RECORDER_WAKE,
	FROM_TERMINAL = 0x100,
};

static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static sigset_t users_mask, watched;
static struct sigaction users_child_action;
static void (*wake_worker)(void);
static int supervisor_pid, request;

static int supervise(int worker)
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

static int start_worker(int (*work)(void *data), void *data)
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

	supervisor_pid = getpid();
	fflush(NULL);
	worker = fork();
	if (worker == 0) {
		/* With another name, it survives `killall -KILL spile` and detaches. */
		prctl(PR_SET_NAME, RECORDER_NAME);
		prctl(PR_SET_PDEATHSIG, ABANDONED);
		exit(work(data));
	}
	return worker;
}

int supervisor_run(int (*work)(void *data), void *data)
{
	int worker = start_worker(work, data);

	if (worker > 0)
		return supervise(worker);
	report_error("cannot start the recorder: %s", strerror(errno));
	return 1;
}

int supervisor_spawn(int (*work)(void *data), void *data)
{
	int worker = start_worker(work, data);

	supervisor_restore_signals();
	return worker;
}

void supervisor_restore_signals(void)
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

void supervisor_listen(void (*wake)(void))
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

bool supervisor_is_interrupted(void)
{
	sigset_t pending;

	sigpending(&pending);
	sigdelset(&pending, SIGCHLD);
	return !sigisemptyset(&pending);
}

struct supervisor_request supervisor_take_request(void)
{
	int taken = __atomic_exchange_n(&request, 0, __ATOMIC_RELAXED);

	return (struct supervisor_request){ taken & ~FROM_TERMINAL, taken & FROM_TERMINAL,
					    getppid() != supervisor_pid };
}
