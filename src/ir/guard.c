/*
 * Most events fail a handler's first test, such as `pid() == target()`. A guard is a copy of those
 * tests that runs before a frame is claimed. The handler then repeats them.
 */
#include "ir/ir.h"

enum {
	MOST_INSTRUCTIONS = 100, /* each is run twice for an event that passes */
};

static bool is_in_frame(struct operand operand)
{
	return operand.kind == IR_SLOT || operand.kind == IR_FRAME;
}

/* Such a store only sets up a local. The guard leaves it out, and never loads from the frame. */
static bool is_setup(const struct ir_instruction *instruction)
{
	return instruction->opcode == IR_STORE && is_in_frame(instruction->operands[0]);
}

static bool is_invariant(const struct ir_instruction *instruction)
{
	for (u32 i = 0; i < instruction->count; i++)
		if (is_in_frame(instruction->operands[i]))
			return false;
	if (instruction->opcode == IR_ROUTINE)
		return routines[instruction->number].flags & ROUTINE_INVARIANT;
	return ir_is_pure(instruction) ||
	       (instruction->opcode >= IR_JUMP && instruction->opcode != IR_CALL);
}

static bool is_invariant_block(const struct ir_block *block)
{
	vec_for_each(instruction, &block->instructions)
		if (!is_setup(instruction) && !is_invariant(instruction))
			return false;
	return true;
}

/* Marks the blocks on the paths from the start to a return that cross only invariant blocks. */
static void choose_blocks(const struct ir_function *function, bool *chosen)
{
	size_t budget = MOST_INSTRUCTIONS;

	chosen[0] = true;
	for (size_t b = 0; b < function->blocks.count; b++) {
		const struct ir_block *block = function->blocks.items[b];
		const struct ir_instruction *last = ir_terminator(block);
		size_t cost = last->opcode == IR_RETURN ? block->instructions.count - 1 :
							  block->instructions.count;

		chosen[b] = chosen[b] && cost <= budget && is_invariant_block(block);
		if (!chosen[b])
			continue;
		budget -= cost;
		for (int i = 0; i < 2 && last->targets[i]; i++)
			chosen[last->targets[i]->index] |= last->targets[i]->index > b;
	}
	for (size_t b = function->blocks.count; b--;) {
		const struct ir_instruction *last = ir_terminator(function->blocks.items[b]);
		bool leads_out = last->opcode == IR_RETURN;

		for (int i = 0; i < 2 && last->targets[i]; i++)
			leads_out |= last->targets[i]->index > b && chosen[last->targets[i]->index];
		chosen[b] &= leads_out;
	}
}

static struct ir_instruction returning(struct arena *arena, s64 value)
{
	struct operand operand = ir_constant(value);

	return (struct ir_instruction){
		.opcode = IR_RETURN,
		.count = 1,
		.operands = arena_copy(arena, &operand, sizeof(operand)),
	};
}

static void add_block(struct arena *arena, struct ir_function *guard, struct ir_block *block)
{
	block->index = guard->blocks.count;
	block->placed = true;
	vec_push_in(arena, &guard->blocks, block);
}

struct ir_function *ir_guard(struct arena *arena, const struct ir_function *function)
{
	size_t count = function->blocks.count;
	AUTO_FREE bool *chosen = xcalloc(count, sizeof(*chosen));

	choose_blocks(function, chosen);
	if (!chosen[0])
		return NULL;

	struct ir_function *guard = arena_new(arena, struct ir_function);
	struct ir_block *copies = arena_array(arena, struct ir_block, count + 1);
	struct ir_block *passed = &copies[count];

	guard->name = "guard";
	guard->register_count = function->register_count;
	for (size_t b = 0; b < count; b++) {
		if (!chosen[b])
			continue;
		vec_for_each(instruction, &function->blocks.items[b]->instructions) {
			struct ir_instruction copy = *instruction;

			if (is_setup(instruction))
				continue;
			for (int i = 0; i < 2 && copy.targets[i]; i++) {
				u32 target = copy.targets[i]->index;

				copy.targets[i] =
					target > b && chosen[target] ? &copies[target] : passed;
			}
			vec_push_in(arena, &copies[b].instructions,
				    copy.opcode == IR_RETURN ? returning(arena, 0) : copy);
		}
		add_block(arena, guard, &copies[b]);
	}
	vec_push_in(arena, &passed->instructions, returning(arena, 1));
	add_block(arena, guard, passed);
	ir_tidy(guard);
	return guard;
}
