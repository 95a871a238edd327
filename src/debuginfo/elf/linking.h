/* Where the parts of a program will be at run time, from its headers and dynamic relocations. */
#pragma once

#include "debuginfo/elf/object.h"

/* Whether it is meant to be loaded into programs, rather than run. */
bool linking_is_library(struct object *object);

/* The lowest address of code, which the kernel notes for a main program. */
u64 linking_code_start(struct object *object);

/* The address of eight bytes that tell the object from others, which go to @bytes; or 0. */
u64 linking_signature(struct object *object, u64 *bytes);

/*
 * A program can have its own copy of a library's variable (a copy relocation), which the library
 * then uses too. This is the GOT slot that will point to the variable at @address, or 0 if the
 * variable cannot move.
 */
u64 linking_variable_slot(struct object *object, u64 address);

/* The address of the word that will point to a variable that another file defines; or 0. */
u64 linking_import_slot(struct object *object, const char *name);

/* How far a main program's thread-local block is from the thread pointer. */
bool linking_thread_block(struct object *object, s64 *distance);

enum thread_slot_kind {
	THREAD_SLOT_NONE,
	THREAD_SLOT_MODULE,	/* its index among a thread's blocks; an offset follows */
	THREAD_SLOT_DESCRIPTOR, /* a function of the loader's; its argument follows */
	THREAD_SLOT_DISTANCE,	/* from the thread pointer */
};

/* A word of a library that the loader fills in, to lead to one of its thread-local variables. */
struct thread_slot {
	enum thread_slot_kind kind;
	u64 address;
	u64 offset;  /* in the block, of the variable that it leads to */
	bool is_own; /* it names the variable that was asked for, which another file may override */
};

/* The best slot by which to find the variable at @offset in a library's thread-local block. */
struct thread_slot linking_thread_slot(struct object *object, u64 offset);
