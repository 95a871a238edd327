#include "sys/tracefs_undo.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "sys/tracefs.h"

enum {
	BUSY_PAUSE_US = 25 * 1000,
	BUSY_ATTEMPTS = 200,
	/* A session that is killed takes minutes to close thousands of kprobes. */
	GROUP_ATTEMPTS = 24000,
};

struct undo_step {
	enum undo_action action;
	char path[128], text[512];
};

struct tracefs_undo {
	int pid, socket;
	VEC(struct undo_step) steps;
};

/* A line of the table reads "r4096:GROUP/EVENT PLACE". It stops at an event that is in use. */
static bool remove_group(const char *table, const char *group, struct error *error)
{
	AUTO_TEXT struct text list = {};

	if (!tracefs_read(table, &list, error))
		return false;
	for (const char *name = text_string(&list); (name = strstr(name, group)); name++) {
		if (name[-1] != ':' || name[strlen(group)] != '/')
			continue;

		AUTO_FREE char *removal = xasprintf("-:%.*s\n", (int)strcspn(name, " "), name);

		if (!tracefs_append(table, removal, error) && error->code != ENOENT)
			return false;
	}
	return true;
}

static bool take_step(const struct undo_step *step, struct error *error)
{
	if (step->action == UNDO_REMOVE_GROUP)
		return remove_group(step->path, step->text, error);
	if (step->action == UNDO_WRITE)
		return tracefs_write(step->path, step->text, error);
	if (step->action == UNDO_APPEND)
		return tracefs_append(step->path, step->text, error);
	return unlinkat(tracefs_root(error), step->path, AT_REMOVEDIR) == 0 ||
	       fail_errno(error, "cannot remove %s in tracefs", step->path);
}

static void take_steps(struct tracefs_undo *undo)
{
	while (undo->steps.count) {
		const struct undo_step *step = &undo->steps.items[--undo->steps.count];
		int limit = step->action == UNDO_REMOVE_GROUP ? GROUP_ATTEMPTS : BUSY_ATTEMPTS;
		struct error error;

		/* A spile that was killed may not have closed all its files yet. */
		for (int attempt = 1; !take_step(step, &error) && error.code != ENOENT; attempt++) {
			if (error.code != EBUSY || attempt == limit) {
				report_warning("tracefs is not wholly restored: %s", error.text);
				break;
			}
			usleep(BUSY_PAUSE_US);
		}
	}
	vec_free(&undo->steps);
}

/* With a session and a name of its own, it escapes the signals that are meant for spile. */
static _Noreturn void run_process(int socket, int lock_fd, int root)
{
	int highest = MAX(MAX(socket, STDERR_FILENO), MAX(lock_fd, root));
	struct tracefs_undo own = {};
	struct undo_step step;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "tracefs-undo");
	close_range(highest + 1, ~0U, 0);
	for (int fd = 0; fd < highest; fd++)
		if (fd != STDERR_FILENO && fd != socket && fd != lock_fd && fd != root)
			close(fd);
	while (recv(socket, &step, sizeof(step), 0) == sizeof(step))
		vec_push(&own.steps, step);
	/* This can take minutes, and whoever reads spile's messages must not wait for it. */
	if (own.steps.count && own.steps.items[0].action == UNDO_REMOVE_GROUP)
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
	take_steps(&own);
	send(socket, "", 1, MSG_NOSIGNAL);
	_exit(0);
}

struct tracefs_undo *tracefs_undo_start(int lock_fd, struct error *error)
{
	int root = tracefs_root(error), ends[2] = { -1, -1 }, pid = -1;
	struct tracefs_undo *undo;

	if (root < 0)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		pid = fork();
	if (pid == 0)
		run_process(ends[1], lock_fd, root);
	if (pid < 0) {
		error_set(error, errno, "cannot start the process that restores tracefs");
		close_descriptor(&ends[0]);
		close_descriptor(&ends[1]);
		return NULL;
	}
	close(ends[1]);
	undo = xcalloc(1, sizeof(*undo));
	undo->pid = pid;
	undo->socket = ends[0];
	return undo;
}

int tracefs_undo_pid(const struct tracefs_undo *undo)
{
	return undo->pid;
}

void tracefs_undo_add(struct tracefs_undo *undo, enum undo_action action, const char *path,
		      const char *text)
{
	struct undo_step step = { .action = action };

	if (strlen(path) >= sizeof(step.path) || strlen(text) >= sizeof(step.text))
		BUG("the step that restores %s is too long", path);
	strcpy(step.path, path);
	strcpy(step.text, text);
	vec_push(&undo->steps, step);
	TEMP_FAILURE_RETRY(send(undo->socket, &step, sizeof(step), MSG_NOSIGNAL));
}

static void destroy(struct tracefs_undo *undo)
{
	close(undo->socket);
	vec_free(&undo->steps);
	free(undo);
}

void tracefs_undo_finish(struct tracefs_undo *undo)
{
	char done;

	shutdown(undo->socket, SHUT_WR);
	if (TEMP_FAILURE_RETRY(recv(undo->socket, &done, 1, 0)) != 1)
		take_steps(undo); /* someone has killed the process */
	TEMP_FAILURE_RETRY(waitpid(undo->pid, NULL, 0));
	destroy(undo);
}

void tracefs_undo_hand_over(struct tracefs_undo *undo)
{
	if (waitpid(undo->pid, NULL, WNOHANG) > 0)
		take_steps(undo); /* someone has killed the process */
	shutdown(undo->socket, SHUT_WR);
	destroy(undo);
}
