/*
 * supervise LIST: runs tests one after another on the machine under test. Each line of LIST is a
 * time limit in seconds and a shell command, which gets an empty folder and a process group of its
 * own. For each, this prints "STATUS MILLISECONDS SIZE", a newline and SIZE bytes of its output.
 */
#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	STATUS_TIMED_OUT = -1,
	OUTPUT_KEPT = 16384
};

static volatile sig_atomic_t running_group;

static void stop(int signal_number)
{
	if (running_group)
		kill(-running_group, SIGKILL);
	_exit(128 + signal_number);
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static pid_t start(const char *command, const char *folder, int output)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child > 0)
		return child;
	if (setsid() < 0 || chdir(folder) || dup2(output, 1) < 0 || dup2(output, 2) < 0)
		err(1, "cannot enter %s", folder);
	execl("/bin/sh", "sh", "-c", command, NULL);
	err(1, "/bin/sh");
}

/* Waits for the test to end, then ends whatever it left running. */
static int finish(pid_t child, int seconds)
{
	struct pollfd ended = { .fd = (int)syscall(SYS_pidfd_open, child, 0), .events = POLLIN };
	int status;

	if (ended.fd < 0)
		err(1, "pidfd_open");
	bool in_time = poll(&ended, 1, seconds * 1000) == 1;

	close(ended.fd);
	kill(-child, SIGKILL);
	if (waitpid(child, &status, 0) < 0)
		err(1, "waitpid");
	if (!in_time)
		return STATUS_TIMED_OUT;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void report(int status, long elapsed, int output)
{
	static char tail[OUTPUT_KEPT];
	off_t size = lseek(output, 0, SEEK_END);
	ssize_t kept =
		pread(output, tail, sizeof(tail), size > OUTPUT_KEPT ? size - OUTPUT_KEPT : 0);

	if (kept < 0)
		err(1, "cannot read a test's output");
	printf("%d %ld %zd\n", status, elapsed, kept);
	fwrite(tail, 1, kept, stdout);
	fflush(stdout);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	remove(path);
	return 0;
}

static void run(const char *command, int seconds)
{
	char folder[] = "/tmp/spile-test.XXXXXX";
	int output = memfd_create("output", MFD_CLOEXEC);
	long began = now_ms();

	if (output < 0 || fcntl(output, F_SETFL, O_APPEND) || !mkdtemp(folder))
		err(1, "cannot make room for a test");
	running_group = start(command, folder, output);
	int status = finish(running_group, seconds);

	running_group = 0;
	report(status, now_ms() - began, output);
	close(output);
	nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int main(int argc, char **argv)
{
	FILE *list = argc == 2 ? fopen(argv[1], "re") : NULL;
	char *line = NULL;
	size_t capacity = 0;

	if (!list)
		errx(2, "usage: supervise LIST");
	/* A shell that starts us in the background ignores these, and tests would inherit that. */
	signal(SIGQUIT, SIG_DFL);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	while (getline(&line, &capacity, list) > 0) {
		char *command;
		int seconds = (int)strtol(line, &command, 10);

		run(command, seconds);
	}
	free(line);
	fclose(list);
	return 0;
}
