#include "debuginfo/code/function_code.h"

#include "base/search.h"
#include "debuginfo/code/body.h"
#include "debuginfo/elf/cfi.h"

static int compare_ranges(const void *first, const void *second)
{
	const struct range *a = first, *b = second;

	return compare_u64(a->start, b->start);
}

/* The code that each entry of .eh_frame describes, in order. */
static const struct ranges *unwind_ranges(struct object *object)
{
	void **state = object_state(object, "unwind ranges", NULL);
	CLEANUP(arena_free) struct arena arena = {};
	struct cfi_entries entries = {};

	if (*state)
		return *state;

	struct ranges *ranges = *state = arena_new(object_arena(object), struct ranges);

	cfi_read_eh_frame(object, &arena, &entries);
	vec_for_each(entry, &entries)
		vec_push_in(object_arena(object), ranges,
			    (struct range){ entry->start, entry->end });
	vec_free(&entries);
	vec_sort(ranges, compare_ranges);
	return ranges;
}

static void add_range(struct function_code *code, u64 start, u64 size)
{
	vec_push_in(&code->arena, &code->ranges, (struct range){ start, start + size });
}

static bool add_unwind_range(struct object *object, u64 address, struct function_code *code)
{
	const struct ranges *ranges = unwind_ranges(object);
	size_t after = vec_partition_point(range, ranges, range->start <= address);

	if (!after || address >= ranges->items[after - 1].end)
		return false;
	vec_push_in(&code->arena, &code->ranges, ranges->items[after - 1]);
	return true;
}

static bool add_symbol_ranges(struct object *object, u64 address, struct function_code *code)
{
	const struct object_symbol *symbol = object_symbol_at(object, address);

	if (!symbol || !symbol->size)
		return false;
	add_range(code, symbol->address, symbol->size);
	symbol = object_symbol(object, arena_printf(&code->arena, "%s.cold", symbol->name));
	if (symbol)
		add_range(code, symbol->address, symbol->size);
	return true;
}

void function_code_read(struct object *object, u64 address, struct function_code *code)
{
	struct body *body = body_at(object, address);

	*code = (struct function_code){};
	if (body)
		code->ranges = body->function->ranges;
	else if (!add_symbol_ranges(object, address, code))
		add_unwind_range(object, address, code);
	code->flow = body && body->has_flow ? body->flow :
					      flow_decode(object, &code->ranges, &code->arena);
}

void function_code_read_quickly(struct object *object, u64 address, struct function_code *code)
{
	*code = (struct function_code){};
	if (!add_unwind_range(object, address, code))
		add_symbol_ranges(object, address, code);
	code->flow = flow_decode(object, &code->ranges, &code->arena);
}

void function_code_free(struct function_code *code)
{
	arena_free(&code->arena);
}
