/* The static probes (USDT) that <sys/sdt.h> records in an object's notes. */
#pragma once

#include "arch/registers.h"
#include "base/vec.h"
#include "debuginfo/elf/object.h"

struct mark {
	const char *provider, *name;
	u64 address;
	u64 semaphore;		/* its address, or 0 */
	struct names arguments; /* as the assembler has them: "-4@%edi", "8@[sp, 16]" */
};

struct marks VEC_OF(struct mark);

/* Adds the marks of @object to @marks, which grows in @arena. Damaged notes are passed over. */
void marks_read(struct object *object, struct arena *arena, struct marks *marks);

/* What the symbol in an argument stands for. */
enum mark_symbol_use {
	MARK_ADDRESS,
	MARK_PAGE_OFFSET,     /* :lo12:, the low bits of the address */
	MARK_THREAD_DISTANCE, /* @tpoff, from the thread pointer */
	MARK_BLOCK_OFFSET,    /* @dtpoff, in the file's thread-local block */
};

/* An argument is symbol + number + base + index * scale, or what is in memory at that address. */
struct mark_argument {
	unsigned size;
	bool is_signed, is_float, is_in_memory;
	char symbol[256]; /* or "" */
	enum mark_symbol_use use;
	bool adds_thread_pointer; /* %fs: */
	s64 number;
	struct register_part base, index; /* each with no width if there is none */
	bool is_index_signed;
	unsigned scale;
};

/* False if @text is not understood, as with a vector register. */
bool mark_parse_argument(const struct machine *machine, const char *text,
			 struct mark_argument *argument);

/* The symbol that an argument of @mark names. DWARF tells static variables of one name apart. */
const struct object_symbol *mark_find_symbol(struct object *object, const struct mark *mark,
					     const char *name, struct error *error);
