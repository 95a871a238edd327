/* Joins a handler's code with the routines that it calls, and fills in the session's settings. */
#include "bpf/backend.h"

struct linker {
	struct arena *arena;
	const struct bpf_code *code;
	const struct settings *settings;
	const int *maps;
	struct bpf_linked linked;
	u32 *starts; /* by function number; 0 until it is added, and for the entry */
};

/* Adds a function unless it is there, and returns where it starts. */
static u32 include(struct linker *linker, u32 number)
{
	const struct bpf_function *function =
		number < runtime_function_count ?
			&runtime_functions[number] :
			&linker->code->functions.items[number - runtime_function_count];

	if (linker->starts[number])
		return linker->starts[number];
	linker->starts[number] = linker->linked.instructions.count;
	vec_push_in(linker->arena, &linker->linked.functions, function);
	for (u32 i = 0; i < function->count; i++)
		vec_push_in(linker->arena, &linker->linked.instructions, function->instructions[i]);
	return linker->starts[number];
}

static void resolve(struct linker *linker, const struct reference *reference, u32 at)
{
	if (reference->kind == REFERENCE_CALL && reference->target < ROUTINE_COUNT &&
	    routines[reference->target].flags & ROUTINE_VM && linker->settings->omits_vms) {
		linker->linked.instructions.items[at] =
			(struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K,
					   .dst_reg = BPF_REG_0 };
		return;
	}

	bool is_code = reference->kind == REFERENCE_CALL || reference->kind == REFERENCE_FUNCTION;
	u32 start = is_code ? include(linker, reference->target) : 0;
	struct bpf_insn *instruction = &linker->linked.instructions.items[at];
	u64 value;

	switch (reference->kind) {
	case REFERENCE_CALL:
	case REFERENCE_FUNCTION:
		instruction->src_reg =
			reference->kind == REFERENCE_CALL ? BPF_PSEUDO_CALL : BPF_PSEUDO_FUNC;
		instruction->imm = (s32)(start - at - 1);
		break;
	case REFERENCE_SETTING:
		memcpy(&value, (const char *)linker->settings + reference->target, sizeof(value));
		instruction[0].imm = (s32)value;
		instruction[1].imm = (s32)(value >> 32);
		break;
	case REFERENCE_MAP:
		if (reference->target == MAP_heap || reference->target == MAP_stacks) {
			instruction[0].src_reg = BPF_PSEUDO_MAP_VALUE;
			instruction[1].imm = instruction[0].imm;
		} else {
			instruction[0].src_reg = BPF_PSEUDO_MAP_FD;
		}
		instruction[0].imm = linker->maps[reference->target];
		break;
	case REFERENCE_KFUNC:
		vec_push_in(linker->arena, &linker->linked.kfunc_calls,
			    (struct reference){ at, REFERENCE_KFUNC, reference->target });
		break;
	}
}

struct bpf_linked bpf_link(struct arena *arena, const struct bpf_code *code,
			   const struct settings *settings, const int maps[MAP_COUNT])
{
	struct linker linker = {
		.arena = arena,
		.code = code,
		.settings = settings,
		.maps = maps,
		.starts = arena_array(arena, u32, runtime_function_count + code->functions.count),
	};
	u32 start = include(&linker, runtime_function_count);

	/* The list grows as it is walked. */
	for (size_t i = 0; i < linker.linked.functions.count; i++) {
		const struct bpf_function *function = linker.linked.functions.items[i];

		for (u32 r = 0; r < function->reference_count; r++)
			resolve(&linker, &function->references[r],
				start + function->references[r].instruction);
		start += function->count;
	}
	return linker.linked;
}

void bpf_bind_kfuncs(struct bpf_linked *program, const u32 ids[KFUNC_COUNT])
{
	vec_for_each(call, &program->kfunc_calls)
		if (ids[call->target])
			program->instructions.items[call->instruction] = (struct bpf_insn){
				.code = BPF_JMP | BPF_CALL,
				.src_reg = BPF_PSEUDO_KFUNC_CALL,
				.imm = (s32)ids[call->target],
			};
}
