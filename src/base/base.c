#include "base/base.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void free_pointer(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void close_descriptor(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

void report_bug(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "spile: this is a bug in spile, at %s:%d: ", file, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	abort();
}

static void *allocated(void *memory)
{
	if (!memory) {
		fputs("ERROR: out of memory\n", stderr);
		exit(1);
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return allocated(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(count ?: 1, size ?: 1));
}

void *xrealloc(void *memory, size_t size)
{
	return allocated(realloc(memory, size ?: 1));
}

void *xmalloc_large(size_t size)
{
	char *memory = xmalloc(size);
	size_t page = getpagesize(), skipped = -(uintptr_t)memory % page;

	if (size > skipped + page)
		madvise(memory + skipped, (size - skipped) / page * page, MADV_POPULATE_WRITE);
	return memory;
}

char *xstrdup(const char *string)
{
	return allocated(strdup(string));
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;
	char *string;

	va_start(arguments, format);
	if (vasprintf(&string, format, arguments) < 0)
		string = NULL;
	va_end(arguments);
	return allocated(string);
}

bool ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), suffix_length = strlen(suffix);

	return length >= suffix_length && streq(string + length - suffix_length, suffix);
}

bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?[") != NULL;
}

bool glob_matches(const char *pattern, const char *name)
{
	return fnmatch(pattern, name, 0) == 0;
}

u64 round_up_to_power_of_two(u64 value)
{
	return value <= 1 ? 1 : 1ULL << (64 - __builtin_clzll(value - 1));
}
