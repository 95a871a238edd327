#include "path/kernel/call_sites.h"

#include "base/search.h"

struct branches VEC_OF(struct instruction);

/* The calls and jumps of the function that holds @address. It has none if it cannot be read. */
static const struct branches *branches_at(struct call_sites *sites, u64 address)
{
	static const struct branches none;
	const struct kernel_function *function = kernel_image_function(sites->image, address);

	if (!function)
		return &none;

	void **known = map_put_number(&sites->branches, function->start);

	if (*known)
		return *known;

	struct branches *branches = *known = arena_new(&sites->arena, struct branches);
	AUTO_FREE u8 *read = xmalloc(function->size);
	const u8 *code = function->code ?: read; /* the former is from before it had kprobes */
	struct instruction instruction;

	if (!function->code &&
	    !kernel_image_read(sites->image, function->start, read, function->size, IGNORE_ERROR))
		return branches;
	for (u64 at = 0;
	     at < function->size && decode_instruction(DECODE_HOST, code + at, function->size - at,
						       function->start + at, &instruction);
	     at += instruction.length)
		if (instruction_is_branch(instruction.kind))
			vec_push_in(&sites->arena, branches, instruction);
	return branches;
}

/* Whether a direct branch goes on to wherever a register or a table says. */
static bool goes_to_thunk(struct call_sites *sites, const struct instruction *branch)
{
	const struct kernel_function *target = kernel_image_function(sites->image, branch->target);

	return !target || starts_with(target->name, "__x86_indirect_") ||
	       starts_with(target->name, "__SCT__") ||
	       (instruction_is_call(branch->kind) && target->start != branch->target);
}

/* The one jump by which the function at @start can have gone to @callee; or 0. */
static u64 find_tail_call(struct call_sites *sites, u64 start, const struct kernel_function *callee)
{
	u64 found = 0;

	vec_for_each(branch, branches_at(sites, start)) {
		if (instruction_is_call(branch->kind) || branch->kind == INSTRUCTION_RETURN ||
		    (instruction_has_target(branch->kind) && branch->target != callee->start &&
		     !goes_to_thunk(sites, branch)))
			continue;
		if (found)
			return 0;
		found = branch->address;
	}
	return found;
}

struct call_site call_sites_find(struct call_sites *sites, const struct kernel_function *callee,
				 u64 return_address, const struct running_call *running)
{
	const struct kernel_function *caller = kernel_image_function(sites->image, return_address);

	/* A tail call keeps the return address, which the function graph may have replaced. */
	if (running && (return_address == running->return_address ||
			(caller && streq(caller->name, "return_to_handler"))))
		return (struct call_site){ find_tail_call(sites, running->start, callee),
					   running->return_address };

	const struct branches *branches = branches_at(sites, return_address - 1);
	size_t at = vec_partition_point(branch, branches, branch->address < return_address);
	const struct instruction *call = at ? &branches->items[at - 1] : NULL;

	if (!call || !instruction_is_call(call->kind) ||
	    call->address + call->length != return_address)
		return (struct call_site){};
	if (call->kind == INSTRUCTION_CALL && call->target != callee->start &&
	    !goes_to_thunk(sites, call))
		return (struct call_site){ find_tail_call(sites, call->target, callee),
					   return_address };
	return (struct call_site){ call->address, return_address };
}

void call_sites_free(struct call_sites *sites)
{
	map_free(&sites->branches);
	arena_free(&sites->arena);
}
