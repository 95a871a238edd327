/*
 * untouched: passes access() paths, and look() numbers, on pages that it has never touched.
 * `untouched swap` does the same with pages that it has written to and had swapped out.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	FAR = 1 << 20,
	SIZE = 8 * FAR,
	WORDS = FAR / sizeof(long)
};

struct {
	long before[WORDS], middle, after[WORDS];
} data = { .middle = 1234 };
const long constants[2 * WORDS] = { [WORDS] = 55 };
long zeros[2 * WORDS];

__attribute__((noipa)) void look(const char *what, const void *at)
{
	__asm__ volatile("" : : "r"(what), "r"(at) : "memory");
}

static char *map(int fd, int flags)
{
	char *bytes = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);

	if (bytes == MAP_FAILED)
		err(1, "mmap");
	madvise(bytes, SIZE, MADV_NOHUGEPAGE);
	return bytes;
}

static char *written(char *bytes)
{
	bytes[0] = 1;
	return bytes;
}

static void put(int fd, const char *path, off_t offset)
{
	if (pwrite(fd, path, strlen(path) + 1, offset) < 0)
		err(1, "pwrite");
}

static void show(const char *what, const char *at)
{
	look(what, at);
	faccessat(77, at, F_OK, 0);
}

static char *swapped(char *bytes)
{
	unsigned char is_resident = 1;

	memcpy(bytes + FAR, "/new", sizeof("/new"));
	/* A page that has only just been made may not be on the kernel's lists yet. */
	for (int i = 0; i < 100 && is_resident & 1; i++)
		if (madvise(bytes + FAR, 1, MADV_PAGEOUT) || mincore(bytes + FAR, 1, &is_resident))
			err(1, "madvise");
	return bytes + FAR;
}

static char *watched(char *bytes)
{
	int fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	struct uffdio_register range = { .range = { (unsigned long)bytes, SIZE },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };

	if (ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	    ioctl(fd, UFFDIO_REGISTER, &range))
		err(1, "userfaultfd");
	return bytes;
}

int main(int argc, char **argv __attribute__((unused)))
{
	const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS, shared = MAP_SHARED | MAP_ANONYMOUS;
	int fd = open("paths", O_RDWR | O_CREAT | O_TRUNC, 0666);
	char *forbidden = map(-1, anonymous);

	put(fd, "/in/a/file", 100);
	put(fd, "/across/two/pages", FAR - 6);
	put(fd, "/far/away", 4L * FAR);
	if (argc > 1) {
		look("file", swapped(map(fd, MAP_PRIVATE)));
		look("anonymous", swapped(map(-1, anonymous)));
		look("shared", swapped(map(-1, shared)));
		look("userfaultfd", watched(map(-1, anonymous)));
		return 0;
	}
	data.before[0] = zeros[0] = 1;
	show("file", map(fd, MAP_PRIVATE) + 100);
	show("across", map(fd, MAP_PRIVATE) + FAR - 6);
	show("written file", written(map(fd, MAP_PRIVATE)) + FAR - 6);
	show("far in written file", written(map(fd, MAP_PRIVATE)) + 4L * FAR);
	show("anonymous", map(-1, anonymous));
	show("written anonymous", written(map(-1, anonymous)) + FAR);
	show("shared", written(map(-1, shared)) + FAR);
	show("past the file", map(fd, MAP_PRIVATE) + 6L * FAR);
	mprotect(forbidden, SIZE, PROT_NONE);
	show("forbidden", forbidden);
	return 0;
}
