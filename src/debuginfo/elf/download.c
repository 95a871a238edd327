#include "debuginfo/elf/download.h"

#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "sys/packages.h"

enum {
	PATIENCE_NS = 500 * 1000 * 1000
};

static void tell_of_wait(const struct build_id *id)
{
	report_hint_to(&process_diagnostics,
		       "waiting for debuginfod to send the debug info of build %s; unset "
		       "DEBUGINFOD_URLS to go without",
		       build_id_format(id).digits);
}

#ifdef HAVE_DEBUGINFOD

#include <elfutils/debuginfod.h>

static _Thread_local struct awaited_download {
	const struct build_id *id;
	u64 due_ns; /* when to tell the user; 0 once that is done */
} awaited;

/* The client calls this at least once a second, also while a server is silent. */
static int note_progress(debuginfod_client *client UNUSED, long done UNUSED, long total UNUSED)
{
	if (awaited.due_ns && monotonic_ns() > awaited.due_ns) {
		awaited.due_ns = 0;
		tell_of_wait(awaited.id);
	}
	return 0;
}

/* Loaded on demand: it pulls in libcurl and thirty more libraries, which take 10 ms to load. */
char *debuginfod_download(const struct build_id *id)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);

	if (!library) {
		diag_verbose(1, "DEBUGINFOD_URLS is set, but libdebuginfod is not installed");
		return NULL;
	}
	typeof(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	typeof(debuginfod_find_debuginfo) *find = dlsym(library, "debuginfod_find_debuginfo");
	typeof(debuginfod_end) *end = dlsym(library, "debuginfod_end");
	typeof(debuginfod_set_progressfn) *watch = dlsym(library, "debuginfod_set_progressfn");
	debuginfod_client *client = begin && find && end && watch ? begin() : NULL;
	char *path = NULL;

	if (client) {
		awaited = (struct awaited_download){ id, monotonic_ns() + PATIENCE_NS };
		watch(client, note_progress);

		int fd = find(client, id->bytes, (int)id->size, &path);

		if (fd >= 0)
			close(fd);
		else
			diag_verbose(1, "debuginfod has no %s: %s", build_id_format(id).digits,
				     strerror(-fd));
		end(client);
	}
	dlclose(library);
	return path;
}

#else

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

/* A static program runs the machine's own client, which knows its certificates and proxies. */
char *debuginfod_download(const struct build_id *id)
{
	typeof(build_id_format(id)) text = build_id_format(id);
	char *words[] = { "debuginfod-find", "debuginfo", text.digits, NULL }, *path = NULL;
	posix_spawn_file_actions_t actions;
	int ends[2], client;

	if (pipe2(ends, O_CLOEXEC))
		return NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	int failure = posix_spawnp(&client, *words, &actions, NULL, words, environ);
	FILE *answer = fdopen(ends[0], "r");

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (failure)
		diag_verbose(1,
			     "DEBUGINFOD_URLS is set, but %s cannot be run: install the package %s",
			     *words, package_name("", PACKAGE_DEBUGINFOD_FIND));
	else if (!poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, PATIENCE_NS / 1000 / 1000))
		tell_of_wait(id);
	if (fscanf(answer, "%m[^\n]", &path) != 1)
		diag_verbose(1, "debuginfod has no %s", text.digits);
	fclose(answer);
	if (!failure)
		waitpid(client, NULL, 0);
	return path;
}

#endif
