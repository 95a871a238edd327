/*
 * What one system call was seen to do, and its tree of calls. The function tracer reports each
 * function's entry with its return address, and no returns. So a call belongs to the function that
 * holds its return address, and a tail call has the same one as the call before it.
 */
#pragma once

#include "why/code/procedure.h"

enum {
	SNAPSHOT_STACK_WORDS = 48,
	SYSCALL_ARGUMENTS = 6,
};

/* The machine just before an instruction. */
struct snapshot {
	u64 registers[GENERAL_REGISTERS];
	u64 flags;
	u64 stack[SNAPSHOT_STACK_WORDS]; /* from the stack pointer up */
	u32 known;			 /* a bit for each register */
	bool is_observed;		 /* by a kprobe, so that all of it is known */
};

/* The entry of a function, or a hit on a kprobe. */
struct sighting {
	u64 address;
	u64 return_address;	    /* 0 for a hit */
	const struct snapshot *hit; /* or NULL */
};

struct sightings VEC_OF(struct sighting);

struct failed_call {
	struct sightings sightings; /* in order, without those of interrupts */
	u64 arguments[SYSCALL_ARGUMENTS];
	int error; /* positive */

	/* The addresses that had kprobes throughout the call. */
	const u64 *probes;
	size_t probe_count;
};

struct invocation_link {
	const struct invocation *invocation;
	bool is_optional; /* under recursion, it may belong to another call of the same function */
};

struct invocation_links VEC_OF(struct invocation_link);

/* A sighting, in the tree. Its index among them serves as its time. */
struct invocation {
	const struct sighting *sighting;
	const struct code_symbol *function; /* NULL for a hit */
	const struct code_symbol *owner;    /* the function that made the call, or had the hit */
	struct invocation_links children;
	u32 index, end; /* the second is past its last descendant */
	bool is_orphan; /* its owner is a function that the tracer does not see */

	/* For building the tree. */
	struct invocation *below;
	u32 alive_until;
};

struct call_tree {
	struct invocation *all;
	u32 count;
	struct invocation_links top; /* the system call's handler, and its tail calls */
	bool has_fault;		     /* an exception table was used */
	bool has_warning;	     /* the kernel went on after a WARN() */
};

/* Fails if the system call's handler never ran. */
bool call_tree_build(struct call_tree *tree, struct kernel_memory *memory,
		     const struct sightings *sightings, struct arena *arena);
