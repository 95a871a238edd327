/* The address space of traced threads: its memory, and which of that is code. */
#pragma once

#include "base/ranges.h"
#include "base/text.h"
#include "path/tracer/catalog.h"
#include "sys/short_write.h"

static inline bool range_contains(struct range range, u64 address)
{
	return address >= range.start && address < range.end;
}

static inline bool ranges_overlap(struct range a, struct range b)
{
	return MAX(a.start, b.start) < MIN(a.end, b.end);
}

enum {
	CODE_WINDOW = 2048
};

struct space_mapping {
	struct maps_entry entry;
	struct catalog_object *object; /* once it is needed */
	bool is_rewritable;	       /* through its file, or /proc/PID/mem */
	enum {
		GUARD_UNKNOWN,
		GUARD_NONE,
		GUARD_BTI
	} guard;
};

/* What the program has where the recorder has put a jump. */
struct hidden_patch {
	u64 address;
	u8 size, original[7];
};

struct traced_space {
	struct catalog *catalog;
	unsigned users;
	int memory_fd, maps_fd;
	const char *obstacle; /* to recording it at all, or NULL */
	bool is_rewritable;   /* some process has opened its /proc/PID/mem for writing */
	bool is_unwatched;    /* its threads may make system calls unseen */
	struct text maps;
	VEC(struct hidden_patch) patches; /* by address */
	struct ranges timed; /* by address: the functions whose calls and returns read the clock */

	/* The last piece of constant code that was read. */
	struct range window;
	u8 window_bytes[CODE_WINDOW];
	VEC(struct space_mapping) mappings; /* the executable ones, in order; may lack new ones */

	u64 syscall_instruction; /* see space_syscall_instruction(); 0 if not known */
	struct write_finishers finishers;
	void *source_data; /* for the source that runs its threads */
};

#define SPACE_LACKS_DESCRIPTORS "spile has too few file descriptors; raise ulimit -Hn"

/* Its first user is the caller. If its memory cannot be opened, it appears to have no code. */
struct traced_space *space_create(struct catalog *catalog, int tid);
void space_destroy(struct traced_space *space);

/* These ignore the protection of pages. The second does not see the .patches. */
bool space_read(const struct traced_space *space, u64 address, void *bytes, size_t size);
size_t space_read_some(const struct traced_space *space, u64 address, void *bytes, size_t size);
bool space_write(const struct traced_space *space, u64 address, const void *bytes, size_t size);

/*
 * The executable mapping at @address, or NULL. It lasts until the next call. To look for new
 * mappings too, give any thread of the space as @tid; otherwise 0.
 */
const struct space_mapping *space_mapping(struct traced_space *space, int tid, u64 address);

/* Whether an indirect branch to @address must find a landing pad, as under aarch64's BTI. */
bool space_is_guarded(struct traced_space *space, int tid, u64 address);

/* As space_read_some(), up to the end of @mapping. It is quick for code near the last. */
size_t space_read_code(struct traced_space *space, const struct space_mapping *mapping, u64 address,
		       void *bytes, size_t size);

/* The one of .timed that holds @address, or NULL. */
const struct range *space_timed_function(const struct traced_space *space, u64 address);

/* The address of some system call instruction, for injection; or 0. @tid is any of its threads. */
u64 space_syscall_instruction(struct traced_space *space, int tid);

/* Reads the mappings again, and gives those that it had and that are no longer the same. */
struct ranges space_find_unmapped(struct traced_space *space, int tid);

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

/* If @trap is a breakpoint over its file's code, decodes that and returns its region; or else 0. */
u32 space_decode_probed(struct traced_space *space, int tid, const struct instruction *trap,
			struct instruction *probed);
