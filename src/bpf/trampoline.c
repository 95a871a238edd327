/*
 * A handler reads its context as a struct pt_regs. A trampoline passes only the arguments, so a new
 * entry function puts those where the handler expects them, on its own stack. It asks helpers for
 * them, since the verifier allows little arithmetic on a pointer that is loaded from the context.
 */
#include "bpf/assembler.h"
#include "bpf/backend.h"

static void write_fetch(struct assembler *as, struct trampoline_value value, s16 place)
{
	u8 pointer = value.argument < 0 ? R2 : R3;

	asm_store_constant(as, R10, place, 0);
	asm_move(as, R1, R6);
	asm_constant(as, R2, value.argument);
	asm_move(as, pointer, R10);
	asm_alu_constant(as, BPF_ADD, pointer, place);
	asm_helper(as, value.argument < 0 ? BPF_FUNC_get_func_ret : BPF_FUNC_get_func_arg);
	if (value.is_narrow) {
		asm_instruction(as, BPF_LDX | BPF_MEM | BPF_W, R0, R10, place, 0);
		asm_store(as, R10, place, R0);
	}
}

struct bpf_code bpf_adapt_to_trampoline(struct arena *arena, const struct bpf_code *code,
					const struct trampoline *trampoline)
{
	struct assembler as = { .arena = arena };
	struct bpf_code adapted = {};
	s32 size = 0;

	for (u32 i = 0; i < trampoline->count; i++)
		size = MAX(size, (s32)(trampoline->values[i].offset + sizeof(u64)));
	asm_move(&as, R6, R1);
	for (u32 i = 0; i < trampoline->count; i++)
		write_fetch(&as, trampoline->values[i], (s16)(trampoline->values[i].offset - size));
	asm_move(&as, R1, R10);
	asm_alu_constant(&as, BPF_ADD, R1, -size);
	asm_call(&as, runtime_function_count + code->functions.count);
	asm_return(&as, 0);

	/* The other functions keep their numbers, and the old entry goes last. */
	vec_push_in(arena, &adapted.functions, asm_finish(&as, "spile_trampoline", "c:l"));
	for (size_t i = 1; i <= code->functions.count; i++)
		vec_push_in(arena, &adapted.functions,
			    code->functions.items[i % code->functions.count]);
	vec_last(&adapted.functions)->signature = NULL;
	return adapted;
}
