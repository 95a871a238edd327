/*
 * tenant STEP...: takes the steps in order. Each build has its own EDITION, and other offsets.
 *   work N        calls work(EDITION) N times
 *   spin          uses a tenth of a second of CPU time in spin()
 *   load LIBRARY  opens a build of libtenant.so, closing the one before
 *   serve N       calls its serve(), which returns its EDITION, N times, and prints the sum
 *   touch FILE    writes the thread's ID there
 *   await FILE    waits until that exists
 *   run COMMAND   has the shell run it
 *   orphan        goes on as a daemon; the first process ends once that has
 *   child FILE    goes on in a child, whose parent ends when FILE exists
 *   thread FILE   goes on in a thread; the main thread exits when FILE exists
 */
// build tenant:
// build tenant-2: -DEDITION=2 -O0
// build libtenant.so: -DLIBRARY -shared -fPIC
// build libtenant-2.so: -DEDITION=2 -DLIBRARY -shared -fPIC -O0
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef EDITION
#define EDITION 1
#endif

#ifdef LIBRARY

int edition = EDITION;

int serve(void)
{
	return edition;
}

#else

struct lease {
	char terms[EDITION * 8];
	int edition;
} lease = { .edition = EDITION };

static volatile long total;

__attribute__((noipa)) void work(int edition)
{
	total += edition;
}

__attribute__((noipa)) void spin(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		for (int i = 0; i < 100000; i++)
			total++;
}

static void await(const char *path)
{
	while (access(path, F_OK))
		usleep(2000);
}

static void touch(const char *path)
{
	FILE *file = fopen(path, "w");

	fprintf(file, "%d\n", gettid());
	fclose(file);
}

static void run(char *command)
{
	char *arguments[] = { "sh", "-c", command, NULL };
	int pid, status;

	if (posix_spawnp(&pid, "sh", NULL, NULL, arguments, environ) ||
	    waitpid(pid, &status, 0) < 0 || status)
		exit(1);
}

static void become_orphan(void)
{
	int ends[2];
	char byte;

	if (pipe(ends))
		exit(1);
	if (fork()) {
		close(ends[1]);
		exit((int)read(ends[0], &byte, 1));
	}

	int parent = setsid();

	if (fork())
		_exit(0);
	while (getppid() == parent)
		usleep(1000);
}

static void *library;

static void load(const char *path)
{
	if (library)
		dlclose(library);
	if (!(library = dlopen(path, RTLD_NOW)))
		exit(1);
}

static void call_library(int count)
{
	int (*serve)(void) = (int (*)(void))dlsym(library, "serve"), sum = 0;

	while (count--)
		sum += serve();
	dprintf(STDOUT_FILENO, "served %d\n", sum);
}

static void *take_steps(void *steps)
{
	for (char **next = steps; *next;) {
		const char *step = *next++;
		pthread_t thread;

		if (!strcmp(step, "work")) {
			for (int count = atoi(*next++); count--;)
				work(EDITION);
		} else if (!strcmp(step, "spin")) {
			spin();
		} else if (!strcmp(step, "load")) {
			load(*next++);
		} else if (!strcmp(step, "serve")) {
			call_library(atoi(*next++));
		} else if (!strcmp(step, "touch")) {
			touch(*next++);
		} else if (!strcmp(step, "await")) {
			await(*next++);
		} else if (!strcmp(step, "run")) {
			run(*next++);
		} else if (!strcmp(step, "orphan")) {
			become_orphan();
		} else if (!strcmp(step, "child")) {
			if (fork()) {
				await(*next);
				exit(0);
			}
			next++;
		} else {
			pthread_create(&thread, NULL, take_steps, next + 1);
			await(*next);
			pthread_exit(NULL);
		}
	}
	exit(0);
}

int main(int argc, char **argv)
{
	take_steps(argv + (argc > 0));
}

#endif
