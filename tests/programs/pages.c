/*
 * pages: maps three pages at 0x20000000, reads the first and then writes it, writes the second,
 * unmaps them, and grows its heap by five pages. pages greedy: touches memory until it is killed.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *map(void *address, size_t size)
{
	void *memory =
		mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

int main(int argc, char **argv __attribute__((unused)))
{
	long page = getpagesize();

	if (argc > 1)
		for (;;)
			memset(map(NULL, 1 << 20), 1, 1 << 20);

	volatile char *bytes = map((void *)0x20000000, 3 * page);

	bytes[0] = (char)(bytes[0] + 1);
	bytes[page] = 1;
	munmap((void *)bytes, 3 * page);
	return sbrk(5 * page) == (void *)-1;
}
