#include "provider/place/elements.h"

#include "provider/place/private.h"

enum {
	WORD = sizeof(u64),

	/* The members of an iterator of libstdc++'s deque. */
	ITERATOR_FIRST = WORD,
	ITERATOR_BLOCK = 3 * WORD,
};

/* Reads parts of a container, and notes whether any was optimised out. */
struct part_reader {
	const struct elements *elements;
	bool is_missing;
};

static struct operand read_part(struct part_reader *reader, const struct type *type, u64 offset)
{
	const struct elements *elements = reader->elements;
	struct place part = place_part(elements->access, &elements->container,
				       &(struct member){ .type = type, .bit_offset = 8 * offset });
	struct operand value = ir_constant(0);

	reader->is_missing |= !place_fetch(elements->access, &part, elements->faulted, &value);
	return value;
}

static struct operand read_word(struct part_reader *reader, size_t which, u64 further)
{
	return read_part(reader, &type_unsigned_long,
			 reader->elements->standard.offsets[which] + further);
}

static struct place place_at(const struct elements *elements, const struct type *type,
			     struct operand address)
{
	return (struct place){ .kind = PLACE_MEMORY,
			       .type = type,
			       .space = elements->container.space,
			       .operand = address };
}

static struct operand read_memory(const struct elements *elements, struct operand address)
{
	struct place word = place_at(elements, &type_unsigned_long, address);
	struct operand value;

	place_fetch(elements->access, &word, elements->faulted, &value);
	return value;
}

/* How many things of @size lie between two addresses. */
static struct operand distance(struct ir_builder *builder, struct operand from, struct operand to,
			       u64 size)
{
	return ir_binary(builder, IR_DIVIDE, ir_binary(builder, IR_SUBTRACT, to, from),
			 ir_constant((s64)size));
}

static struct operand scaled_sum(struct ir_builder *builder, struct operand base,
				 struct operand index, u64 scale)
{
	return ir_binary(builder, IR_ADD, base,
			 ir_binary(builder, IR_MULTIPLY, index, ir_constant((s64)scale)));
}

/* The lowest bit tells a long text from a short one, whose length is the rest of that byte. */
static void open_small(struct elements *elements, struct part_reader *reader)
{
	struct ir_builder *builder = elements->access->builder;
	struct operand first = read_word(reader, 0, 0);
	struct ir_block *done = ir_block(builder);

	reader->is_missing |= elements->container.kind != PLACE_MEMORY;
	if (reader->is_missing)
		return;
	elements->base = ir_register(builder);
	elements->count = ir_register(builder);
	ir_move(builder, elements->base, ir_offset(builder, elements->container.operand, 1));
	ir_move(builder, elements->count, ir_extract(builder, first, 1, 7, false));
	ir_jump_if(builder, IR_EQUAL, ir_extract(builder, first, 0, 1, false), ir_constant(0),
		   done);
	ir_move(builder, elements->count, read_word(reader, 0, WORD));
	ir_move(builder, elements->base, read_word(reader, 0, 2 * sizeof(u64)));
	ir_place(builder, done);
}

static void open_bounded_blocks(struct elements *elements, struct part_reader *reader)
{
	struct ir_builder *builder = elements->access->builder;
	u64 size = elements->standard.stride;
	struct operand in_block[2], block[2];

	for (size_t i = 0; i < 2; i++) {
		struct operand first = read_word(reader, i, ITERATOR_FIRST);

		in_block[i] = distance(builder, first, read_word(reader, i, 0), size);
		block[i] = read_word(reader, i, ITERATOR_BLOCK);
	}

	struct operand end =
		scaled_sum(builder, in_block[1], distance(builder, block[0], block[1], WORD),
			   elements->standard.count);

	elements->base = block[0];
	elements->skipped = in_block[0];
	elements->count = ir_binary(builder, IR_SUBTRACT, end, in_block[0]);
}

static void open_ring(struct elements *elements, struct part_reader *reader)
{
	struct ir_builder *builder = elements->access->builder;

	elements->capacity = read_word(reader, 1, 0);
	elements->skipped = read_word(reader, 2, 0);
	elements->count = read_word(reader, 3, 0);
	/* This kind's capacity is a power of two. */
	if (elements->standard.storage == STORAGE_BOUNDED_RING && elements->standard.stride)
		elements->count = ir_binary(
			builder, IR_AND,
			ir_binary(builder, IR_SUBTRACT, elements->count, elements->skipped),
			ir_offset(builder, elements->capacity, -1));
	else if (elements->standard.storage == STORAGE_BOUNDED_RING)
		elements->count =
			ir_binary(builder, IR_SUBTRACT, elements->count, elements->skipped);
}

/* For the kinds whose first word is the base. */
static void open_from_base(struct elements *elements, struct part_reader *reader)
{
	struct ir_builder *builder = elements->access->builder;
	const struct standard_type *standard = &elements->standard;
	struct operand base = elements->base = read_word(reader, 0, 0);

	switch (standard->storage) {
	case STORAGE_COUNTED:
	case STORAGE_COUNTED_BITS:
		elements->count = read_word(reader, 1, 0);
		break;
	case STORAGE_BOUNDED:
		elements->count =
			distance(builder, base, read_word(reader, 1, 0), standard->stride);
		break;
	case STORAGE_PREFIXED:
		elements->count = read_memory(elements, ir_offset(builder, base, -3 * (s64)WORD));
		break;
	case STORAGE_BOUNDED_BITS:
		elements->count = distance(builder, base, read_word(reader, 1, 0), 1);
		elements->count =
			scaled_sum(builder, read_part(reader, &type_unsigned, standard->offsets[2]),
				   elements->count, 8);
		break;
	case STORAGE_RING:
	case STORAGE_BOUNDED_RING:
		open_ring(elements, reader);
		break;
	case STORAGE_COUNTED_BLOCKS:
		elements->skipped = read_word(reader, 1, 0);
		elements->count = read_word(reader, 2, 0);
		break;
	default:
		break;
	}
}

