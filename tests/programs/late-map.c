/* Runs code that it has made, and names that in a perf map only as it exits. It prints the path. */
// build late-map on x86_64:
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char count_down[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";

int main(void)
{
	void *code = mmap(NULL, sizeof(count_down), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];

	memcpy(code, count_down, sizeof(count_down));
	while (clock() < CLOCKS_PER_SEC / 5)
		((void (*)(long))code)(1000000);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx %zx made_at_run_time\n", (long)code, sizeof(count_down));
	puts(path);
	return fclose(map);
}
