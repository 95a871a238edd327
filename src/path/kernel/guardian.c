#include "path/kernel/guardian.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "sys/tracefs.h"

enum {
	BUSY_ATTEMPTS = 200,
	BUSY_PAUSE_US = 25 * 1000,
};

struct undo_step {
	enum undo_action action;
	char path[128], text[512];
};

struct guardian {
	int pid, socket;
	VEC(struct undo_step) steps;
};

static bool take_step(const struct undo_step *step, struct error *error)
{
	if (step->action == UNDO_WRITE)
		return tracefs_write(step->path, step->text, error);
	if (step->action == UNDO_APPEND)
		return tracefs_append(step->path, step->text, error);
	return unlinkat(tracefs_root(error), step->path, AT_REMOVEDIR) == 0 ||
	       fail_errno(error, "cannot remove %s in tracefs", step->path);
}

static void undo(struct guardian *guardian)
{
	while (guardian->steps.count) {
		const struct undo_step *step = &guardian->steps.items[--guardian->steps.count];
		struct error error;

		/* A recorder that was killed may not have closed all its files yet. */
		for (int attempt = 1; !take_step(step, &error) && error.code != ENOENT; attempt++) {
			if (error.code != EBUSY || attempt == BUSY_ATTEMPTS) {
				report_warning("tracefs is not wholly restored: %s", error.text);
				break;
			}
			usleep(BUSY_PAUSE_US);
		}
	}
	vec_free(&guardian->steps);
}

static void close_all_but(int *kept, size_t count)
{
	int highest = 0;

	for (size_t i = 0; i < count; i++)
		highest = MAX(highest, kept[i]);
	close_range(highest + 1, ~0U, 0);
	for (int fd = 0; fd < highest; fd++) {
		bool is_kept = false;

		for (size_t i = 0; i < count; i++)
			is_kept |= kept[i] == fd;
		if (!is_kept)
			close(fd);
	}
}

/* Its own session and name keep it from signals that are meant for spile. */
static _Noreturn void stand_by(int socket, int lock_fd, int root)
{
	int kept[] = { STDERR_FILENO, socket, lock_fd, root };
	struct guardian own = {};
	struct undo_step step;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "tracefs-guard");
	close_all_but(kept, ARRAY_SIZE(kept));
	while (recv(socket, &step, sizeof(step), 0) == sizeof(step))
		vec_push(&own.steps, step);
	undo(&own);
	send(socket, "", 1, MSG_NOSIGNAL);
	_exit(0);
}

struct guardian *guardian_start(int lock_fd, struct error *error)
{
	int root = tracefs_root(error), ends[2], pid;
	struct guardian *guardian;

	if (root < 0)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
		error_set(error, errno, "cannot start the guardian of tracefs");
		return NULL;
	}
	pid = fork();
	if (pid == 0)
		stand_by(ends[1], lock_fd, root);
	if (pid < 0) {
		error_set(error, errno, "cannot start the guardian of tracefs");
		close(ends[0]);
		close(ends[1]);
		return NULL;
	}
	close(ends[1]);
	guardian = xcalloc(1, sizeof(*guardian));
	guardian->pid = pid;
	guardian->socket = ends[0];
	return guardian;
}

int guardian_pid(const struct guardian *guardian)
{
	return guardian->pid;
}

void guardian_add(struct guardian *guardian, enum undo_action action, const char *path,
		  const char *text)
{
	struct undo_step step = { .action = action };

	if (strlen(path) >= sizeof(step.path) || strlen(text) >= sizeof(step.text))
		BUG("the step that restores %s is too long", path);
	strcpy(step.path, path);
	strcpy(step.text, text);
	vec_push(&guardian->steps, step);
	TEMP_FAILURE_RETRY(send(guardian->socket, &step, sizeof(step), MSG_NOSIGNAL));
}

void guardian_finish(struct guardian *guardian)
{
	char done;

	shutdown(guardian->socket, SHUT_WR);
	if (TEMP_FAILURE_RETRY(recv(guardian->socket, &done, 1, 0)) != 1)
		undo(guardian); /* someone has killed it */
	TEMP_FAILURE_RETRY(waitpid(guardian->pid, NULL, 0));
	close(guardian->socket);
	vec_free(&guardian->steps);
	free(guardian);
}
