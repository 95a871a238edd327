/* The kernel's own monotonic clock, which BPF, perf and ftrace read whatever the time namespace. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/file.h"

/* /proc gives the offsets of the namespace for a process's children, which may not be its own. */
static bool read_offset(const char *process, const struct stat *wanted, s64 *offset)
{
	AUTO_FREE char *link = xasprintf("/proc/%s/ns/time_for_children", process);
	AUTO_FREE char *path = xasprintf("/proc/%s/timens_offsets", process);
	AUTO_TEXT struct text text = {};
	struct stat namespace;
	char *rest;

	if (stat(link, &namespace) || namespace.st_ino != wanted->st_ino ||
	    !file_read(path, &text, IGNORE_ERROR) || !starts_with(text_string(&text), "monotonic"))
		return false;
	*offset = strtoll(text.bytes + strlen("monotonic"), &rest, 10) * 1000000000;
	*offset += strtoll(rest, NULL, 10);
	return true;
}

static s64 offset_ns;

#define INITIAL_NAMESPACE 0xeffffffa

/* It runs before main(), since signal handlers and threads read the clock too. */
__attribute__((constructor)) static void find_offset(void)
{
	struct stat own;

	if (stat("/proc/self/ns/time", &own) || own.st_ino == INITIAL_NAMESPACE)
		return;

	AUTO_FREE char *parent = xasprintf("%d", getppid());

	if (!read_offset("self", &own, &offset_ns))
		read_offset(parent, &own, &offset_ns);
}

u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_ns(now) - offset_ns;
}

u64 monotonic_to_local(u64 time_ns)
{
	return time_ns + offset_ns;
}

s64 monotonic_offset_of(int pid)
{
	AUTO_FREE char *name = xasprintf("%d", pid);
	AUTO_FREE char *link = xasprintf("/proc/%d/ns/time", pid);
	struct stat namespace;
	s64 offset = offset_ns;

	if (stat(link, &namespace) || namespace.st_ino == INITIAL_NAMESPACE)
		return 0;
	read_offset(name, &namespace, &offset);
	return offset;
}
