#include "debuginfo/elf/download.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

/* Loaded on demand: it pulls in libcurl and thirty more libraries, which take 10 ms to load. */
static void *fetch(void *data)
{
	const struct build_id *id = data;
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);

	if (!library) {
		diag_verbose(1, "DEBUGINFOD_URLS is set, but libdebuginfod is not installed");
		return NULL;
	}
	typeof(debuginfod_begin) *begin = dlsym(library, "debuginfod_begin");
	typeof(debuginfod_find_debuginfo) *find = dlsym(library, "debuginfod_find_debuginfo");
	typeof(debuginfod_end) *end = dlsym(library, "debuginfod_end");
	debuginfod_client *client = begin && find && end ? begin() : NULL;
	char *path = NULL;

	if (client) {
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

#include "sys/packages.h"

/* A static program runs the machine's own client, which knows its certificates and proxies. */
static void *fetch(void *id)
{
	AUTO_FREE char *command =
		xasprintf("debuginfod-find debuginfo %s 2>/dev/null", build_id_format(id).digits);
	FILE *answer = popen(command, "re"); /* NOLINT(cert-env33-c): the ID is only digits */
	char *path = NULL;

	if (!answer || fscanf(answer, "%m[^\n]", &path) != 1)
		diag_verbose(1, "debuginfod has no %s, or the package %s is not installed",
			     build_id_format(id).digits, package_name("", PACKAGE_DEBUGINFOD_FIND));
	if (answer)
		pclose(answer);
	return path;
}

#endif

/* Not every version of the client tells of its progress while a server is silent. */
char *debuginfod_download(const struct build_id *id)
{
	struct timespec due;
	pthread_t thread;
	void *path;

	if (pthread_create(&thread, NULL, fetch, (void *)id))
		return fetch((void *)id);
	clock_gettime(CLOCK_REALTIME, &due);
	due.tv_sec++;
	if (pthread_timedjoin_np(thread, &path, &due)) {
		report_hint_to(&process_diagnostics,
			       "waiting for debuginfod to send the debug info of build %s; unset "
			       "DEBUGINFOD_URLS to go without",
			       build_id_format(id).digits);
		pthread_join(thread, &path);
	}
	return path;
}
