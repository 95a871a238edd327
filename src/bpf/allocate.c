#include "bpf/allocate.h"

#include "base/search.h"

/* Positions count instructions from 1, through the blocks in order. */
struct interval {
	u32 start, end;
	u32 owner;
};

struct loop_range {
	u32 header, jump;
};

struct lifetimes {
	struct interval *intervals; /* by virtual register */
	VEC(struct loop_range) loops;
	VEC(u32) clobbers; /* by position: how many clobbers of the registers precede it */
};

static bool calls_out(enum ir_opcode opcode)
{
	return opcode == IR_COOKIE || opcode == IR_READ_KERNEL || opcode == IR_READ_USER ||
	       opcode == IR_ROUTINE;
}

static void touch(struct lifetimes *lifetimes, struct operand operand, u32 position)
{
	if (operand.kind != IR_REGISTER)
		return;

	struct interval *interval = &lifetimes->intervals[operand.value];

	if (!interval->start)
		interval->start = position;
	interval->end = position;
}

/* Position 1 is the function's entry, and each block's label has a position of its own. */
static void measure(struct arena *arena, const struct ir_function *function, const bool *resumed,
		    struct lifetimes *lifetimes)
{
	u32 *labels = arena_array(arena, u32, function->blocks.count);
	u32 clobbers = 0;

	vec_push_in(arena, &lifetimes->clobbers, 0);
	vec_push_in(arena, &lifetimes->clobbers, 0);
	for (u32 i = 0; i < function->parameter_count; i++)
		touch(lifetimes, (struct operand){ IR_REGISTER, i }, 1);
	vec_for_each(block, &function->blocks) {
		u32 index = (*block)->index;

		labels[index] = lifetimes->clobbers.count;
		vec_push_in(arena, &lifetimes->clobbers, clobbers);
		clobbers += resumed[index];
		vec_for_each(instruction, &(*block)->instructions) {
			u32 position = lifetimes->clobbers.count;

			vec_push_in(arena, &lifetimes->clobbers, clobbers);
			clobbers += calls_out(instruction->opcode);
			for (u32 i = 0; i < instruction->count; i++)
				touch(lifetimes, instruction->operands[i], position);
			touch(lifetimes, instruction->result, position);
			touch(lifetimes, instruction->failed, position);
			for (int i = 0; i < 2 && instruction->targets[i]; i++)
				if (instruction->targets[i]->index <= index)
					vec_push_in(arena, &lifetimes->loops,
						    (struct loop_range){
							    labels[instruction->targets[i]->index],
							    position });
		}
	}
	vec_push_in(arena, &lifetimes->clobbers, clobbers);
}

static int by_header(const void *left, const void *right)
{
	const struct loop_range *a = left, *b = right;

	return compare_u64(a->header, b->header);
}

/* A value set before a loop and used in it lives to the loop's end. The loops are sorted. */
static void extend_over_loops(const struct lifetimes *lifetimes, struct interval *interval)
{
	const struct loop_range *loops = lifetimes->loops.items;
	size_t count = lifetimes->loops.count;
	size_t first = partition_point(loop, loops, count, loop->header <= interval->start);

	for (size_t i = first; i < count && loops[i].header <= interval->end; i++)
		interval->end = MAX(interval->end, loops[i].jump + 1);
}

static int by_start(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_u64(a->owner, b->owner);
}

/* Takes the first of @count homes that is free, given when each one's last owner ends. */
static bool take(u32 *ends, u32 count, const struct interval *interval, u32 *taken)
{
	for (*taken = 0; *taken < count; ++*taken) {
		if (ends[*taken] <= interval->start) {
			ends[*taken] = MAX(interval->end, interval->start + 1);
			return true;
		}
	}
	return false;
}

struct allocation allocate_registers(struct arena *arena, const struct ir_function *function,
				     const bool *resumed)
{
	u32 count = function->register_count, register_ends[R5 - R3 + 1] = {};
	struct allocation allocation = { arena_array(arena, struct home, count), 0 };
	CLEANUP(arena_free) struct arena scratch = {};
	struct lifetimes lifetimes = { .intervals = arena_array(&scratch, struct interval, count) };
	u32 *word_ends = arena_array(&scratch, u32, count);

	measure(&scratch, function, resumed, &lifetimes);
	vec_sort(&lifetimes.loops, by_header);
	for (u32 i = 0; i < count; i++) {
		lifetimes.intervals[i].owner = i;
		extend_over_loops(&lifetimes, &lifetimes.intervals[i]);
	}
	qsort(lifetimes.intervals, count, sizeof(struct interval), by_start);

	for (const struct interval *interval = lifetimes.intervals;
	     interval < lifetimes.intervals + count; interval++) {
		const u32 *clobbers = lifetimes.clobbers.items;
		struct home *home = &allocation.homes[interval->owner];

		if (!interval->start)
			continue;
		home->in_register =
			interval->owner >= function->parameter_count &&
			clobbers[interval->start + 1] >= clobbers[interval->end] &&
			take(register_ends, ARRAY_SIZE(register_ends), interval, &home->number);
		if (home->in_register) {
			home->number += R3;
		} else {
			take(word_ends, count, interval, &home->number);
			allocation.word_count = MAX(allocation.word_count, home->number + 1);
		}
	}
	return allocation;
}
