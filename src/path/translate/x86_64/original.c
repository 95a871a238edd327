#include "path/translate/x86_64/original.h"

/* %gs belongs to the translator. The program gets its own value only while it is stepped. */
static bool uses_gs(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_RDGSBASE:
	case ZYDIS_MNEMONIC_WRGSBASE:
	case ZYDIS_MNEMONIC_LGS:
		return true;
	case ZYDIS_MNEMONIC_POP:
		return decoded->opcode == 0xa9;
	case ZYDIS_MNEMONIC_MOV:
		if (decoded->opcode == 0x8e)
			return true;
		break;
	default:
		break;
	}
	return decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS;
}

void original_read(struct original *original, const struct cache *cache,
		   const struct block_plan *plan, const struct space_mapping *mapping)
{
	u64 start = plan->address;
	size_t size = space_read_code(cache->space, mapping, start, original->bytes,
				      sizeof(original->bytes));

	original->start = original->end = start;
	original->count = 0;
	while (original->count < BLOCK_INSTRUCTIONS && original->end - start < BLOCK_SPAN) {
		struct x86_instruction *next = &original->instructions[original->count];
		size_t done = original->end - start;

		if (!x86_decode(next, original->bytes + done, size - done, original->end) ||
		    !x86_can_relocate(next) || uses_gs(&next->decoded) ||
		    !cache_plan_admits(cache, plan, &next->basic))
			return;
		original->count++;
		original->end = x86_next(next);
		if (cache_plan_ends_with(plan, &next->basic))
			return;
	}
}

bool original_touches_memory(const struct x86_instruction *instruction)
{
	return decode_x86_uses_memory(instruction->bytes, instruction->basic.length, ~0U, true);
}

bool original_may_write_code(const struct x86_instruction *instruction)
{
	return decode_x86_uses_memory(instruction->bytes, instruction->basic.length,
				      ZYDIS_OPERAND_ACTION_MASK_WRITE, false);
}

static int register_field(const ZydisDecodedInstruction *decoded)
{
	return decoded->raw.rex.R << 3 | decoded->raw.modrm.reg;
}

/* The kernel's rules for rseq in effect require this store to come just before the sequence. */
u64 original_stored_descriptor(const struct original *original, size_t index)
{
	const struct x86_instruction *store = &original->instructions[index], *load;
	u64 address = 0;

	if (store->decoded.mnemonic != ZYDIS_MNEMONIC_MOV || store->decoded.operand_width != 64 ||
	    store->decoded.raw.modrm.mod == 3)
		return 0;
	load = index ? store - 1 : store;
	if (store->decoded.opcode == 0xc7 && store->decoded.raw.imm[0].value.s > UINT16_MAX)
		address = store->decoded.raw.imm[0].value.s;
	else if (store->decoded.opcode == 0x89 && load->decoded.mnemonic == ZYDIS_MNEMONIC_LEA &&
		 x86_is_relative(load) &&
		 register_field(&load->decoded) == register_field(&store->decoded))
		address = x86_relative_address(load);
	return address % RSEQ_DESCRIPTOR_BYTES ? 0 : address;
}
