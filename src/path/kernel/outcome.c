#include "path/kernel/outcome.h"

#include <stdio.h>

#include "arch/registers.h"

static bool fetch_x86_register(struct branch_outcome *outcome, const char *name)
{
	const struct machine *machine = machine_find(EM_X86_64);
	struct register_part part;

	if (!machine_find_register(machine, name, &part))
		return false;
	outcome->test = OUTCOME_TO_VALUE;
	snprintf(outcome->fetch, sizeof(outcome->fetch), "%%%s",
		 machine->registers[part.number].event_name);
	return true;
}

static bool plan_x86_condition(const u8 *code, struct branch_outcome *outcome)
{
	const u8 segment_cs = 0x2e, segment_ds = 0x3e, bnd = 0xf2, escape = 0x0f;

	while (*code == segment_cs || *code == segment_ds || *code == bnd)
		code++;
	if ((code[0] & 0xf0) != 0x70 && (code[0] != escape || (code[1] & 0xf0) != 0x80))
		return false;
	outcome->test = OUTCOME_X86_FLAGS;
	outcome->operand = code[code[0] == escape] & 0xf;
	strcpy(outcome->fetch, "%flags");
	return true;
}

static bool plan_x86(const u8 *code, const struct instruction *instruction, const char *callee,
		     struct branch_outcome *outcome)
{
	char text[INSTRUCTION_TEXT_SIZE];
	const char *operand;

	if (outcome->kind == PATH_CONDITIONAL)
		return plan_x86_condition(code, outcome);
	if (outcome->kind == PATH_RETURN ||
	    (outcome->kind == PATH_JUMP && callee && ends_with(callee, "_return_thunk"))) {
		*outcome = (struct branch_outcome){ PATH_RETURN, OUTCOME_TO_VALUE, 0, "$stack0" };
		return true;
	}
	if (callee && starts_with(callee, "__x86_indirect_")) {
		outcome->kind =
			outcome->kind == PATH_CALL ? PATH_INDIRECT_CALL : PATH_INDIRECT_JUMP;
		return fetch_x86_register(outcome, strrchr(callee, '_') + 1);
	}
	if (instruction_has_target(instruction->kind))
		return true;
	decode_text(EM_X86_64, code, instruction->length, instruction->address, text);
	operand = strstr(text, "*%");
	return operand && fetch_x86_register(outcome, operand + 2);
}

static bool fetch_aarch64_register(struct branch_outcome *outcome, unsigned number)
{
	const unsigned zero_register = 31;

	snprintf(outcome->fetch, sizeof(outcome->fetch), "%%x%u", number % 32);
	return number % 32 != zero_register;
}

static bool plan_aarch64(const u8 *code, const struct instruction *instruction,
			 struct branch_outcome *outcome)
{
	u32 word = code[0] | code[1] << 8 | code[2] << 16 | (u32)code[3] << 24;
	bool is_wide = word >> 31;

	if (!instruction_has_target(instruction->kind)) {
		bool is_plain = (word & 0xff9ffc1f) == 0xd61f0000; /* br, blr or ret, unsigned */

		outcome->test = OUTCOME_TO_VALUE;
		return is_plain && fetch_aarch64_register(outcome, word >> 5);
	}
	if (outcome->kind != PATH_CONDITIONAL)
		return true;
	if (word >> 24 == 0x54) {
		*outcome = (struct branch_outcome){ PATH_CONDITIONAL, OUTCOME_AARCH64_FLAGS,
						    word & 0xf, "%pstate" };
		return true;
	}

	/* cbz and cbnz, or with bit 25, tbz and tbnz. */
	outcome->test = word & 1 << 24 ? OUTCOME_IF_SET : OUTCOME_IF_CLEAR;
	if (word & 1 << 25)
		outcome->operand = 1ULL << (32 * is_wide + (word >> 19 & 31));
	else
		outcome->operand = is_wide ? UINT64_MAX : UINT32_MAX;
	return fetch_aarch64_register(outcome, word);
}

bool outcome_plan(int machine, const u8 *code, const struct instruction *instruction,
		  const char *callee, struct branch_outcome *outcome)
{
	*outcome = (struct branch_outcome){ path_kind_of(instruction->kind), OUTCOME_ALWAYS, 0,
					    "\\0" };
	if (!instruction_is_branch(instruction->kind))
		return false;
	return machine == EM_AARCH64 ? plan_aarch64(code, instruction, outcome) :
				       plan_x86(code, instruction, callee, outcome);
}

/* On both machines, a condition code's lowest bit negates it. */
static bool x86_condition_holds(unsigned condition, u64 flags)
{
	bool carry = flags & 1, parity = flags & 1 << 2, zero = flags & 1 << 6;
	bool sign = flags & 1 << 7, overflow = flags & 1 << 11;
	bool tests[] = { overflow,
			 carry,
			 zero,
			 carry || zero,
			 sign,
			 parity,
			 sign != overflow,
			 zero || sign != overflow };

	return tests[condition / 2] != condition % 2;
}

static bool aarch64_condition_holds(unsigned condition, u64 flags)
{
	bool negative = flags >> 31 & 1, zero = flags >> 30 & 1;
	bool carry = flags >> 29 & 1, overflow = flags >> 28 & 1;
	bool tests[] = { zero,
			 carry,
			 negative,
			 overflow,
			 carry && !zero,
			 negative == overflow,
			 negative == overflow && !zero };

	return condition / 2 == ARRAY_SIZE(tests) || tests[condition / 2] != condition % 2;
}

bool outcome_is_taken(const struct branch_outcome *outcome, u64 value)
{
	switch (outcome->test) {
	case OUTCOME_X86_FLAGS:
		return x86_condition_holds(outcome->operand, value);
	case OUTCOME_AARCH64_FLAGS:
		return aarch64_condition_holds(outcome->operand, value);
	case OUTCOME_IF_CLEAR:
		return !(value & outcome->operand);
	case OUTCOME_IF_SET:
		return value & outcome->operand;
	default:
		return true;
	}
}
