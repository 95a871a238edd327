/*
 * Regular expressions in the heap: the program that syntax/regex.c writes, and the memory in which
 * runtime/regex.c runs it. Each of these is placed at a multiple of 8.
 */
#pragma once

#include "abi/heap.h"

enum {
	REGEX_INSTRUCTION_LIMIT = 4096,
	REGEX_ROUND_LIMIT = 1 << 23, /* what one bpf_loop() allows */
};

/* The most rounds that a program takes at one position in its subject. */
#define REGEX_ROUNDS_PER_BYTE(instructions) (3 * (u64)(instructions) + 4)

/* Unless it says otherwise, a thread goes on to the next instruction. */
enum regex_operation {
	REGEX_BYTE,  /* consumes the byte `operand` */
	REGEX_SET,   /* consumes a byte of set number `operand` */
	REGEX_SPLIT, /* also goes, with lower priority, `operand` instructions on */
	REGEX_JUMP,  /* only goes `operand` instructions on */
	REGEX_SAVE,  /* notes the position as bound number `operand` */
	REGEX_BEGIN, /* ^ */
	REGEX_END,   /* $ */
	REGEX_MATCH,
};

struct regex_instruction {
	u16 operation;
	s16 operand;
};

struct regex_set {
	u8 bits[32];
};

/* The instructions follow this, and then the sets. Offsets are in bytes. */
struct regex_program {
	u32 instruction_count;
	u32 group_count; /* the whole match included */
	u32 sets;	 /* their offset in the program */
	u32 anchored;	 /* `first` is empty */

	/* The work space begins with a struct regex_machine; these are its other parts. */
	u32 visited; /* a u16 for each instruction: the last position at which it ran, plus one */
	u32 stack;   /* of struct regex_choice */
	u32 lists[2];

	/* A match that is not at either end of the subject begins with one of these bytes. */
	struct regex_set first;
};

/*
 * Group N lies between bounds 2N and 2N + 1. A bound is a position plus one, or 0 if it was not
 * reached. In a list, a thread has room only for the groups of its program.
 */
struct regex_thread {
	u16 next; /* instruction */
	u16 unused;
	u16 bounds[2 * GROUP_LIMIT];
	u32 padding;
};

#define REGEX_THREAD_SIZE(groups)                                                                  \
	((offsetof(struct regex_thread, bounds) + 4 * (u64)(groups) + 7) & ~7ULL)

/* What to do when the running thread ends: try an instruction, or put a bound back as it was. */
struct regex_choice {
	u16 bound; /* 0 to try an instruction */
	u16 value;
};

struct regex_machine {
	ref program, subject;
	ref state;	 /* or 0 */
	u64 thread_size; /* 8 when groups are not wanted */
	u64 position, length;
	u64 running;	 /* whether `thread` is alive */
	u64 seeded;	 /* whether a thread has been started at this position */
	u64 match_start; /* the first bound of the best match so far, or 0 */
	ref stack, stack_top;
	ref list, list_at, list_end; /* the threads that wait at this position */
	ref later, later_end;	     /* and those that wait at the next */
	struct regex_thread thread;
};

/* What matched() and ngroups() see. Its first word must start as 0. */
struct regex_state {
	u64 group_count; /* 0 after a failed match */
	struct regex_thread best;
	/* A string place follows, for a copy of the subject. */
};

#define REGEX_STATE_SIZE(string_size) (sizeof(struct regex_state) + STRING_PLACE(string_size))
