/* `spile --agent`: what --remote runs on each host. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cmd/script/remote.h"
#include "cmd/script/script.h"

static const char *read_string(struct arena *arena)
{
	AUTO_FREE char *string = NULL;
	size_t room = 0;
	ssize_t length = getdelim(&string, &room, '\0', stdin);

	return length > 0 && !string[length - 1] ? arena_strdup(arena, string) : NULL;
}

static bool read_request(struct arena *arena, struct names *fields)
{
	size_t count = strtoul(read_string(arena) ?: "", NULL, 10);

	for (const char *field; fields->count < count && (field = read_string(arena));)
		vec_push_in(arena, fields, field);
	return count > REMOTE_ARGUMENTS && fields->count == count;
}

/* This is a separate process, because the session can block in a write to a dead connection. */
static _Noreturn void watch_connection(int session)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char beats[64];
	int ready;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	close(STDOUT_FILENO);
	if (getppid() != session)
		_exit(0);
	while ((ready = poll(&input, 1, REMOTE_TIMEOUT_S * 1000)) > 0 &&
	       read(STDIN_FILENO, beats, sizeof(beats)) > 0)
		continue;
	if (!ready && poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, 0) > 0) {
		signal(SIGPIPE, SIG_IGN);
		report_warning("ending the session, since the connection has been silent for %d s",
			       REMOTE_TIMEOUT_S);
	}
	kill(session, SIGTERM);

	/* If nobody reads its output, the session blocks, and only a second signal ends it. */
	if (!ready) {
		sleep(REMOTE_HEARTBEAT_S);
		kill(session, SIGTERM);
	}
	_exit(0);
}

static bool leave_input_to_watcher(void)
{
	int session = getpid(), watcher = fork();

	if (!watcher)
		watch_connection(session);

	AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY);

	return watcher > 0 && dup2(nothing, STDIN_FILENO) >= 0;
}

int command_agent(int argc UNUSED, char **argv UNUSED)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct names fields = {};
	struct script_options options;

	if (!read_request(&arena, &fields)) {
		report_error("--agent is for another spile's --remote, which has sent no request");
		return 1;
	}
	signal(SIGTERM, SIG_DFL);
	if (!leave_input_to_watcher()) {
		report_error("cannot watch the connection: %s", strerror(errno));
		return 1;
	}
	fputs(REMOTE_GREETING, stderr);
	setenv("SPILE_REMOTE", fields.items[REMOTE_IDENTITY], true);
	vec_push_in(&arena, &fields, NULL); /* which ends any argv */
	if (options_parse(&arena, (int)fields.count - 1 - REMOTE_ARGUMENTS,
			  (char **)fields.items + REMOTE_ARGUMENTS, &options) != ARGS_READY)
		return 1;
	options.text = fields.items[REMOTE_SCRIPT];
	options.files = (struct output_files){};
	options.remotes.count = 0;
	return !options_are_consistent(&options) || !script_run(&options);
}
