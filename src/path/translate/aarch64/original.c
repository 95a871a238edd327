#include "path/translate/aarch64/original.h"

#include "path/translate/aarch64/emit.h"

/* The fields of five bits that can hold a register, by where they begin. */
enum {
	FIELD_D = 1 << 0,
	FIELD_N = 1 << 5,
	FIELD_A = 1 << 10,
	FIELD_M = 1 << 16,
};

/* The classes of encodings that have fewer than all four. The first match counts. */
static const struct {
	u32 mask, bits, fields;
} classes[] = {
	{ 0x1f000000, 0x10000000, FIELD_D },			 /* adr, adrp */
	{ 0x1f800000, 0x12800000, FIELD_D },			 /* move wide */
	{ 0x1f800000, 0x13800000, FIELD_D | FIELD_N | FIELD_M }, /* extr */
	{ 0x1c000000, 0x10000000, FIELD_D | FIELD_N },		 /* the rest with an immediate */
	{ 0x7c000000, 0x34000000, FIELD_D },			 /* cbz, tbz */
	{ 0xffc00000, 0xd5000000, FIELD_D },			 /* system */
	{ 0xfe000000, 0xd6000000, FIELD_D | FIELD_N },		 /* branch to a register */
	{ 0x1c000000, 0x14000000, 0 },				 /* other branches */
	{ 0x3f000000, 0x1c000000, 0 },				 /* literal, to a vector */
	{ 0x3b000000, 0x18000000, FIELD_D },			 /* literal */
	{ 0x3f000000, 0x3d000000, FIELD_N },			 /* offset, with a vector */
	{ 0x3b000000, 0x39000000, FIELD_D | FIELD_N },		 /* offset */
	{ 0x3e000000, 0x2c000000, FIELD_N },			 /* pair of vectors */
	{ 0x3a000000, 0x28000000, FIELD_D | FIELD_N | FIELD_A }, /* pair */
	{ 0x1fe00800, 0x1a400800, FIELD_N },			 /* ccmp with an immediate */
	{ 0x1f000000, 0x1b000000, ~0U },			 /* multiply and add */
	{ 0x0e000000, 0x0a000000, FIELD_D | FIELD_N | FIELD_M }, /* the rest with registers */
	{ 0x0e000000, 0x0e000000, FIELD_D | FIELD_N },		 /* floating point and SIMD */
};

u32 original_registers(u32 word)
{
	static const u8 starts[] = { 0, 5, 10, 16 };
	u32 fields = ~0U, registers = 0;

	for (size_t i = ARRAY_SIZE(classes); i--;)
		if ((word & classes[i].mask) == classes[i].bits)
			fields = classes[i].fields;
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (fields >> starts[i] & 1)
			registers |= 1U << (word >> starts[i] & 31);
	return registers;
}

u64 original_relative_address(u32 word, u64 address)
{
	u64 distance = (u64)((s64)((u64)word << 40) >> 45) * 4;

	if (original_loads_literal(word))
		return address + distance;
	distance += word >> 29 & 3;
	return word >> 31 ? (address & ~0xfffULL) + (distance << 12) : address + distance;
}

static bool names_base(u32 word)
{
	return original_registers(word) >> A64_BASE & 1;
}

static bool must_be_stepped(u32 word, const struct instruction *instruction)
{
	bool is_system = word >> 24 == 0xd5;

	/* A branch that is not known here would leave the cache. */
	if ((word & 0x1c000000) == 0x14000000 && !is_system &&
	    instruction->kind == INSTRUCTION_PLAIN)
		return true;
	return instruction->kind == INSTRUCTION_TRAP || word == 0xd69f03e0 || /* eret */
	       (word & 0xfffff0ff) == 0xd503407f ||			      /* smstart, smstop */
	       (word & 0xfffffbff) == 0xdac1a3fe || /* signs with the pc */
	       (word & 0xffc0001f) == 0xf380001f || /* and checks that */
	       (original_loads_literal(word) && names_base(word));
}

/* Lending it x18 would take a store before the exclusive one. The stepper runs it all at once. */
static bool exclusive_names_base(const u32 *words, size_t count)
{
	struct instruction instruction = {};

	for (size_t i = 0; i < count && !(instruction.flags & INSTRUCTION_EXCLUSIVE_STORE); i++) {
		decode_instruction(EM_AARCH64, &words[i], sizeof(*words), 0, &instruction);
		if (names_base(words[i]))
			return true;
		if (instruction.kind >= INSTRUCTION_JUMP &&
		    instruction.kind != INSTRUCTION_CONDITIONAL)
			break;
	}
	return false;
}

void original_read(struct a64_original *original, const struct cache *cache,
		   const struct block_plan *plan, const struct space_mapping *mapping)
{
	size_t available = space_read_code(cache->space, mapping, plan->address, original->words,
					   sizeof(original->words)) /
			   4;

	original->start = original->end = plan->address;
	original->count = 0;
	while (original->count < MIN(available, BLOCK_INSTRUCTIONS) && !(plan->address % 4)) {
		struct instruction *next = &original->instructions[original->count];
		const u32 *word = &original->words[original->count];

		decode_instruction(EM_AARCH64, word, sizeof(*word), original->end, next);
		if (must_be_stepped(*word, next) || !cache_plan_admits(cache, plan, next) ||
		    (next->flags & INSTRUCTION_EXCLUSIVE_LOAD &&
		     exclusive_names_base(word, available - original->count)))
			return;
		original->count++;
		original->end += sizeof(*word);
		if (cache_plan_ends_with(plan, next))
			return;
	}
}

/* The kernel's rules for rseq in effect require this store to come just before the sequence. */
u64 original_stored_descriptor(const struct a64_original *original, size_t index)
{
	const u32 *store = &original->words[index], stored = *store & 31;
	u64 address = 0;

	if ((*store & 0xfec00000) != 0xf8000000)
		return 0;
	for (size_t at = index; at-- && at + 2 >= index && (original->words[at] & 31) == stored;) {
		u32 word = original->words[at];

		if (original_makes_address(word)) {
			address += original_relative_address(word, original->start + 4 * at);
			return address % RSEQ_DESCRIPTOR_BYTES ? 0 : address;
		}
		if ((word & 0xffc003e0) != (0x91000000 | stored << 5)) /* add */
			break;
		address = word >> 10 & 0xfff;
	}
	return 0;
}
