/* Takes 300 page faults in its own code and, in turn with those, 300 inside the kernel. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	ROUNDS = 300
};

int main(void)
{
	size_t page = getpagesize();
	int zeros = open("/dev/zero", O_RDONLY);
	char *memory = mmap(NULL, page * 2 * ROUNDS, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (zeros < 0 || memory == MAP_FAILED)
		return 1;
	madvise(memory, page * 2 * ROUNDS, MADV_NOHUGEPAGE);
	for (int round = 0; round < ROUNDS; round++, memory += 2 * page) {
		getppid();
		*(volatile char *)memory = 1;
		if (read(zeros, memory + page, 1) != 1)
			return 1;
		getpgrp();
	}
	return 0;
}
