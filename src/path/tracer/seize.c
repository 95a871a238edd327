#include "path/tracer/seize.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_command(char *const *argv, void (*prepare)(void), int go, int failure)
{
	char byte;
	int code;

	if (read(go, &byte, 1) != 1)
		_exit(1);
	prepare();
	execvp(argv[0], argv);
	code = errno;
	_exit(write(failure, &code, sizeof(code)) == sizeof(code) ? 1 : 2);
}

static bool await_exec(int pid, struct task_reports *reports)
{
	int status;

	while (TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) == pid && WIFSTOPPED(status)) {
		int event = status >> 16, signal = WSTOPSIG(status);

		if (event == PTRACE_EVENT_EXEC) {
			vec_push(&reports->queue, (struct task_report){ pid, status });
			return true;
		}
		if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
			ptrace(PTRACE_LISTEN, pid, 0, 0);
		else
			ptrace(PTRACE_CONT, pid, 0, event ? 0L : signal);
	}
	return false;
}

int seize_command(char *const *argv, void (*prepare)(void), struct task_reports *reports,
		  struct error *error)
{
	int go[2], failure[2], pid, code = 0;
	bool seized;

	if (pipe2(go, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0 || (pid = fork()) < 0)
		return fail_with(-1, error, errno, "cannot start %s", argv[0]);
	if (pid == 0) {
		close(go[1]);
		run_command(argv, prepare, go[0], failure[1]);
	}
	close(failure[1]);
	seized = tracee_seize(pid, 0) && write(go[1], "", 1) == 1;
	if (!seized)
		error_set(error, errno, "cannot trace %s", argv[0]);
	close(go[0]);
	close(go[1]);
	if (!await_exec(pid, reports)) {
		if (seized && read(failure[0], &code, sizeof(code)) >= 0)
			error_set(error, code, "cannot run %s", argv[0]);
		pid = -1;
	}
	close(failure[0]);
	return pid;
}
