/* Adds tables of source lines to the block, for a script whose handlers look inside their names. */
#include "base/ranges.h"
#include "stack/block/block.h"
#include "stack/routines/routines.h"

struct line_table {
	struct stack_block *block;
	VEC(struct line_row) rows;
	struct map files; /* the ref of each name, by its address */
	bool is_short;
};

static u32 file_ref(struct line_table *table, const char *file)
{
	void **known = map_put_number(&table->files, (uintptr_t)file);

	if (!*known)
		*known = (void *)(uintptr_t)stack_block_add_string(table->block, file);
	table->is_short |= !*known;
	return (uintptr_t)*known;
}

/* From @from on, it is the line that @object has at @address. */
static void add_row(struct line_table *table, u64 from, struct object *object, u64 address)
{
	struct symbol_line line =
		object ? symbol_innermost_line(object, address) : (struct symbol_line){};
	struct line_row row = { from, line.file ? file_ref(table, line.file) : 0, line.line };
	struct line_row last = table->rows.count ? *vec_last(&table->rows) : (struct line_row){};

	if (from >= last.from && (row.file != last.file || row.line != last.line))
		vec_push(&table->rows, row);
}

static u64 finish(struct line_table *table)
{
	size_t count = table->rows.count;
	u64 offset = table->is_short || count > 1U << SEARCH_ROUNDS ?
			     0 :
			     stack_block_add(table->block, table->rows.items,
					     count * sizeof(struct line_row));

	vec_free(&table->rows);
	map_free(&table->files);
	return offset ? SYMBOL_ROWS(offset, count) : 0;
}

u64 stack_block_add_lines(struct stack_block *block, struct object *object)
{
	struct line_table table = { .block = block };

	for (u64 at = 0, offset; at != UINT64_MAX; at = symbol_next_line(object, at))
		if (symbol_offset_of(object, at, &offset))
			add_row(&table, offset, object, at);
	return finish(&table);
}

u64 stack_block_add_kernel_lines(struct stack_block *block, struct kernel_names *names,
				 bool of_modules)
{
	struct line_table table = { .block = block };
	AUTO_VEC VEC(struct range) symbols = {};
	size_t count;
	const struct kernel_name *all = kernel_names_all(names, &count);

	/* A lookup may read the names again. */
	for (const struct kernel_name *name = all; name < all + count; name++)
		if (streq(name->module, "kernel") != of_modules)
			vec_push(&symbols,
				 (struct range){ name->symbol.start,
						 name->symbol.start + name->symbol.size });
	vec_for_each(symbol, &symbols) {
		u64 start = 0;
		struct object *object = kernel_names_object(names, symbol->start, &start);

		for (u64 at = start; at - start < symbol->end - symbol->start && at != UINT64_MAX;
		     at = object ? symbol_next_line(object, at) : UINT64_MAX)
			add_row(&table, symbol->start + (at - start), object, at);
	}
	return finish(&table);
}
