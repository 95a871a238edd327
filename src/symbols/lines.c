/* Source lines and inlined calls, from DWARF or else from Go's function table. */
#include <dwarf.h>

#include "base/search.h"
#include "base/vec.h"
#include "debuginfo/elf/go_table.h"
#include "debuginfo/name/function_name.h"
#include "symbols/symbol.h"

enum {
	NESTING_LIMIT = 64
};

/* Code that belongs to a unit or to a function. */
struct die_range {
	u64 start, end;
	Dwarf_Die die;
};

struct die_ranges {
	struct die_range *items;
	size_t count, capacity;
};

/* What is kept with an object. Clang writes no .debug_aranges, so the units are indexed here. */
struct lines_state {
	struct arena *arena;
	struct die_ranges units;
	struct map functions; /* struct die_ranges, by the address of their unit's entry */
	struct map shown;     /* names as they are shown, by the address of the original */
	VEC(u64) boundaries;  /* of lines, once they are needed; the last is UINT64_MAX */
};

static void add_ranges(struct lines_state *state, struct die_ranges *ranges, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves discarded code at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			vec_push_in(state->arena, ranges, (struct die_range){ start, end, *die });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct die_range *a = left, *b = right;

	return compare_u64(a->start, b->start);
}

static Dwarf_Die *find_range(const struct die_ranges *ranges, u64 address)
{
	size_t low = vec_partition_point(range, ranges, range->start <= address);

	return low && address < ranges->items[low - 1].end ? &ranges->items[low - 1].die : NULL;
}

static struct lines_state *state_of(struct object *object)
{
	void **known = object_state(object, "source lines", NULL);

	if (*known)
		return *known;

	struct lines_state *state = *known = arena_new(object_arena(object), struct lines_state);
	struct error ignored;
	Dwarf *dwarf = object_dwarf(object, &ignored);
	Dwarf_Die die;

