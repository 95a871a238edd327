#include "sys/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/inputs.h"
#include "sys/command.h"

enum {
	LAST_SWITCH_WAIT_US = 200,
	LAST_SWITCH_WAITS = 1000 * 1000 / LAST_SWITCH_WAIT_US,
};

/*
 * Memory that both processes see. The child waits by stopping itself and then reads this, so the
 * first system call that a script sees it make is its execve, or one of its redirections.
 */
struct child_shared {
	volatile bool started;
	volatile int failure; /* of execve, or of a redirection */
	const struct redirection *volatile failed;
	volatile int status; /* for when a tracer in spile has reaped it */
};

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *child_find_program(struct arena *arena, const char *name, const char *search_path)
{
	if (strchr(name, '/'))
		return access(name, F_OK) == 0 ? arena_strdup(arena, name) : NULL;

	char *folders = arena_strdup(arena, search_path ?: "/usr/local/bin:/usr/bin:/bin");

	for (const char *folder; (folder = strsep(&folders, ":"));) {
		const char *path = arena_printf(arena, "%s/%s", *folder ? folder : ".", name);

		if (is_program(path))
			return path;
	}
	return NULL;
}

static const char *search_path_of(const struct command *command)
{
	const char *path = getenv("PATH");

	vec_for_each(assignment, &command->assignments)
		if (starts_with(*assignment, "PATH="))
			path = *assignment + strlen("PATH=");
	return path;
}

static _Noreturn void wait_and_run(struct child_shared *shared, int parent, const char *path,
				   const struct command *command)
{
	int self = getpid();

	vec_for_each(assignment, &command->assignments)
		putenv(*assignment);
	prctl(PR_SET_PDEATHSIG, SIGCONT);
	while (!shared->started) {
		if (getppid() != parent)
			_exit(127);
		kill(self, SIGSTOP);
	}
	vec_for_each(redirection, &command->redirections)
		if (!shared->failed && !redirection_apply(redirection))
			shared->failed = redirection;
	if (!shared->failed)
		execvp(path, command->words.items);
	shared->failure = errno;
	_exit(127);
}

/* Whether spile can run it with no shell in between, so that the target is the program itself. */
static bool is_simple(struct arena *arena, const char *text, struct command *command)
{
	if (!command_parse(arena, text, command))
		return false;
	if (!command->assignments.count && !command->redirections.count)
		return true;
	/* A word that names no program may be a shell built-in, as in `exec a >b`. */
	return command->words.count &&
	       child_find_program(arena, command->words.items[0], search_path_of(command));
}

static void add_inputs(const struct child *child, const struct command *command)
{
	if (child->program)
		inputs_add_path(child->program);
	vec_for_each(redirection, &command->redirections)
		if (redirection->path && redirection->fd == STDIN_FILENO)
			inputs_add_path(redirection->path);
}

bool child_prepare(struct arena *arena, const char *text, struct child *child, struct error *error)
{
	char *shell[] = { "sh", "-c", (char *)text, NULL };
	struct command command;
	bool is_direct = is_simple(arena, text, &command);
	const char *first = text + strspn(text, " \t\n");
	int parent = getpid();

	if (is_direct && !command.words.count)
		return fail(error, "the command is empty");
	first = is_direct ? command.words.items[0] :
			    arena_strndup(arena, first, strcspn(first, " \t\n;|&<>"));
	if (!is_direct)
		command = (struct command){ .words.items = shell };
	*child = (struct child){ .program = child_find_program(arena, first,
							       search_path_of(&command)) };
	if (is_direct && !child->program)
		return fail(error, "cannot run %s: there is no such program", first);
	add_inputs(child, &command);

	child->shared = mmap(NULL, sizeof(*child->shared), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	/* Without SA_NOCLDSTOP, a script would see the child send SIGCHLD when it resumes. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
		  NULL);

	int pid = child->shared == MAP_FAILED ? -1 : fork();

	if (pid < 0)
		return fail_errno(error, "cannot start %s", first);
	if (pid == 0)
		wait_and_run(child->shared, parent, is_direct ? child->program : "/bin/sh",
			     &command);
	child->pid = pid;
	child->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (child->pidfd >= 0 &&
	    waitid(P_PID, pid, &(siginfo_t){}, WSTOPPED | WEXITED | WNOWAIT) == 0)
		return true;
	error_set(error, errno, "cannot watch %s", first);
	child_dismiss(child);
	return false;
}

void child_start(struct child *child)
{
	child->shared->started = true;
	kill(child->pid, SIGCONT);
}

bool child_has_ended(const struct child *child)
{
	return poll(&(struct pollfd){ .fd = child->pidfd, .events = POLLIN }, 1, 0) > 0;
}

/* The file says "running" of a task that can run. Of any other, it waits until it is off its CPU.
 */
void child_await_last_switch(const struct child *child)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/syscall", child->pid);

	for (int waits = 0; waits < LAST_SWITCH_WAITS; waits++) {
		AUTO_TEXT struct text state = {};

		if (!file_read(path, &state, IGNORE_ERROR) ||
		    !starts_with(text_string(&state), "running"))
			return;
		usleep(LAST_SWITCH_WAIT_US);
	}
}

void child_keep_status(struct child_shared *shared, int status)
{
	shared->status = status;
}

bool child_reap(struct child *child, struct error *error)
{
	int status;

	/* Until it has ended, waitpid() could take a stop that is meant for its tracer. */
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = child->pidfd, .events = POLLIN },
				child->pidfd >= 0, child->pidfd >= 0 ? -1 : 0));
	if (TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) < 0)
		status = child->shared->status;
	child->pid = 0;
	close(child->pidfd);

	const struct redirection *failed_at = child->shared->failed;

	errno = child->shared->failure;
	if (failed_at && failed_at->path)
		return fail_errno(error, "cannot open %s for %s", failed_at->path, child->program);
	if (failed_at)
		return fail_errno(error, "cannot give descriptor %d to %s", failed_at->source,
				  child->program);
	if (errno)
		return fail_errno(error, "cannot run %s", child->program ?: "/bin/sh");
	if (WIFSIGNALED(status))
		return fail(error, "Child process exited with signal %d (%s)", WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	return !status || fail(error, "Child process exited with status %d", WEXITSTATUS(status));
}

void child_dismiss(struct child *child)
{
	if (!child->pid)
		return;
	kill(child->pid, child->shared->started ? SIGTERM : SIGKILL);
	if (!child->shared->started)
		child_reap(child, IGNORE_ERROR);
}
