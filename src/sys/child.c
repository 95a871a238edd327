#include "sys/child.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "base/inputs.h"

/*
 * Memory that both processes see. The child waits by stopping itself and then reads this, so the
 * first system call that a script sees it make is its execve.
 */
struct child_board {
	volatile bool started;
	volatile int failure; /* of execve */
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

/* NULL if only a shell can split it. */
static char **split(struct arena *arena, const char *command)
{
	wordexp_t words;

	if (wordexp(command, &words, WRDE_NOCMD))
		return NULL;

	char **copy = arena_array(arena, char *, words.we_wordc + 1);

	for (size_t i = 0; i < words.we_wordc; i++)
		copy[i] = arena_strdup(arena, words.we_wordv[i]);
	wordfree(&words);
	return copy[0] && strcspn(copy[0], "=") < strcspn(copy[0], "/") ? NULL : copy;
}

static _Noreturn void wait_and_run(struct child_board *board, int parent, const char *path,
				   char *const *arguments)
{
	int self = getpid();

	prctl(PR_SET_PDEATHSIG, SIGCONT);
	while (!board->started) {
		if (getppid() != parent)
			_exit(127);
		kill(self, SIGSTOP);
	}
	execvp(path, arguments);
	board->failure = errno;
	_exit(127);
}

bool child_prepare(struct arena *arena, const char *command, struct child *child,
		   struct error *error)
{
	char *shell[] = { "sh", "-c", (char *)command, NULL };
	char **words = split(arena, command);
	const char *first = command + strspn(command, " \t\n");
	int parent = getpid();

	if (words && !words[0])
		return fail(error, "the command is empty");
	first = words ? words[0] : arena_strndup(arena, first, strcspn(first, " \t\n;|&<>"));
	*child = (struct child){ .program = child_find_program(arena, first, getenv("PATH")) };
	if (words && !child->program)
		return fail(error, "cannot run %s: there is no such program", first);

	if (child->program)
		inputs_add_path(child->program);
	child->board = mmap(NULL, sizeof(*child->board), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	/* Or a script would see the child send a signal, as it goes on from its stop. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
		  NULL);

	int pid = child->board == MAP_FAILED ? -1 : fork();

	if (pid < 0)
		return fail_errno(error, "cannot start %s", first);
	if (pid == 0)
		wait_and_run(child->board, parent, words ? child->program : "/bin/sh",
			     words ?: shell);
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
	child->board->started = true;
	kill(child->pid, SIGCONT);
}

bool child_has_ended(const struct child *child)
{
	return poll(&(struct pollfd){ .fd = child->pidfd, .events = POLLIN }, 1, 0) > 0;
}

bool child_reap(struct child *child, struct error *error)
{
	int status = 0;

	while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	child->pid = 0;
	close(child->pidfd);
	errno = child->board->failure;
	if (errno)
		return fail_errno(error, "cannot run %s", child->program ?: "/bin/sh");
	if (WIFSIGNALED(status))
		return fail(error, "Child process exited with signal %d (%s)", WTERMSIG(status),
			    strsignal(WTERMSIG(status)));
	return !status || fail(error, "Child process exited with status %d", WEXITSTATUS(status));
}

void child_dismiss(struct child *child)
{
	struct error ignored;

	if (!child->pid)
		return;
	kill(child->pid, child->board->started ? SIGTERM : SIGKILL);
	if (!child->board->started)
		child_reap(child, &ignored);
}