static bool is_list(const struct elements *elements)
{
	return elements->standard.storage == STORAGE_CIRCLE ||
	       elements->standard.storage == STORAGE_CHAIN;
}

static void open_list(struct elements *elements, struct part_reader *reader)
{
	struct ir_builder *builder = elements->access->builder;
	bool is_circle = elements->standard.storage == STORAGE_CIRCLE;

	reader->is_missing |= is_circle && elements->container.kind != PLACE_MEMORY;
	elements->base = is_circle && !reader->is_missing ?
				 ir_offset(builder, elements->container.operand,
					   (s64)elements->standard.offsets[0]) :
				 ir_constant(0);
	elements->node = ir_register(builder);
	ir_move(builder, elements->node, read_word(reader, is_circle, 0));
}

bool elements_open(struct elements *elements)
{
	struct ir_builder *builder = elements->access->builder;
	const struct standard_type *standard = &elements->standard;
	struct part_reader reader = { .elements = elements };

	elements->count = ir_constant((s64)standard->count);
	if (is_list(elements)) {
		open_list(elements, &reader);
	} else if (standard->storage == STORAGE_INLINE) {
		if (elements->container.kind != PLACE_MEMORY)
			return false;
		elements->base =
			ir_offset(builder, elements->container.operand, (s64)standard->offsets[0]);
	} else if (standard->storage == STORAGE_FLAGGED) {
		elements->count = read_part(&reader, &type_char, standard->offsets[1]);
	} else if (standard->storage == STORAGE_SMALL) {
		open_small(elements, &reader);
	} else if (standard->storage == STORAGE_BOUNDED_BLOCKS) {
		open_bounded_blocks(elements, &reader);
	} else {
		open_from_base(elements, &reader);
	}
	elements->index = ir_register(builder);
	ir_move(builder, elements->index, ir_constant(0));
	return !reader.is_missing;
}

bool elements_are_contiguous(const struct elements *elements)
{
	return elements->standard.storage <= STORAGE_SMALL &&
	       elements->standard.storage != STORAGE_FLAGGED;
}

void elements_test(struct elements *elements, struct ir_block *end)
{
	struct ir_builder *builder = elements->access->builder;

	if (is_list(elements))
		ir_jump_if(builder, IR_EQUAL, elements->node, elements->base, end);
	else
		ir_jump_if(builder, IR_BELOW_EQUAL, elements->count, elements->index, end);
}

static struct place current_bit(struct elements *elements)
{
	struct ir_builder *builder = elements->access->builder;
	struct operand word = ir_binary(builder, IR_SHIFT_RIGHT, elements->index, ir_constant(6));

	word = read_memory(elements, scaled_sum(builder, elements->base, word, WORD));
	return (struct place){
		.kind = PLACE_VALUE,
		.type = elements->standard.element,
		.operand = ir_binary(builder, IR_SHIFT_RIGHT, word, elements->index),
		.bit_size = 1,
	};
}

struct place elements_current(struct elements *elements)
{
	struct ir_builder *builder = elements->access->builder;
	const struct standard_type *standard = &elements->standard;
	struct operand base = elements->base, index = elements->index;
	struct operand per_block = ir_constant((s64)standard->count);

	switch (standard->storage) {
	case STORAGE_FLAGGED:
		return place_part(elements->access, &elements->container,
				  &(struct member){ .type = standard->element,
						    .bit_offset = 8 * standard->offsets[0] });
	case STORAGE_COUNTED_BITS:
	case STORAGE_BOUNDED_BITS:
		return current_bit(elements);
	case STORAGE_CIRCLE:
	case STORAGE_CHAIN:
		base = elements->node;
		index = ir_constant(1);
		break;
	case STORAGE_RING:
	case STORAGE_BOUNDED_RING:
		index = ir_binary(builder, IR_ADD, index, elements->skipped);
		index = ir_binary(builder, IR_REMAINDER, index, elements->capacity);
		break;
	case STORAGE_COUNTED_BLOCKS:
	case STORAGE_BOUNDED_BLOCKS:
		index = ir_binary(builder, IR_ADD, index, elements->skipped);
		base = scaled_sum(builder, base, ir_binary(builder, IR_DIVIDE, index, per_block),
				  WORD);
		base = read_memory(elements, base);
		index = ir_binary(builder, IR_REMAINDER, index, per_block);
		break;
	default:
		break;
	}
	return place_at(elements, standard->element,
			scaled_sum(builder, base, index, standard->stride));
}

void elements_advance(struct elements *elements)
{
	struct ir_builder *builder = elements->access->builder;
	const u64 *offsets = elements->standard.offsets;

	ir_move(builder, elements->index, ir_offset(builder, elements->index, 1));
	if (!is_list(elements))
		return;

	u64 link = elements->standard.storage == STORAGE_CIRCLE ? offsets[1] - offsets[0] : 0;

	ir_move(builder, elements->node,
		read_memory(elements, ir_offset(builder, elements->node, (s64)link)));
}
