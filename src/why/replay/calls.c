#include "why/replay/calls.h"

static bool is_handler(const struct code_symbol *function)
{
	static const char *const prefixes[] = {
		"__x64_sys_",	"__ia32_sys_",	       "__ia32_compat_sys_", "__x64_compat_sys_",
		"__arm64_sys_", "__arm64_compat_sys_", "__do_sys_",	     "__do_compat_sys_",
	};

	for (size_t i = 0; function && i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(function->name, prefixes[i]))
			return true;
	return false;
}

static void note_exception(struct call_tree *tree, const char *name)
{
	tree->has_fault |= streq(name, "fixup_exception");
	tree->has_warning |= streq(name, "is_valid_bugaddr") || streq(name, "__warn") ||
			     streq(name, "bug_handler") || streq(name, "bug_brk_handler");
}

static bool may_own(const struct invocation *candidate, const struct invocation *call)
{
	return code_symbols_are_one(candidate->function, call->owner);
}

/*
 * Links @call to the innermost function on the stack that can have made it. Functions that have
 * returned stay on the stack until one below them is seen again.
 */
static void place(struct invocation *call, struct invocation *top)
{
	struct invocation *outermost = NULL, *earlier_orphan = NULL;

	for (struct invocation *at = top; at; at = at->below) {
		if (may_own(at, call)) {
			call->below = call->below ?: at;
			outermost = at;
		} else if (at->is_orphan && at->owner == call->owner && !earlier_orphan) {
			earlier_orphan = at;
		}
	}
	if (outermost) {
		outermost->alive_until = call->index;
		return;
	}
	call->is_orphan = true;
	call->below = earlier_orphan ? earlier_orphan->below : top;
}

/* An outer call of the same function cannot have made it, if one inside that is seen later. */
static void adopt(struct invocation *call, struct arena *arena)
{
	struct invocation *last = NULL;
	size_t count = 0;

	for (struct invocation *at = call->below; at; at = at->below) {
		if (may_own(at, call)) {
			vec_push_in(arena, &at->children, (struct invocation_link){ call, true });
			last = at;
			count++;
		}
		if (at->alive_until > call->index)
			break;
	}
	if (count == 1)
		vec_last(&last->children)->is_optional = false;
}

bool call_tree_build(struct call_tree *tree, struct kernel_memory *memory,
		     const struct sightings *sightings, struct arena *arena)
{
	const struct sighting *first = sightings->items, *end = first + sightings->count;
	struct invocation *top = NULL;

	while (first < end &&
	       (first->hit || !is_handler(kernel_memory_symbol(memory, first->address))))
		first++;
	*tree = (struct call_tree){ .count = end - first };
	tree->all = arena_array(arena, struct invocation, tree->count);
	for (u32 i = 0; i < tree->count; i++) {
		const struct sighting *sighting = first + i;
		struct invocation *call = &tree->all[i];

		*call = (struct invocation){ .sighting = sighting, .index = i, .end = i + 1 };
		call->owner = kernel_memory_symbol(
			memory, sighting->hit ? sighting->address : sighting->return_address - 1);
		if (!sighting->hit)
			call->function = kernel_memory_symbol(memory, sighting->address);
		if (call->function)
			note_exception(tree, call->function->name);
		if (sighting->return_address == first->return_address)
			vec_push_in(arena, &tree->top, (struct invocation_link){ call, false });
		else
			place(call, top);
		top = call;
	}
	for (u32 i = 0; i < tree->count; i++)
		if (!tree->all[i].is_orphan)
			adopt(&tree->all[i], arena);
	for (u32 i = tree->count; i--;)
		if (tree->all[i].below)
			tree->all[i].below->end = MAX(tree->all[i].below->end, tree->all[i].end);
	return tree->count;
}
