/*
 * relocated move|copy|archive FILE OFFSET: calls getppid() from code that the kernel does not know
 * as part of an ELF file, and then sleeps if $NAP is set.
 */
// build relocated:
// build librelocated.so: -shared -fPIC -DLIBRARY
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	PAGE = 4096
};

#ifdef LIBRARY

/* It needs no relocation, so it can run wherever it is mapped. */
long member(long (*callback)(void))
{
	return callback() + 1;
}

#else

extern char _init[], etext[]; // NOLINT(bugprone-reserved-identifier)

__attribute__((noipa)) static long inner(void)
{
	long parent = getppid();

	usleep(getenv("NAP") ? 100 * 1000 * 1000 : 300 * 1000);
	return parent;
}

__attribute__((noipa)) static long outer(void)
{
	return inner() + 1;
}

/* As loaders do that put code on huge pages. A change of protection makes the kernel report it. */
static int move_text(int reports)
{
	char *from = _init - (size_t)_init % PAGE;
	size_t size = (size_t)(etext - from + PAGE - 1) / PAGE * PAGE;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, from, size);
	return mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	       mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, from) != from ||
	       (reports && mprotect(from, size, PROT_READ | PROT_WRITE | PROT_EXEC)) || !outer();
}

/* Calls the function at @offset in an archive. */
static int call_member(const char *path, long offset)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(path, O_RDONLY),
			  offset - offset % PAGE);
	long (*member)(long (*)(void)) = (long (*)(long (*)(void)))(page + offset % PAGE);

	return page == MAP_FAILED || member(outer) < 2;
}

int main(int argc, char **argv)
{
	int status = argc == 4 ? call_member(argv[2], strtol(argv[3], NULL, 0)) :
				 move_text(argc > 1 && !strcmp(argv[1], "copy"));

	exit(status);
}

#endif
