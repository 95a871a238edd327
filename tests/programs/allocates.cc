/* Leaks ten blocks of a size of its own from each way to allocate, and frees larger ones. */
// build allocates:
// build allocates-static on x86_64: -static
// build allocates-jemalloc on x86_64: -l:libjemalloc.so.2
#include <cstdlib>
#include <malloc.h>

static void *volatile kept;
static volatile int rounds = 10;

int main()
{
	for (int i = 0; i < rounds; i++) {
		void *block = nullptr;

		kept = malloc(70010);
		kept = calloc(7002, 10);
		kept = posix_memalign(&block, 64, 70030) ? nullptr : block;
		kept = aligned_alloc(64, 70400);
		kept = memalign(128, 70050);
		kept = new char[70060];
		kept = malloc(90000);
		kept = realloc(kept, 70070);
		kept = aligned_alloc(4096, 94208);
		free(kept);
		kept = new char[95000];
		delete[] static_cast<char *>(kept);
	}
}
