#include "path/view/sheet.h"

#include <dwarf.h>
#include <unistd.h>

#include "base/search.h"

/* The code that was compiled from one line of source. */
struct sheet_row {
	u64 start, end;
	const char *file;
	int line;
	bool is_statement;
	u32 order;
};

struct layout {
	struct sheet *sheet;
	struct tally_object *object;
	VEC(struct sheet_row) rows;
	struct map paths;  /* by the address of libdw's name for the file */
	struct map copies; /* the count so far of each copy of a line */
};

static int by_start(const void *a, const void *b)
{
	const struct tally_function *const *left = a, *const *right = b;

	return compare_u64((*left)->start, (*right)->start);
}

static int by_address(const void *a, const void *b)
{
	const struct sheet_row *left = a, *right = b;

	return compare_u64(left->start, right->start) ?: compare_u64(left->order, right->order);
}

static bool overlaps_a_function(const struct tally_object *object, u64 start, u64 end)
{
	struct tally_function *const *functions = object->functions.items;
	size_t after = vec_partition_point(function, &object->functions, (*function)->start < end);

	return after && start < functions[after - 1]->start + functions[after - 1]->size;
}

static bool is_wanted(const struct tally_object *object, Dwarf_Die *unit)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
		if (overlaps_a_function(object, start, end))
			return true;
	return false;
}

static const char *full_path(struct layout *layout, Dwarf_Die *unit, const char *name)
{
	void **known = map_put_number(&layout->paths, (uintptr_t)name);
	Dwarf_Attribute attribute;

	if (*known)
		return *known;

	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	bool is_whole = name[0] == '/' || !folder || starts_with(name, folder);
	AUTO_FREE char *path = is_whole ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_TEXT struct text tidy = {}, shown = {};

	/* A file must have one name, even if it cannot be looked up. */
	text_add_tidy_path(&tidy, real ?: path);
	symbol_add_escaped(&shown, text_string(&tidy));
	return *known = arena_strdup(&layout->sheet->arena, text_string(&shown));
}

static void read_rows(struct layout *layout, Dwarf_Die *unit)
{
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit, &lines, &count) != 0)
		return;
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		const char *file = dwarf_linesrc(line, NULL, NULL);
		struct sheet_row row = { .order = layout->rows.count };
		bool ends = false;

		dwarf_lineendsequence(line, &ends);
		dwarf_lineaddr(line, &row.start);
		dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &row.end);
		dwarf_lineno(line, &row.line);
		dwarf_linebeginstatement(line, &row.is_statement);
		if (ends || !file || row.line <= 0)
			continue;
		row.file = full_path(layout, unit, file);
		vec_push(&layout->rows, row);
	}
}

static struct sheet_page *page_of(struct layout *layout, const struct tally_function *function,
				  const struct sheet_row *row)
{
	struct sheet *sheet = layout->sheet;
	const char *name = sheet->by_function ? function->name : row ? row->file : "(no source)";
	void **known = map_put(&sheet->pages_by_name, name);
	struct sheet_page *page = *known;

	if (page)
		return page;
	page = *known = arena_new(&sheet->arena, struct sheet_page);
	page->name = name;
	page->is_source = row && !sheet->by_function;
	page->exists = page->is_source && access(name, R_OK) == 0;
	vec_push_in(&sheet->arena, &sheet->pages, page);
	return page;
}

/* Tells apart the copies of a line that inlining and cloning make. */
static u64 copy_at(const struct layout *layout, const struct tally_function *function, u64 address)
{
	struct symbol_line calls[SYMBOL_INLINE_LIMIT];
	size_t count = symbol_lines(layout->object->file, address, calls);
	u64 hash = function->start;

	for (size_t i = 1; i < count; i++)
		hash = hash_number(hash, calls[i].line);
	return hash;
}

/* A copy of a line ran as often as its busiest instruction. A line's count sums its copies. */
static void add_line(struct layout *layout, const struct tally_function *function,
		     const struct sheet_row *row)
{
	struct sheet *sheet = layout->sheet;
	struct sheet_page *page = page_of(layout, function, row);
	u64 key = hash_number(hash_string((uintptr_t)page, row->file), row->line);
	u64 end = MIN(MAX(row->end, row->start + 1), function->start + function->size), ran = 0;
	void **known = map_put_number(&sheet->lines, key);
	struct sheet_line *line = *known;

	if (!line) {
		line = *known = arena_new(&sheet->arena, struct sheet_line);
		line->number = row->line;
		vec_push_in(&sheet->arena, &page->lines, line);
	}
	for (u64 address = row->start; address < end; address++)
		ran = MAX(ran, tally_at(layout->object, address).ran);
	if (!ran)
		return;
	known = map_put_number(&layout->copies,
			       hash_number(key, copy_at(layout, function, row->start)));
	if (ran > (uintptr_t)*known) {
		line->count += ran - (uintptr_t)*known;
		*known = (void *)(uintptr_t)ran;
	}
}

