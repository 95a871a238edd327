/*
 * What the translator needs of a machine. A back end is a folder that defines these functions, and
 * a build has only that of its own machine. Places in the cache are offsets from its start.
 *
 * Generated code reaches its struct shared_thread by a register of the back end's choice, and saves
 * the program's registers only there. Each instruction of it lies under a mark; see code.h. For all
 * but logging a link it calls the helper, a routine of the back end's that follows layout.h.
 */
#pragma once

#include "path/translate/thread.h"

/* The largest cache that the machine's jumps can span. */
extern const u32 backend_cache_limit;

/* Emits the helper, and at offset 0 the code for indirect branches that have no landing yet. */
void backend_begin(struct cache_code *code);

/*
 * Emits a block, with cache_begin_block() and cache_add_exit(), in at most BLOCK_ROOM bytes.
 * Returns NULL, and emits nothing, if its first instruction must be stepped or cannot be part of
 * such a block. Only a root, or a block that follows a branch with no target, may go to a landing.
 */
struct block *backend_translate(struct cache *cache, int tid, const struct space_mapping *mapping,
				struct block_plan *plan);

/* Emits the jump of an exit, and its mark. */
void backend_emit_exit(struct cache *cache, u32 exit);

/*
 * Emits code that logs @number and jumps to @target, the translation of @address. It logs the time
 * too at the end of a segment of the log, or always if @logs_time.
 */
void backend_emit_link(struct cache *cache, u32 number, u64 address, u32 target, bool logs_time);

/*
 * An indirect branch looks for its landing by a *key*: its target, perhaps with bits that tell what
 * kind of branch it is. The last function says whether the processor would let it land there.
 */
u64 backend_landing_address(u64 key);
u32 backend_landing_slot(u64 key);
bool backend_may_land(struct cache *cache, int tid, u64 key);

/*
 * Emits the start of a landing, which falls into its link if the branch has @key, and otherwise
 * jumps to @next. Returns that jump.
 */
u32 backend_emit_landing(struct cache_code *code, u64 key, u32 next);

/* Changes the target of an exit's or a landing's jump, while threads may be running it. */
void backend_redirect(struct cache_code *code, u32 jump, u32 target);

/* Emits the stub of an exit. The second gives the .flags of a mark that is so far into one. */
void backend_emit_exit_stub(struct cache_code *code, u64 native_address);
u8 backend_exit_stub_borrows(u32 within);

/* Has a thread that waits in an exit's stub go on as the exit now does, which is to @offset. */
void backend_answer(struct cache_thread *thread, u32 offset);

/* Whether the machine lets this system call be made from the cache. */
bool backend_can_call(long number);

/* Why the thread's process cannot be translated at all, or NULL. */
const char *backend_obstacle(const struct task *task);

/* Whether the thread's registers let it enter the cache now. */
bool backend_can_enter(const struct task *task);

/* Points the stopped thread's register at its struct shared_thread, which is at @self. */
void backend_enter(struct cache_thread *thread, u64 self);

/* Undoes that. Returns whether the thread was in the helper, from which it is made to return. */
bool backend_leave(struct cache_thread *thread);

/* Restores the registers that were borrowed at @mark. The pc is already the program's. */
void backend_restore(struct cache_thread *thread, struct code_mark mark);

/* Reads the counter whose values the helper logs as times. */
u64 backend_read_counter(void);
