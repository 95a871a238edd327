/* The running kernel's memory, through /proc/kcore. Its code reads as it has been patched. */
#pragma once

#include <elf.h>

#include "base/error.h"

/* Starts zeroed, and is opened by the first read. */
struct kcore {
	int fd;
	Elf64_Phdr *segments;
	size_t segment_count;
};

bool kcore_open(struct kcore *core, struct error *error);
bool kcore_read(struct kcore *core, u64 address, void *bytes, size_t size, struct error *error);
void kcore_close(struct kcore *core);
