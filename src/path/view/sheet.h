/* Groups the counts of a tally by source file or by function, through the DWARF line tables. */
#pragma once

#include "path/view/tally.h"

struct sheet_line {
	int number;
	u64 count;
};

struct sheet_function {
	const char *name; /* its linkage name */
	int line;
	u64 count;
};

struct sheet_branch {
	int line;
	u32 order;
	u64 ran, taken;
};

/* A source file, or a function. */
struct sheet_page {
	const char *name;
	bool is_source; /* false too for the page of an object's code that has no lines */
	bool exists;	/* on this machine */
	VEC(struct sheet_line *) lines;
	VEC(struct sheet_function) functions;
	VEC(struct sheet_branch) branches;
};

/* Starts zeroed, but for .by_function. */
struct sheet {
	bool by_function;
	struct arena arena;
	VEC(struct sheet_page *) pages;
	struct map pages_by_name, lines;
};

/* Objects that share a source file add up. */
void sheet_add(struct sheet *sheet, struct tally_object *object);

/* Puts pages in the order of their names, and what is on them in the order of lines. */
void sheet_sort(struct sheet *sheet);
void sheet_free(struct sheet *sheet);
