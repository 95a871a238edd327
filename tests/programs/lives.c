/*
 * lives: starts one thread, and then one child after another. The first exits with 3, the second
 * fails to run a program and then runs this one to exit with 0, the third is killed by SIGTERM, and
 * the fourth leaves an orphan that calls close(-77). Their IDs go to the file `ids`, as shell
 * variables.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int ids;

static void note(const char *name)
{
	dprintf(ids, "%s=%d\n", name, gettid());
}

static void *thread(void *name)
{
	note(name);
	return NULL;
}

/* True in the child. The parent goes on once it has ended. */
static int in_child(const char *name)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child)
		waitpid(child, NULL, 0);
	else
		note(name);
	return !child;
}

static void leave_orphan(void)
{
	pid_t parent = getpid();

	if (fork() == 0) {
		note("orphan");
		while (getppid() == parent)
			usleep(1000);
		close(-77);
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	pthread_t worker;
	int ends[2];
	char byte;

	if (argc > 1)
		return 0;
	ids = open("ids", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666);
	note("main");
	if (ids < 0 || pthread_create(&worker, NULL, thread, "thread") ||
	    pthread_join(worker, NULL))
		errx(1, "cannot start");
	if (in_child("exiting"))
		_exit(3);
	if (in_child("running")) {
		execl("/no/such/program", "none", NULL);
		execl(argv[0], "lives", "two words", NULL);
		_exit(1);
	}
	if (in_child("killed"))
		raise(SIGTERM);
	if (pipe(ends))
		err(1, "pipe");
	if (in_child("leaving"))
		leave_orphan();
	close(ends[1]);
	return read(ends[0], &byte, 1) != 0;
}
