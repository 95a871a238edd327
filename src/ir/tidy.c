/* Removes what inlining leaves behind. Every instruction costs time in the verifier. */
#include "ir/ir.h"

static bool is_unused(struct operand result, const u32 *uses)
{
	return result.kind != IR_REGISTER || !uses[result.value];
}

static void count_uses(const struct ir_instruction *instruction, u32 *uses, int change)
{
	for (u32 i = 0; i < instruction->count; i++)
		if (instruction->operands[i].kind == IR_REGISTER)
			uses[instruction->operands[i].value] += change;
}

/* A routine with an `o` parameter has its result in memory, where uses are not counted. */
static bool is_dead(const struct ir_instruction *instruction, const u32 *uses)
{
	if (instruction->opcode == IR_ROUTINE &&
	    strchr(routines[instruction->number].signature, 'o'))
		return false;
	return ir_is_pure(instruction) && is_unused(instruction->result, uses) &&
	       is_unused(instruction->failed, uses);
}

/* Works backwards, so that one pass also removes what fed a dead instruction. */
static void drop_dead_instructions(struct ir_function *function)
{
	AUTO_FREE u32 *uses = xcalloc(function->register_count, sizeof(*uses));

	vec_for_each(block, &function->blocks)
		vec_for_each(instruction, &(*block)->instructions)
			count_uses(instruction, uses, 1);
	for (size_t b = function->blocks.count; b--;) {
		struct ir_block *block = function->blocks.items[b];
		struct ir_instruction *items = block->instructions.items;
		size_t kept = block->instructions.count;

		for (size_t i = block->instructions.count; i--;) {
			if (is_dead(&items[i], uses)) {
				count_uses(&items[i], uses, -1);
				continue;
			}
			if (is_unused(items[i].result, uses))
				items[i].result = (struct operand){};
			if (is_unused(items[i].failed, uses))
				items[i].failed = (struct operand){};
			items[--kept] = items[i];
		}
		block->instructions.items += kept;
		block->instructions.count -= kept;
		block->instructions.capacity -= kept;
	}
}

/* Only forward jumps are followed, so a loop keeps its one back edge. */
static struct ir_block *skip_empty_blocks(struct ir_block *block)
{
	for (;;) {
		const struct ir_instruction *first = &block->instructions.items[0];

		if (first->opcode != IR_JUMP || first->targets[0]->index <= block->index)
			return block;
		block = first->targets[0];
	}
}

/* A back edge must skip the same empty blocks as its loop's entry, since they will be dropped. */
static void thread_jumps(struct ir_function *function)
{
	for (size_t b = function->blocks.count; b--;) {
		struct ir_instruction *last = vec_last(&function->blocks.items[b]->instructions);

		for (int i = 0; i < 2 && last->targets[i]; i++)
			last->targets[i] = skip_empty_blocks(last->targets[i]);
	}
}

static void drop_unreached_blocks(struct ir_function *function)
{
	size_t kept = 0;

	vec_for_each(block, &function->blocks)
		(*block)->reached = block == function->blocks.items;
	vec_for_each(block, &function->blocks) {
		const struct ir_instruction *last = ir_terminator(*block);

		if (!(*block)->reached)
			continue;
		for (int i = 0; i < 2 && last->targets[i]; i++)
			last->targets[i]->reached = true;
		(*block)->index = kept;
		function->blocks.items[kept++] = *block;
	}
	function->blocks.count = kept;
}

void ir_tidy(struct ir_function *function)
{
	drop_dead_instructions(function);
	thread_jumps(function);
	drop_unreached_blocks(function);
}
