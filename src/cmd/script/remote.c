/* The local side of --remote: it runs an ssh for each host, and merges their lines. */
#include "cmd/script/remote.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "run/signals.h"
#include "sys/packages.h"

enum {
	STATUS_NOT_FOUND = 127,
	STATUS_OF_SSH = 255,
	LINE_LIMIT = 16 << 20,
};

static const char direct[] = "direct://";

struct host {
	const char *name;
	size_t index;
	volatile int pid;	   /* 0 once it has been reaped */
	int fds[3];		   /* its standard descriptors; the last two are -1 once they end */
	struct text unfinished[3]; /* the request, and the start of a line on each of the others */
	size_t sent;
	volatile bool has_greeted, was_dropped;
};

struct fleet {
	const struct script_options *options;
	VEC(struct host) hosts;
	struct output_files files;
	bool has_failed, cannot_write;
};

/* For the signal handlers, which act at once: the loop may be blocked by a slow reader. */
static struct fleet *volatile running;
static volatile u64 stopped_ns;

/* A host that is running finishes its end probes. One that is still connecting is not awaited. */
static void stop(int number UNUSED)
{
	int code = errno;
	bool is_second_signal = stopped_ns && monotonic_ns() - stopped_ns > SIGNAL_DUPLICATE_NS;

	stopped_ns = stopped_ns ?: monotonic_ns();
	vec_for_each(host, &running->hosts) {
		shutdown(host->fds[STDIN_FILENO], SHUT_WR);
		if (host->pid && (is_second_signal || !host->has_greeted)) {
			host->was_dropped = true;
			kill(host->pid, SIGKILL);
			/* Its ProxyCommand may linger, and keep these open. */
			shutdown(host->fds[STDOUT_FILENO], SHUT_RD);
			shutdown(host->fds[STDERR_FILENO], SHUT_RD);
		}
	}
	errno = code;
}

static void send_heartbeat(int number UNUSED)
{
	int code = errno;

	vec_for_each(host, &running->hosts) {
		if (host->has_greeted)
			send(host->fds[STDIN_FILENO], "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
	}
	alarm(REMOTE_HEARTBEAT_S);
	errno = code;
}

static _Noreturn void become_ssh(const struct script_options *options, const char *host,
				 const int *fds)
{
	AUTO_FREE char *command = xasprintf("exec %s --agent", options->remote_command);
	const char *colon = strrchr(host, ':');
	bool has_port = colon && colon[1] && !strstr(host, "://") &&
			(colon == strchr(host, ':') || colon[-1] == ']');
	AUTO_FREE char *destination = xasprintf("%s%s", has_port ? "ssh://" : "", host);

	for (int fd = 0; fd < 3; fd++)
		dup2(fds[fd], fd);
	if (streq(host, direct)) {
		setpgid(0, 0);
		execl("/proc/self/exe", "spile", "--agent", NULL);
	} else {
		/*
		 * ssh keeps the terminal, to ask for passwords, so it gets Ctrl-C too. It must
		 * ignore that, or the output of the end probes would be lost.
		 */
		signals_on_stop(SIG_IGN);
		signal(SIGALRM, SIG_DFL);
		execlp("ssh", "ssh", "-T", "-o", "ServerAliveInterval=15", "--", destination,
		       command, NULL);
	}

	int failure = errno;

	fprintf(stderr, "cannot run ssh: %s; install the package %s\n", strerror(failure),
		package_name("", PACKAGE_SSH));
	_exit(STATUS_OF_SSH);
}

static bool start(const struct script_options *options, struct host *host)
{
	int far[3] = { -1, -1, -1 }, ends[2], fd = 0;

	for (; fd < 3 && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends); fd++) {
		host->fds[fd] = ends[0];
		far[fd] = ends[1];
	}
	int pid = fd == 3 ? fork() : -1;

	if (!pid)
		become_ssh(options, host->name, far);
	if (pid < 0)
		report_error("%s: cannot start ssh: %s", host->name, strerror(errno));
	host->pid = MAX(pid, 0);
	for (fd = 0; fd < 3; fd++)
		close_descriptor(&far[fd]);
	return pid > 0;
}

static void write_request(struct host *host, const char *script, int argc, char **argv)
{
	struct text *request = &host->unfinished[STDIN_FILENO];

	text_printf(request, "%d%c%zu:%s%c%s%c", REMOTE_ARGUMENTS + argc, 0, host->index,
		    host->name, 0, script, 0);
	for (int i = 0; i < argc; i++)
		text_add(request, argv[i], strlen(argv[i]) + 1);
}