/* @rows are those that begin inside the function. */
static void add_function(struct layout *layout, const struct tally_function *function,
			 const struct sheet_row *rows, size_t count)
{
	struct arena *arena = &layout->sheet->arena;
	struct tally_count entry = tally_at(layout->object, function->start);
	const struct sheet_row *row = count ? rows : NULL;

	if (!function->is_fragment)
		vec_push_in(arena, &page_of(layout, function, row)->functions,
			    (struct sheet_function){ function->linkage_name, row ? row->line : 0,
						     entry.ran - MIN(entry.looped, entry.ran) });
	for (size_t i = 0; i < count; i++)
		if (rows[i].is_statement)
			add_line(layout, function, &rows[i]);
	vec_for_each(address, &function->branches) {
		struct tally_count branch = tally_at(layout->object, *address);
		struct sheet_page *page;

		while (row && row + 1 < rows + count && row[1].start <= *address)
			row++;
		page = page_of(layout, function, row);
		if (row && !row->is_statement)
			add_line(layout, function, row);
		vec_push_in(arena, &page->branches,
			    (struct sheet_branch){ row ? row->line : 0, page->branches.count,
						   branch.ran, branch.taken });
	}
}

void sheet_add(struct sheet *sheet, struct tally_object *object)
{
	struct layout layout = { .sheet = sheet, .object = object };
	Dwarf *dwarf = object->file ? object_dwarf(object->file, IGNORE_ERROR) : NULL;
	size_t first = 0;
	Dwarf_Die die;

	vec_sort(&object->functions, by_start);
	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		if (is_wanted(object, &die))
			read_rows(&layout, &die);
	vec_sort(&layout.rows, by_address);

	vec_for_each(each, &object->functions) {
		const struct tally_function *function = *each;
		size_t count = 0;

		while (first < layout.rows.count &&
		       layout.rows.items[first].start < function->start)
			first++;
		while (first + count < layout.rows.count &&
		       layout.rows.items[first + count].start - function->start < function->size)
			count++;
		add_function(&layout, function, count ? &layout.rows.items[first] : NULL, count);
	}
	vec_free(&layout.rows);
	map_free(&layout.paths);
	map_free(&layout.copies);
}

static int pages_by_name(const void *a, const void *b)
{
	const struct sheet_page *const *left = a, *const *right = b;

	return strcmp((*left)->name, (*right)->name);
}

static int lines_by_number(const void *a, const void *b)
{
	const struct sheet_line *const *left = a, *const *right = b;

	return compare_u64((*left)->number, (*right)->number);
}

static int functions_by_line(const void *a, const void *b)
{
	const struct sheet_function *left = a, *right = b;

	return compare_u64(left->line, right->line) ?: strcmp(left->name, right->name);
}

static int branches_by_line(const void *a, const void *b)
{
	const struct sheet_branch *left = a, *right = b;

	return compare_u64(left->line, right->line) ?: compare_u64(left->order, right->order);
}

/* Several objects, or several units of one, may each have a copy of a function. */
static void merge_functions(struct sheet_page *page)
{
	size_t count = 0;

	vec_sort(&page->functions, functions_by_line);
	vec_for_each(function, &page->functions) {
		if (count && function->line &&
		    functions_by_line(function, &page->functions.items[count - 1]) == 0)
			page->functions.items[count - 1].count += function->count;
		else
			page->functions.items[count++] = *function;
	}
	page->functions.count = count;
}

void sheet_sort(struct sheet *sheet)
{
	vec_sort(&sheet->pages, pages_by_name);
	vec_for_each(page, &sheet->pages) {
		vec_sort(&(*page)->lines, lines_by_number);
		vec_sort(&(*page)->branches, branches_by_line);
		merge_functions(*page);
	}
}

void sheet_free(struct sheet *sheet)
{
	map_free(&sheet->pages_by_name);
	map_free(&sheet->lines);
	arena_free(&sheet->arena);
}