	state->functions.arena = state->shown.arena = state->arena = object_arena(object);
	for (Dwarf_CU *unit = NULL;
	     dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		add_ranges(state, &state->units, &die);
	vec_sort(&state->units, compare_ranges);
	return state;
}

/* Functions can lie within namespaces, classes and other functions. */
static void index_functions(struct lines_state *state, struct die_ranges *ranges, Dwarf_Die *unit)
{
	Dwarf_Die path[NESTING_LIMIT];
	int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1;

	while (depth >= 0) {
		int tag = dwarf_tag(&path[depth]);

		if (tag == DW_TAG_subprogram)
			add_ranges(state, ranges, &path[depth]);
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type &&
		    depth + 1 < NESTING_LIMIT && dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
	vec_sort(ranges, compare_ranges);
}

static Dwarf_Die *find_function(struct lines_state *state, Dwarf_Die *unit, u64 address)
{
	void **known = map_put_number(&state->functions, (uintptr_t)unit->addr);
	Dwarf_Die split = {};

	if (!*known) {
		dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
		*known = arena_new(state->arena, struct die_ranges);
		index_functions(state, *known, split.addr ? &split : unit);
	}
	return find_range(*known, address);
}

static const char *shown(struct lines_state *state, const char *name)
{
	if (!name)
		return NULL;

	void **known = map_put_number(&state->shown, (uintptr_t)name);
	AUTO_TEXT struct text text = {};

	if (!*known) {
		symbol_add_demangled(&text, name);
		*known = arena_strdup(state->arena, text_string(&text));
	}
	return *known;
}

/* A mangled linkage name includes the scope. In C, a linkage name is only an assembler alias. */
static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	return name && function_name_is_mangled(name) ? name : dwarf_diename(die);
}

static struct symbol_line call_of(struct lines_state *state, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return (struct symbol_line){};
	return (struct symbol_line){ .file = shown(state, dwarf_filesrc(files, file, NULL, NULL)),
				     .line = (int)line };
}

/* Moves @scope to its child that holds @address. */
static bool descend(Dwarf_Die *scope, u64 address)
{
	Dwarf_Die child;

	for (int status = dwarf_child(scope, &child); status == 0;
	     status = dwarf_siblingof(&child, &child)) {
		int tag = dwarf_tag(&child);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static size_t lines_of_go(struct lines_state *state, struct object *object, u64 address,
			  struct symbol_line lines[static SYMBOL_INLINE_LIMIT])
{
	struct go_line found[SYMBOL_INLINE_LIMIT];
	size_t count = go_lines(object, address, found, ARRAY_SIZE(found));

	for (size_t i = 0; i < count; i++)
		lines[i] = (struct symbol_line){ shown(state, found[i].function),
						 shown(state, found[i].file), found[i].line };
	return count && lines[0].file ? count : 0;
}

/* Gives the unit that has a line for @address, or NULL. */
static Dwarf_Die *find_line(struct lines_state *state, u64 address, struct symbol_line *found)
{
	Dwarf_Die *unit = find_range(&state->units, address);
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;

	if (!line)
		return NULL;
	*found = (struct symbol_line){ .file = shown(state, dwarf_linesrc(line, NULL, NULL)) };
	dwarf_lineno(line, &found->line);
	return unit;
}

struct symbol_line symbol_innermost_line(struct object *object, u64 address)
{
	struct lines_state *state = state_of(object);
	struct symbol_line lines[SYMBOL_INLINE_LIMIT];

	return find_line(state, address, lines) || lines_of_go(state, object, address, lines) ?
		       lines[0] :
		       (struct symbol_line){};
}

static void add_boundary(void *data, u64 address)
{
	struct lines_state *state = data;

	if (!state->boundaries.count || *vec_last(&state->boundaries) != address)
		vec_push_in(state->arena, &state->boundaries, address);
}

static void find_boundaries(struct lines_state *state, struct object *object)
{
	struct map seen = {};
	size_t count;
	const struct go_function *functions = go_functions(object, &count);

	for (size_t i = 0; i < count; i++)
		go_visit_line_changes(object, &functions[i], add_boundary, state);
	vec_for_each(unit, &state->units) {
		void **is_seen = map_put_number(&seen, (uintptr_t)unit->die.addr);
		Dwarf_Lines *lines;
		Dwarf_Addr address;

		add_boundary(state, unit->start);
		add_boundary(state, unit->end);
		if (*is_seen || dwarf_getsrclines(&unit->die, &lines, &count))
			continue;
		*is_seen = unit;
		for (size_t i = 0; i < count; i++)
			if (dwarf_lineaddr(dwarf_onesrcline(lines, i), &address) == 0)
				add_boundary(state, address);
	}
	add_boundary(state, UINT64_MAX);
	vec_sort(&state->boundaries, compare_u64_items);
	map_free(&seen);
}

u64 symbol_next_line(struct object *object, u64 address)
{
	struct lines_state *state = state_of(object);

	if (!state->boundaries.count)
		find_boundaries(state, object);
	return state->boundaries
		.items[vec_partition_point(each, &state->boundaries, *each <= address)];
}

size_t symbol_lines(struct object *object, u64 address,
		    struct symbol_line lines[static SYMBOL_INLINE_LIMIT])
{
	struct lines_state *state = state_of(object);
	Dwarf_Die *unit = find_line(state, address, lines);

	if (!unit)
		return lines_of_go(state, object, address, lines);

	const Dwarf_Die *function = find_function(state, unit, address);

	if (!function)
		return 1;

	/* If there are too many, the innermost is kept, since its line is already known. */
	Dwarf_Die scopes[SYMBOL_INLINE_LIMIT] = { *function }, scope = *function;
	size_t count = 1;

	while (descend(&scope, address)) {
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) {
			count += count < SYMBOL_INLINE_LIMIT;
			scopes[count - 1] = scope;
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (i)
			lines[i] = call_of(state, unit, &scopes[count - i]);
		lines[i].function = shown(state, function_name(&scopes[count - 1 - i]));
	}
	return count;
}
