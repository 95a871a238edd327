#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/inputs.h"

bool file_read_descriptor(int fd, const char *name, struct text *text, struct error *error)
{
	inputs_add(fd);
	for (;;) {
		size_t length = text->length, room = MAX(length, 4096);
		ssize_t got = read(fd, text_extend(text, room), room);

		text_truncate(text, length + MAX(got, 0));
		if (!got)
			return true;
		if (got < 0 && errno != EINTR)
			return fail_errno(error, "cannot read %s", name);
	}
}

bool file_read(const char *path, struct text *text, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(error, "cannot open %s", path);
	return file_read_descriptor(fd, path, text, error);
}

int file_reopen(int handle)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", handle);

	/* Without O_NONBLOCK, a lease on the file could stall the open. */
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

static ssize_t write_printable(void *cookie UNUSED, const char *bytes, size_t size)
{
	const char *end = bytes + size;
	AUTO_TEXT struct text text = {};

	for (const char *newline; (newline = memchr(bytes, '\n', end - bytes));
	     bytes = newline + 1) {
		text_add_printable(&text, bytes, newline - bytes);
		text_add_char(&text, '\n');
	}
	text_add_printable(&text, bytes, end - bytes);
	return file_write_all(STDOUT_FILENO, text.bytes, text.length) ? (ssize_t)size : 0;
}

void file_make_stdout_printable(void)
{
	stdout = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_printable }) ?:
											       stdout;
	if (isatty(STDOUT_FILENO))
		setlinebuf(stdout);
}
