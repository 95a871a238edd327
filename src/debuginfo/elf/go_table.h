/*
 * Go's function table, "pclntab". The runtime needs it for its own tracebacks, so stripping leaves
 * it in. This reads the formats of Go 1.16 and later, on 64-bit machines. The bytes are not
 * trusted. Addresses are the object's own, and results last as long as the object.
 */
#pragma once

#include "debuginfo/elf/object.h"

enum go_abi {
	GO_ABI_REGISTERS, /* ABIInternal, since Go 1.17 on x86-64 and 1.18 on aarch64 */
	GO_ABI_STACK,	  /* ABI0: arguments and results follow the return address */
	GO_ABI_UNKNOWN,	  /* the runtime's own assembly may have either, and nothing says which */
};

struct go_function {
	const char *name;
	const char *file; /* or NULL */
	int line;
	u64 address, size;
	u32 argument_size; /* on the stack, with results and spill slots; 0 if not recorded */
	enum go_abi abi;
	bool is_assembly;
	bool is_wrapper;     /* the compiler wrote it */
	bool is_abi_wrapper; /* it calls the function of the same name that has the other ABI */
	bool switches_stack; /* so its frame size does not lead to its caller */
	const u8 *record;
};

/* Whether it is a wrapper that has the name of the function that it calls. */
bool go_function_borrows_name(const struct go_function *function);

/* The Go functions, by address. There are none if the object is not Go. */
const struct go_function *go_functions(struct object *object, size_t *count);

/* The Go function that holds @address; NULL for other code, such as the C of a cgo program. */
const struct go_function *go_function_at(struct object *object, u64 address);

/* A run of instructions over which one of a function's values stays the same. */
struct go_run {
	u64 start, end;
	s32 value;

	const u8 *at, *limit;
	u64 first, last;
	u8 quantum;
};

/*
 * Prepares @run to list the function's frame sizes: how far the stack pointer is below its value at
 * the entry. Each go_run_next() then gives the next run, or false after the last.
 */
void go_frame_sizes(struct object *object, const struct go_function *function, struct go_run *run);
bool go_run_next(struct go_run *run);

/* That frame size at one address. */
bool go_frame_size_at(struct object *object, const struct go_function *function, u64 address,
		      s32 *size);

struct go_line {
	const char *function;
	const char *file; /* or NULL */
	int line;
};

/*
 * Where @address is in the source: first the innermost inlined function, then the call of it, and
 * so on out to the real function. Gives how many of @lines it filled.
 */
size_t go_lines(struct object *object, u64 address, struct go_line *lines, size_t limit);

/* Calls @visit with each address, in no order, at which the first of those may change. */
void go_visit_line_changes(struct object *object, const struct go_function *function,
			   void (*visit)(void *data, u64 address), void *data);

/* The highest line of the function's own code. */
int go_last_line(struct object *object, const struct go_function *function);

/* Calls @visit with the name of each copy of a function that is inlined in @function. */
void go_visit_inlines(struct object *object, const struct go_function *function,
		      void (*visit)(void *data, const char *name), void *data);
