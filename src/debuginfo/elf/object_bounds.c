/* Gives bounds to the functions whose symbols have no size or no type, as in much assembly. */
#include "base/search.h"
#include "debuginfo/elf/cfi.h"
#include "debuginfo/elf/flow.h"
#include "debuginfo/elf/object_private.h"

/* A symbol in code that has no size. */
struct sizeless {
	struct object_symbol *symbol;
	u64 next;	/* the next address that has any symbol, or the end of the section */
	u64 limit;	/* the same, where a local symbol with no type does not count */
	u64 frame_end;	/* of the frame description that holds it, or 0 */
	bool has_frame; /* that description begins with it */
	bool is_inside; /* a symbol with a size holds it */
};

struct sizeless_list VEC_OF(struct sizeless);

static int compare_sizeless(const void *left, const void *right)
{
	const struct sizeless *a = left, *b = right;

	return compare_u64(a->symbol->address, b->symbol->address);
}

/* The index of the first at or above @address. */
static size_t search(const struct sizeless_list *list, u64 address)
{
	return vec_partition_point(each, list, each->symbol->address < address);
}

/* The assembler keeps a label that does not begin with .L, though it may only head a loop. */
static bool may_be_inner(const struct object_symbol *symbol)
{
	return symbol->kind == OBJECT_SYMBOL_LABEL && !symbol->is_global && !symbol->size;
}

static void limit_before(struct sizeless_list *list, u64 address, bool is_firm)
{
	size_t after = search(list, address);

	if (!after)
		return;
	struct sizeless *before = &list->items[after - 1];

	before->next = MIN(before->next, address);
	if (is_firm)
		before->limit = MIN(before->limit, address);
}

static void find_neighbours(struct object *object, struct sizeless_list *list)
{
	AUTO_VEC struct cfi_entries entries = {};
	CLEANUP(arena_free) struct arena arena = {};

	vec_for_each(symbol, &object->symbols.all) {
		if (symbol->kind == OBJECT_SYMBOL_THREAD_LOCAL)
			continue;
		limit_before(list, symbol->address, !may_be_inner(symbol));
		for (size_t i = symbol->size ? search(list, symbol->address) : list->count;
		     i < list->count &&
		     list->items[i].symbol->address - symbol->address < symbol->size;
		     i++)
			list->items[i].is_inside = true;
	}
	cfi_read_eh_frame(object, &arena, &entries);
	vec_for_each(entry, &entries) {
		limit_before(list, entry->start, true);
		for (size_t i = search(list, entry->start);
		     i < list->count && list->items[i].symbol->address < entry->end; i++) {
			list->items[i].frame_end = entry->end;
			list->items[i].has_frame = list->items[i].symbol->address == entry->start;
		}
	}
	for (size_t i = list->count - 1; i > 0; i--) {
		struct sizeless *before = &list->items[i - 1];

		before->limit = MIN(before->limit, list->items[i].limit);
		if (before->symbol->address == list->items[i].symbol->address)
			before->next = list->items[i].next;
	}
}

/*
 * Finds where the code at @start ends: at the first jump, return or trap that no earlier branch
 * leads beyond. Returns that address, or @limit; or 0 if some bytes cannot be decoded.
 */
static u64 follow(struct object *object, u64 start, u64 limit, bool *has_ended)
{
	struct instruction instruction;
	u64 farthest = start, at = start;

	for (*has_ended = false; at < limit && !(*has_ended && farthest < at);) {
		if (!flow_instruction(object, at, &instruction) || instruction.length > limit - at)
			return *has_ended ? at : 0;

		enum instruction_kind kind = instruction.kind;

		at += instruction.length;
		if ((kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CONDITIONAL) &&
		    instruction.target < limit)
			farthest = MAX(farthest, instruction.target);
		if (kind == INSTRUCTION_INDIRECT_JUMP)
			farthest = limit; /* a table may lead anywhere */
		if (kind != INSTRUCTION_NOP)
			*has_ended = kind == INSTRUCTION_JUMP ||
				     kind == INSTRUCTION_INDIRECT_JUMP ||
				     kind == INSTRUCTION_RETURN || kind == INSTRUCTION_TRAP;
	}
	return at;
}

static bool is_padding(struct object *object, u64 at, u64 end)
{
	struct instruction instruction;
	size_t available;

	while (at < end) {
		const u8 *bytes = object_bytes(object, at, &available);

		if (bytes && !bytes[0])
			at++;
		else if (flow_instruction(object, at, &instruction) &&
			 (instruction.kind == INSTRUCTION_NOP ||
			  instruction.kind == INSTRUCTION_TRAP))
			at += instruction.length;
		else
			return false;
	}
	return true;
}

/*
 * A symbol with no type may mark a table among the code, which a breakpoint would corrupt. So it
 * becomes a function, and can match a glob, only if everything up to the next symbol is code.
 */
static void bound(struct object *object, const struct sizeless_list *list,
		  const struct sizeless *each)
{
	struct object_symbol *symbol = each->symbol;
	bool has_ended;

	if (each->has_frame || (each->frame_end && symbol->kind != OBJECT_SYMBOL_LABEL)) {
		symbol->size = MIN(each->frame_end, each->limit) - symbol->address;
		symbol->kind =
			symbol->kind == OBJECT_SYMBOL_LABEL ? OBJECT_SYMBOL_FUNCTION : symbol->kind;
		return;
	}

	u64 end = follow(object, symbol->address, MIN(each->frame_end ?: UINT64_MAX, each->limit),
			 &has_ended);

	if (symbol->kind != OBJECT_SYMBOL_LABEL) {
		symbol->size = (end ?: each->limit) - symbol->address;
	} else if (end) {
		u64 next = list->items[search(list, end) - 1].next;

		symbol->size = end - symbol->address;
		if (each->frame_end || (has_ended && is_padding(object, end, next)))
			symbol->kind = OBJECT_SYMBOL_FUNCTION;
	}
}

void object_bound_symbols(struct object *object)
{
	AUTO_VEC struct sizeless_list list = {};
	const struct object_symbol *last = NULL;

	vec_for_each(symbol, &object->symbols.all) {
		bool is_wanted = !symbol->size && (symbol->kind == OBJECT_SYMBOL_LABEL ||
						   symbol->kind <= OBJECT_SYMBOL_IFUNC);
		const struct object_section *section =
			is_wanted ? object_section_at(object, symbol->address) : NULL;

		if (!section || !section->is_code || !section->bytes)
			continue;

		u64 end = section->address + section->size;

		vec_push(&list, (struct sizeless){ symbol, end, end, .frame_end = 0 });
	}
	vec_sort(&list, compare_sizeless);
	if (list.count)
		find_neighbours(object, &list);
	vec_for_each(each, &list) {
		struct object_symbol *symbol = each->symbol;
		bool is_in_last = last && symbol->address > last->address &&
				  symbol->address - last->address < last->size;

		if (each->is_inside || each->limit <= symbol->address ||
		    (may_be_inner(symbol) && (is_in_last || (each->frame_end && !each->has_frame))))
			continue;
		bound(object, &list, each);
		last = symbol;
	}
}
