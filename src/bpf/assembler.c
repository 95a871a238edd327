#include "bpf/assembler.h"

void asm_instruction(struct assembler *as, u8 opcode, u8 to, u8 from, s16 offset, s32 immediate)
{
	vec_push_in(as->arena, &as->instructions,
		    (struct bpf_insn){ opcode, to, from, offset, immediate });
}

void asm_alu(struct assembler *as, u8 operation, u8 to, u8 from)
{
	asm_instruction(as, BPF_ALU64 | BPF_X | operation, to, from, 0, 0);
}

void asm_alu_constant(struct assembler *as, u8 operation, u8 to, s32 value)
{
	asm_instruction(as, BPF_ALU64 | operation, to, 0, 0, value);
}

void asm_move(struct assembler *as, u8 to, u8 from)
{
	if (to != from)
		asm_alu(as, BPF_MOV, to, from);
}

static void wide_load(struct assembler *as, u8 to, u64 value)
{
	asm_instruction(as, BPF_LD | BPF_DW, to, 0, 0, (s32)value);
	asm_instruction(as, 0, 0, 0, 0, (s32)(value >> 32));
}

void asm_constant(struct assembler *as, u8 to, s64 value)
{
	if (fits_immediate(value))
		asm_alu_constant(as, BPF_MOV, to, (s32)value);
	else
		wide_load(as, to, value);
}

void asm_load(struct assembler *as, u8 to, u8 base, s16 offset)
{
	asm_instruction(as, BPF_LDX | BPF_MEM | BPF_DW, to, base, offset, 0);
}

void asm_store(struct assembler *as, u8 base, s16 offset, u8 from)
{
	asm_instruction(as, BPF_STX | BPF_MEM | BPF_DW, base, from, offset, 0);
}

void asm_store_constant(struct assembler *as, u8 base, s16 offset, s32 value)
{
	asm_instruction(as, BPF_ST | BPF_MEM | BPF_DW, base, 0, offset, value);
}

u32 asm_label(struct assembler *as)
{
	vec_push_in(as->arena, &as->labels, UINT32_MAX);
	return as->labels.count - 1;
}

void asm_place(struct assembler *as, u32 label)
{
	as->labels.items[label] = as->instructions.count;
}

static void jump_next(struct assembler *as, u32 label)
{
	vec_push_in(as->arena, &as->jumps, (struct jump){ as->instructions.count, label });
}

void asm_jump(struct assembler *as, u32 label)
{
	asm_branch_constant(as, BPF_JA, R0, 0, label);
}

void asm_branch(struct assembler *as, u8 condition, u8 left, u8 right, u32 label)
{
	jump_next(as, label);
	asm_instruction(as, BPF_JMP | BPF_X | condition, left, right, 0, 0);
}

void asm_branch_constant(struct assembler *as, u8 condition, u8 left, s32 right, u32 label)
{
	jump_next(as, label);
	asm_instruction(as, BPF_JMP | condition, left, 0, 0, right);
}

static void refer_next(struct assembler *as, enum reference_kind kind, u32 target)
{
	vec_push_in(as->arena, &as->references,
		    (struct reference){ as->instructions.count, kind, target });
}

void asm_helper(struct assembler *as, enum bpf_func_id helper)
{
	asm_instruction(as, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void asm_call(struct assembler *as, u32 function)
{
	refer_next(as, REFERENCE_CALL, function);
	asm_instruction(as, BPF_JMP | BPF_CALL, 0, 0, 0, 0);
}

void asm_kfunc(struct assembler *as, enum kfunc kfunc)
{
	refer_next(as, REFERENCE_KFUNC, kfunc);
	asm_constant(as, R0, 0);
}

/* The second branch stands in for the call. The verifier sees that it is always taken. */
void asm_kernel_pointer(struct assembler *as, u32 otherwise)
{
	asm_branch_constant(as, BPF_JSGE, R1, 0, otherwise);
	asm_constant(as, R2, 0); /* the type: void */
	refer_next(as, REFERENCE_KFUNC, KFUNC_CAST);
	asm_branch_constant(as, BPF_JEQ, R2, 0, otherwise);
}

static bool is_exit(const struct bpf_insn *instruction)
{
	return instruction->code == (BPF_JMP | BPF_EXIT);
}

void asm_inline(struct assembler *as, const struct bpf_function *function)
{
	for (u32 i = 0; i < function->reference_count; i++) {
		vec_push_in(as->arena, &as->references, function->references[i]);
		vec_last(&as->references)->instruction += as->instructions.count;
	}

	u32 count = function->count - is_exit(&function->instructions[function->count - 1]);

	for (u32 i = 0; i < count; i++) {
		if (is_exit(&function->instructions[i]))
			asm_instruction(as, BPF_JMP | BPF_JA, 0, 0, (s16)(count - i - 1), 0);
		else
			vec_push_in(as->arena, &as->instructions, function->instructions[i]);
	}
}

void asm_return(struct assembler *as, s32 value)
{
	asm_constant(as, R0, value);
	asm_instruction(as, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void asm_function_address(struct assembler *as, u8 to, u32 function)
{
	refer_next(as, REFERENCE_FUNCTION, function);
	wide_load(as, to, 0);
}

void asm_heap_address(struct assembler *as, u8 to, u32 offset)
{
	refer_next(as, REFERENCE_MAP, MAP_heap);
	wide_load(as, to, offset);
}

struct bpf_function asm_finish(struct assembler *as, const char *name, const char *signature)
{
	struct bpf_function function = {
		.name = name,
		.instructions = as->instructions.items,
		.count = as->instructions.count,
		.references = as->references.items,
		.reference_count = as->references.count,
		.signature = signature,
	};

	vec_for_each(jump, &as->jumps) {
		s64 distance = (s64)as->labels.items[jump->label] - jump->instruction - 1;

		if (distance != (s16)distance)
			BUG("a jump in %s does not reach", name);
		as->instructions.items[jump->instruction].off = (s16)distance;
	}
	*as = (struct assembler){ .arena = as->arena };
	return function;
}
