#include "path/view/parked.h"

/* Stands for several stacks that begin alike. */
static const struct parked_stack several;

void parked_add(struct parked_stacks *parked, u32 pid, const struct stack_level *levels,
		size_t count)
{
	u64 hash = pid;

	for (size_t i = 0; i < count; i++)
		hash = hash_number(hash_number(hash, levels[i].call_site),
				   (uintptr_t)levels[i].function);
	if (!map_add_number(&parked->known, hash))
		return;

	struct parked_stack *stack =
		arena_alloc(&parked->arena, sizeof(*stack) + count * sizeof(*levels));

	stack->count = count;
	memcpy(stack->levels, levels, count * sizeof(*levels));
	hash = parked_start_trail(pid).hash;
	for (const struct stack_level *level = levels + count; level-- > levels;) {
		if (level->arrival != ARRIVAL_CALL)
			continue;
		hash = hash_number(hash, level->call_site + level->call_length);

		void **known = map_put_number(&parked->by_trail, hash);

		*known = *known ? (void *)&several : stack;
	}
}

struct parked_trail parked_start_trail(u32 pid)
{
	return (struct parked_trail){ .is_open = true, .hash = hash_number(0, pid) };
}

const struct stack_level *parked_follow(const struct parked_stacks *parked,
					struct parked_trail *trail, u64 address, size_t *count)
{
	trail->hash = hash_number(trail->hash, address);
	trail->returns++;

	const struct parked_stack *stack = map_get_number(&parked->by_trail, trail->hash);

	trail->is_open = stack == &several;
	if (!stack || trail->is_open)
		return NULL;
	*count = stack->count;
	for (size_t left = trail->returns; left;)
		left -= stack->levels[--*count].arrival == ARRIVAL_CALL;
	return stack->levels;
}

void parked_free(struct parked_stacks *parked)
{
	map_free(&parked->known);
	map_free(&parked->by_trail);
	arena_free(&parked->arena);
}
