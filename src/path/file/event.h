/*
 * What a recording is made of, for those who write one and those who read one.
 *
 * A thread's path is a stream of events. Each has a place that control came from and a place that
 * it went to. Between one event's destination and the next one's origin, instructions ran in a
 * straight line, so every instruction follows from the events and the code.
 *
 * Objects, regions, edges and streams are each numbered from 1, and 0 means none.
 */
#pragma once

#include "arch/decode.h"
#include "debuginfo/elf/object.h"

/* The numbers of these enumerations are in files. Add to them, and never change them. */
enum path_kind {
	/* Edges. Up to PATH_SYSCALL, the instruction at .from ran. */
	PATH_JUMP = 1,
	PATH_CONDITIONAL = 2,
	PATH_CALL = 3,
	PATH_INDIRECT_JUMP = 4,
	PATH_INDIRECT_CALL = 5,
	PATH_RETURN = 6,
	PATH_SYSCALL = 7, /* .to is the next instruction */
	PATH_FALL = 8,	  /* no branch: the same address, in another region */
	PATH_ENTER = 9,	  /* the function at .to was called: from .from, if that is known */
	PATH_LEAVE = 10,  /* a function returned: the one that starts at .from, if that is known */

	/* Notes. The instruction at .from has not run. */
	PATH_START = 16,  /* .value is the thread that made this one, or 0; .text is its name */
	PATH_END = 17,	  /* .value is a wait status */
	PATH_DETACH = 18, /* the recording ends, and the thread goes on */
	PATH_SIGNAL = 19, /* .value is its number */
	PATH_MOVE = 20,	  /* the kernel sends the thread elsewhere; .value is an enum path_move */
	PATH_EXEC = 21,	  /* .text is the program */
	PATH_GAP = 22,	  /* some of the path is missing; .value is an enum path_gap, .text why */

	PATH_TIME = 63, /* only a reading of the clock; .value says that a wait ends with it */
};

enum path_move {
	PATH_MOVE_OTHER = 0,
	PATH_MOVE_HANDLER = 1,
	PATH_MOVE_SIGRETURN = 2,
	PATH_MOVE_RESTART = 3, /* of a system call */
	PATH_MOVE_RSEQ_ABORT = 4,
	PATH_MOVE_KERNEL = 5, /* into the kernel, in a hardware trace */
};

enum path_gap {
	PATH_GAP_LOST = 0,    /* anything may have happened */
	PATH_GAP_ENTRY = 1,   /* the kernel's entry code, which begins each visit to the kernel */
	PATH_GAP_EXIT = 2,    /* the code that ends the visit */
	PATH_GAP_SITE = 3,    /* a little that could not be watched; the stack stays as it was */
	PATH_GAP_OUTSIDE = 4, /* what ran outside the functions that were to be recorded */
};

enum path_object_kind {
	PATH_OBJECT_FILE = 0, /* its code and symbols are read from the file when shown */
	PATH_OBJECT_MEMORY = 1,
	PATH_OBJECT_KERNEL = 2,
	PATH_OBJECT_MODULE = 3,
};

enum path_stream_flags {
	PATH_STREAM_KERNEL = 1, /* the kernel's side of a thread that may have a user stream too */
	PATH_STREAM_SPARSE = 2, /* not every branch is there, so no instructions follow from it */
	PATH_STREAM_DETAIL =
		4, /* a sparse stream of the same thread has its calls and returns too */
};

/* With no region, only the address is known. With no address either, nothing is. */
struct path_place {
	u64 address;
	u32 region;
};

#define PLACE_UNKNOWN ((struct path_place){})

struct path_edge {
	enum path_kind kind;
	struct path_place from, to;
};

struct path_note {
	enum path_kind kind;
	struct path_place from, to;
	u64 value;
	const char *text; /* may be NULL for the writer */
};

/* Something with a name that code belongs to. */
struct path_object {
	enum path_object_kind kind;
	const char *path; /* or name */
	u64 size;	  /* of the file */
	struct build_id build_id;
};

/*
 * One version of the code at some addresses. Code that changes, or is mapped anew, is another
 * region, so a place means the same at all times and in all processes.
 */
struct path_region {
	u32 object;
	u64 start, size;
	u64 offset;	/* of .start in the object: its file, and what its symbols count from */
	const u8 *code; /* all .size bytes, or NULL to take them from the object's file */
};

/* A symbol that is stored in the recording, for an object that has no file. */
struct path_symbol {
	u64 offset, size;
	const char *name;
};

/* The checksum of some bytes of an object's file, so that a change to them is noticed. */
struct path_check {
	u64 offset;
	u32 size, checksum;
};

struct path_thread {
	u32 pid, tid;
	u32 flags;
};

static inline bool path_kind_is_edge(enum path_kind kind)
{
	return kind >= PATH_JUMP && kind <= PATH_LEAVE;
}

/* Whether the event is an instruction that ran: a taken branch or a system call. */
static inline bool path_kind_is_branch(enum path_kind kind)
{
	return kind >= PATH_JUMP && kind <= PATH_SYSCALL;
}

static inline bool path_kind_is_call(enum path_kind kind)
{
	return kind == PATH_CALL || kind == PATH_INDIRECT_CALL;
}

static inline bool path_place_is_known(struct path_place place)
{
	return place.region || place.address;
}

static inline bool path_place_equal(struct path_place a, struct path_place b)
{
	return a.address == b.address && a.region == b.region;
}

/* Whether it is no event at all: control went straight on, in one region. */
static inline bool path_edge_is_idle(const struct path_edge *edge)
{
	return edge->kind == PATH_FALL && edge->from.region == edge->to.region;
}

/* The kind of edge that an instruction makes when it branches; PATH_FALL if it never does. */
static inline enum path_kind path_kind_of(enum instruction_kind kind)
{
	static const u8 kinds[INSTRUCTION_TRAP + 1] = {
		[INSTRUCTION_JUMP] = PATH_JUMP,
		[INSTRUCTION_CONDITIONAL] = PATH_CONDITIONAL,
		[INSTRUCTION_CALL] = PATH_CALL,
		[INSTRUCTION_INDIRECT_JUMP] = PATH_INDIRECT_JUMP,
		[INSTRUCTION_INDIRECT_CALL] = PATH_INDIRECT_CALL,
		[INSTRUCTION_RETURN] = PATH_RETURN,
		[INSTRUCTION_SYSCALL] = PATH_SYSCALL,
	};

	return kinds[kind] ?: PATH_FALL;
}
