/* The system calls of this machine, as syscalls.def lists them. */
#pragma once

#include "base/vec.h"
#include "provider/decoder/syscall_abi.h"

enum {
	SYSCALL_NUMBER_LIMIT = 512
};

struct syscall_row {
	s16 numbers[ABI_COUNT]; /* or -1 */
	const char *name;	/* the kernel's */
	const char *family;
	const char *arguments;
};

extern const struct syscall_row syscall_rows[];
extern const size_t syscall_row_count;

/* The name that scripts see, and another that a probe point may use, which may be "". */
const char *syscall_row_name(const struct syscall_row *row);
const char *syscall_row_alias(const struct syscall_row *row);

/* Whether some row has @number. */
bool syscall_is_known(enum syscall_abi abi, unsigned number);

struct syscall_local {
	const char *name;
	const char *decoder; /* NULL for a number */
};

struct syscall_argument {
	const char *name;
	char type;	     /* as in decoders.def */
	const char *decoder; /* without any "+" */
	bool is_hidden, has_comma;
	unsigned index; /* of its first register */
	VEC(struct syscall_local) locals;
};

struct syscall_arguments VEC_OF(struct syscall_argument);

/* The arguments of @row as @abi passes them. */
struct syscall_arguments syscall_row_parse(const struct syscall_row *row, enum syscall_abi abi,
					   struct arena *arena);
