/*
 * Memory that is shared with a traced process, by which it can tell that the recorder has died. The
 * first word of its last page is a robust futex, in which the kernel then sets FUTEX_OWNER_DIED.
 */
#pragma once

#include "base/base.h"

#ifdef __aarch64__
#define LIFELINE_PAGE 65536 /* the largest that a kernel may use */
#else
#define LIFELINE_PAGE 4096
#endif

/* Maps @size bytes of @fd, which the process has at @address. Returns NULL with errno set. */
void *lifeline_map(int fd, size_t size, u64 address);

/* To the process, this is the same as the recorder's death. */
void lifeline_unmap(void *memory, size_t size);