static void send_request(struct host *host)
{
	const struct text *request = &host->unfinished[STDIN_FILENO];
	ssize_t count = send(host->fds[STDIN_FILENO], request->bytes + host->sent,
			     request->length - host->sent, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (count >= 0 || errno != EAGAIN)
		host->sent = count < 0 ? request->length : host->sent + count;
}

static void write_output(void *data, const char *bytes, size_t length)
{
	struct fleet *fleet = data;

	if (fleet->cannot_write || output_files_write(&fleet->files, bytes, length))
		return;
	fleet->cannot_write = fleet->has_failed = true;
	if (errno != EPIPE)
		fprintf(stderr, "ERROR: cannot write %s: %s\n",
			fleet->files.pattern ?: "standard output", strerror(errno));
	if (!stopped_ns)
		stop(0);
}

/* Adds a line, which has no newline, marked with where it is from. */
static void add_line(const struct fleet *fleet, const struct host *host, int fd, const char *line,
		     size_t length, struct text *text)
{
	const struct script_options *options = fleet->options;

	if (options->json && fd == STDOUT_FILENO) {
		text_add(text, line, length - 1);
		text_printf(text, ",\"remote\":%zu", host->index);
		json_add_member(text, "host", host->name);
		text_add_string(text, "}\n");
		return;
	}
	if (options->has_remote_prefix)
		text_printf(text, "%zu: ", host->index);
	else if (fd == STDERR_FILENO && options->remotes.count > 1)
		text_printf(text, "%s: ", host->name);
	text_add(text, line, length);
	text_add_char(text, '\n');
}

static void pass_lines(struct fleet *fleet, struct host *host, int fd)
{
	struct text *rest = &host->unfinished[fd];
	AUTO_TEXT struct text output = {};
	AUTO_TEXT struct text messages = {};
	const char *line = text_string(rest), *limit = line + rest->length;

	for (const char *end; (end = memchr(line, '\n', limit - line)); line = end + 1) {
		/* A login script may print things too. */
		bool is_stray = fleet->options->json && (line[0] != '{' || end[-1] != '}');

		if (fd == STDERR_FILENO && !host->has_greeted && starts_with(line, REMOTE_GREETING))
			host->has_greeted = true;
		else if (fd == STDERR_FILENO || is_stray)
			add_line(fleet, host, STDERR_FILENO, line, end - line, &messages);
		else
			add_line(fleet, host, fd, line, end - line, &output);
	}
	if (rest->length)
		memmove(rest->bytes, line, limit - line);
	text_truncate(rest, limit - line);
	write_output(fleet, output.bytes, output.length);
	file_write_all(STDERR_FILENO, messages.bytes, messages.length);
}

static void reap(struct fleet *fleet, struct host *host)
{
	int pid = host->pid, status = 0;

	host->pid = 0;
	waitpid(pid, &status, 0);
	if (!status)
		return;
	fleet->has_failed = true;
	if (host->was_dropped)
		report_error("%s: stopped before it had %s", host->name,
			     host->has_greeted ? "finished" : "started");
	else if (WIFSIGNALED(status))
		report_error("%s: ssh was ended by signal %d", host->name, WTERMSIG(status));
	else if (WEXITSTATUS(status) == STATUS_OF_SSH)
		report_error("%s: %s", host->name,
			     host->has_greeted ?
				     "the connection was lost, or spile was killed there" :
				     "cannot connect");
	else if (WEXITSTATUS(status) == STATUS_NOT_FOUND && !host->has_greeted)
		report_error(
			"%s: cannot run %s there\ninstall it, or name it with --remote-command",
			host->name, fleet->options->remote_command);
	else
		report_error("%s: spile ended with status %d", host->name, WEXITSTATUS(status));
}

static void receive(struct fleet *fleet, struct host *host, int fd)
{
	const struct script_options *options = fleet->options;
	bool is_alone =
		options->remotes.count == 1 && !options->has_remote_prefix && !options->json;
	struct text *rest = &host->unfinished[fd];
	char chunk[64 * 1024];
	ssize_t count = read(host->fds[fd], chunk, sizeof(chunk));

	if (count > 0 && is_alone && fd == STDOUT_FILENO)
		write_output(fleet, chunk, count);
	else if (count > 0)
		text_add(rest, chunk, count);
	if (count <= 0 ? rest->length : rest->length > LINE_LIMIT)
		text_add_char(rest, '\n');
	pass_lines(fleet, host, fd);
	if (count > 0)
		return;
	close(host->fds[fd]);
	host->fds[fd] = -1;
	if (host->pid && host->fds[STDOUT_FILENO] < 0 && host->fds[STDERR_FILENO] < 0)
		reap(fleet, host);
}

/* Returns false once every host has ended. */
static bool poll_hosts(struct fleet *fleet)
{
	size_t count = 3 * fleet->hosts.count;
	AUTO_FREE struct pollfd *polled = xcalloc(count + 1, sizeof(*polled));
	bool is_running = false;

	for (size_t i = 0; i < count; i++) {
		const struct host *host = &fleet->hosts.items[i / 3];
		bool is_idle = i % 3 == STDIN_FILENO && host->sent == host->unfinished->length;

		polled[i] = (struct pollfd){ .fd = is_idle || !host->pid ? -1 : host->fds[i % 3],
					     .events = i % 3 == STDIN_FILENO ? POLLOUT : POLLIN };
		is_running |= host->pid != 0;
	}
	polled[count] = (struct pollfd){ .fd = signals_watch(SIGUSR2), .events = POLLIN };
	if (!is_running || poll(polled, count + 1, -1) < 0)
		return is_running;
	if (polled[count].revents && signals_consume(SIGUSR2))
		output_files_switch(&fleet->files);
	for (size_t i = 0; i < count; i++) {
		if (polled[i].revents && i % 3 == STDIN_FILENO)
			send_request(&fleet->hosts.items[i / 3]);
		else if (polled[i].revents)
			receive(fleet, &fleet->hosts.items[i / 3], (int)(i % 3));
	}
	return true;
}

static bool check_hosts(const struct names *hosts)
{
	vec_for_each(each, hosts) {
		const char *name = *each;

		if (name[0] && name[0] != '-' && !starts_with(name, "unix:") &&
		    (!strstr(name, "://") || starts_with(name, "ssh://") || streq(name, direct)))
			continue;
		report_error("--remote takes [USER@]HOST[:PORT], ssh://[USER@]HOST[:PORT] or %s, "
			     "not '%s'",
			     direct, name);
		return false;
	}
	return true;
}

static void run_hosts(struct fleet *fleet, const char *script, int argc, char **argv)
{
	const struct sigaction heartbeat = { .sa_handler = send_heartbeat, .sa_flags = SA_RESTART };

	vec_for_each(name, &fleet->options->remotes) {
		struct host host = { *name, fleet->hosts.count, .fds = { -1, -1, -1 } };

		write_request(&host, script, argc, argv);
		fleet->has_failed |= !start(fleet->options, &host);
		vec_push(&fleet->hosts, host);
	}
	running = fleet;
	signal(SIGPIPE, SIG_IGN);
	signals_on_stop(stop);
	sigaction(SIGALRM, &heartbeat, NULL);
	alarm(REMOTE_HEARTBEAT_S);
	while (poll_hosts(fleet))
		continue;
	signals_on_stop(SIG_DFL);
	signal(SIGALRM, SIG_IGN);
	running = NULL;
	vec_for_each(host, &fleet->hosts) {
		for (int fd = 0; fd < 3; fd++) {
			close_descriptor(&host->fds[fd]);
			text_free(&host->unfinished[fd]);
		}
	}
	vec_free(&fleet->hosts);
}

bool remote_run(const struct script_options *options, const char *script, int argc, char **argv)
{
	struct fleet fleet = { options, .files = options->files };
	struct output_files *files = &fleet.files;
	struct error error;

	if (!check_hosts(&options->remotes))
		return false;
	if (!output_files_open(files, STDOUT_FILENO, &error) ||
	    !output_files_begin(files, &error)) {
		report_error("%s", error.text);
		return output_files_close(files, false);
	}

	struct diag_sink outer = process_diagnostics.json;

	if (options->json)
		process_diagnostics.json =
			(struct diag_sink){ write_output, &fleet, files->pattern != NULL };
	run_hosts(&fleet, script, argc, argv);
	process_diagnostics.json = outer;
	return output_files_close(files, !fleet.has_failed);
}
