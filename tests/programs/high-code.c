/*
 * Calls inner() through a copy of outer() that is mapped as high as the kernel allows, and prints
 * how many bits that address has. On aarch64 the return addresses are signed.
 */
// build high-code on aarch64: -mbranch-protection=pac-ret
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

extern const char __executable_start[], etext[]; /* NOLINT: the linker's names */

__attribute__((noinline)) int inner(void)
{
	__asm__ volatile("");
	return 1;
}

__attribute__((noinline)) int outer(int (*callee)(void))
{
	return callee() + 1;
}

int main(void)
{
	char *copy = mmap((void *)(1ULL << 51), etext - __executable_start, PROT_READ | PROT_EXEC,
			  MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);

	if (copy == MAP_FAILED)
		err(1, "mmap");

	int (*far_outer)(int (*)(void)) =
		(void *)(copy + ((const char *)outer - __executable_start));

	printf("%d bits\n", 64 - __builtin_clzl((uintptr_t)copy));
	return far_outer(inner) != 2;
}
