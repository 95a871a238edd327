/* The address space of traced threads: its memory, and which of that is code. */
#pragma once

#include "base/ranges.h"
#include "base/text.h"
#include "path/tracer/catalog.h"

static inline bool range_contains(struct range range, u64 address)
{
	return address >= range.start && address < range.end;
}

static inline bool ranges_overlap(struct range a, struct range b)
{
	return MAX(a.start, b.start) < MIN(a.end, b.end);
}

struct space_mapping {
	struct maps_entry entry;
	struct catalog_object *object; /* once it is needed */
	bool is_rewritable;	       /* through its file, or /proc/PID/mem */
};

struct traced_space {
	struct catalog *catalog;
	unsigned users;
	int memory_fd, maps_fd;
	const char *obstacle; /* to recording it at all, or NULL */
	bool is_rewritable;   /* some process has opened its /proc/PID/mem for writing */
	struct text maps;
	VEC(struct space_mapping) mappings; /* the executable ones, in order; may lack new ones */

	u64 syscall_instruction; /* see space_syscall_instruction(); 0 if not known */
	u64 write_finisher;	 /* see sys/short_write.h; 0 until it is needed */
	void *source_data;	 /* for the source that runs its threads */
};

#define SPACE_LACKS_DESCRIPTORS "spile has too few file descriptors; raise ulimit -Hn"

/* Its first user is the caller. If its memory cannot be opened, it appears to have no code. */
struct traced_space *space_create(struct catalog *catalog, int tid);
void space_destroy(struct traced_space *space);

/* These ignore the protection of pages. */
bool space_read(const struct traced_space *space, u64 address, void *bytes, size_t size);
size_t space_read_some(const struct traced_space *space, u64 address, void *bytes, size_t size);
bool space_write(const struct traced_space *space, u64 address, const void *bytes, size_t size);

/*
 * The executable mapping at @address, or NULL. It lasts until the next call. To look for new
 * mappings too, give any thread of the space as @tid; otherwise 0.
 */
const struct space_mapping *space_mapping(struct traced_space *space, int tid, u64 address);

/* The address of some system call instruction, for injection; or 0. @tid is any of its threads. */
u64 space_syscall_instruction(struct traced_space *space, int tid);

/* Says that the mappings between two addresses may have changed. */
void space_forget(struct traced_space *space, struct range range);

/* Whether its code can change unseen by the tracer, and can be read by the program to check. */
static inline bool space_is_volatile(const struct space_mapping *mapping)
{
	return mapping->entry.writable ||
	       (mapping->entry.readable && (mapping->entry.shared || mapping->is_rewritable));
}

/* The region of the recording for @code, which was just read at @address. */
u32 space_region(struct traced_space *space, int tid, u64 address, const u8 *code, size_t size);

/*
 * Decodes the instruction at @address, and returns its place. Where there is none, its length is 0
 * and the place has no region.
 */
struct path_place space_decode(struct traced_space *space, int tid, u64 address,
			       struct instruction *instruction, u8 code[INSTRUCTION_MAX_LENGTH]);
