#include "debuginfo/code/function_code.h"

#include "base/search.h"
#include "debuginfo/code/body.h"
#include "debuginfo/elf/cfi.h"

/* The code that each entry of .eh_frame describes, in order. */
static const struct ranges *unwind_ranges(struct object *object)
{
	void **state = object_state(object, "unwind ranges", NULL);
	CLEANUP(arena_free) struct arena arena = {};
	AUTO_VEC struct cfi_entries entries = {};

	if (*state)
		return *state;

	struct ranges *ranges = *state = arena_new(object_arena(object), struct ranges);

	cfi_read_eh_frame(object, &arena, &entries);
	vec_for_each(entry, &entries)
		vec_push_in(object_arena(object), ranges,
			    (struct range){ entry->start, entry->end });
	vec_sort_by(ranges, start);
	return ranges;
}

static struct ranges by_unwind_entry(struct object *object, u64 address)
{
	const struct ranges *all = unwind_ranges(object);
	size_t after = vec_partition_point(range, all, range->start <= address);

	if (!after || address >= all->items[after - 1].end)
		return (struct ranges){};
	return (struct ranges){ &all->items[after - 1], 1, 1 };
}

static struct range range_of(const struct object_symbol *symbol)
{
	return (struct range){ symbol->address, symbol->address + symbol->size };
}

static struct ranges by_symbol(struct object *object, u64 address, struct arena *arena)
{
	const struct object_symbol *symbol = object_symbol_at(object, address);
	struct ranges ranges = {};

	if (!symbol || !symbol->size)
		return ranges;
	vec_push_in(arena, &ranges, range_of(symbol));
	symbol = object_symbol(object, arena_printf(arena, "%s.cold", symbol->name));
	if (symbol)
		vec_push_in(arena, &ranges, range_of(symbol));
	return ranges;
}

struct function_code function_code_read(struct object *object, u64 address, struct arena *arena)
{
	struct body *body = body_at(object, address);
	struct ranges ranges = body ? body->function->ranges : by_symbol(object, address, arena);

	if (body && body->has_flow)
		return (struct function_code){ ranges, body->flow };
	if (!ranges.count)
		ranges = by_unwind_entry(object, address);
	return (struct function_code){ ranges, flow_decode(object, &ranges, arena) };
}

struct function_code function_code_read_quickly(struct object *object, u64 address,
						struct arena *arena)
{
	struct ranges ranges = by_unwind_entry(object, address);

	if (!ranges.count)
		ranges = by_symbol(object, address, arena);
	return (struct function_code){ ranges, flow_decode(object, &ranges, arena) };
}
