/*
 * untouched: passes access() paths on pages that it has never touched: in a file, across two pages
 * of it, in anonymous memory, and in a private mapping of the file that it has written to.
 */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	FAR = 1 << 20
};

static char *map(int fd, int flags)
{
	char *bytes = mmap(NULL, 2L * FAR, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, 0);

	if (bytes == MAP_FAILED)
		err(1, "mmap");
	return bytes;
}

static void put(int fd, const char *path, off_t offset)
{
	if (pwrite(fd, path, strlen(path) + 1, offset) < 0)
		err(1, "pwrite");
}

int main(void)
{
	int fd = open("paths", O_RDWR | O_CREAT | O_TRUNC, 0666);
	char *written;

	put(fd, "/in/a/file", 100);
	put(fd, "/across/two/pages", FAR - 6);
	faccessat(77, map(fd, 0) + 100, F_OK, 0);
	faccessat(77, map(fd, 0) + FAR - 6, F_OK, 0);
	faccessat(77, map(-1, MAP_ANONYMOUS), F_OK, 0);
	written = map(fd, 0);
	written[FAR] = 1;
	faccessat(77, written + 100, F_OK, 0);
	return 0;
}
