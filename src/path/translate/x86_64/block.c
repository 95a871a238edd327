/*
 * Translates a block. Between two instructions of the program, every register and flag has the
 * program's value. Nothing here touches the flags, or the stack except as the program does: return
 * addresses are real ones.
 */
#include "path/translate/x86_64/emit.h"
#include "path/translate/x86_64/original.h"

struct builder {
	struct cache *cache;
	struct cache_code *code;
	struct block *block;
	const struct original *original;
	struct block_plan *plan;
};

void backend_emit_exit(struct cache *cache, u32 exit)
{
	mark_begin(&cache->code, MARK_EXIT, exit);
	cache->exits.items[exit].jump = x86_jump(&cache->code, code_exit_stub(&cache->code, exit));
}

static void run_on(struct builder *builder, enum path_kind kind, u64 from, u64 to)
{
	builder->plan->sequel =
		(struct path_edge){ kind, { from, builder->block->last.from.region }, { to, 0 } };
}

/* The recorder answers by stopping the thread, so the call does not return. */
static void emit_stop(struct builder *builder, u64 address)
{
	x86_helper_call(builder->code, CALL_ASK, cache_native_address(builder->cache, address));
	code_emit(&builder->code->buffer, 0xcc);
}

/* Leaves %rcx zero if the @size bytes at @address are still the same. */
static void emit_comparison(struct builder *builder, u64 address, size_t size)
{
	static const u8 loads[][3] = {
		[1] = { 0x0f, 0xb6, 0x09 }, /* movzbl (%rcx), %ecx */
		[2] = { 0x0f, 0xb7, 0x09 },
		[4] = { 0x40, 0x8b, 0x09 },
		[8] = { 0x48, 0x8b, 0x09 },
	};
	u64 expected = 0;

	memcpy(&expected, builder->original->bytes + (address - builder->original->start), size);
	x86_emit_constant(&builder->code->buffer, X86_RCX, address);
	code_bytes(&builder->code->buffer, loads[size], sizeof(loads[size]));
	x86_emit_constant(&builder->code->buffer, X86_RAX, -expected);
	code_emit(&builder->code->buffer, 0x48, 0x8d, 0x0c, 0x08); /* lea (%rax, %rcx), %rcx */
}

/*
 * Code in writable memory is compared with what was translated each time it runs. One check covers
 * the instructions from @first up to one that may branch or change them. Returns where they end.
 */
static size_t emit_check(struct builder *builder, size_t first)
{
	const struct x86_instruction *instructions = builder->original->instructions;
	u64 start = instructions[first].basic.address, end;
	u32 failures[sizeof(builder->original->bytes) / 8 + 1], is_same;
	size_t last = first, size = 8, count = 0;
	struct cache_code *code = builder->code;

	while (last + 1 < builder->original->count &&
	       instructions[last].basic.kind != INSTRUCTION_CONDITIONAL &&
	       !original_may_write_code(&instructions[last]))
		last++;
	end = x86_next(&instructions[last]);
	while (size > end - start)
		size /= 2;

	mark_begin(code, MARK_AT, start);
	x86_borrow(code, SAVED_RCX | SAVED_RAX);
	for (u64 at = start; at + size < end; at += size) {
		emit_comparison(builder, at, size);
		is_same = x86_short_jump(code, X86_JRCXZ);
		failures[count++] = x86_jump(code, 0);
		x86_land(code, is_same);
	}
	emit_comparison(builder, end - size, size);
	is_same = x86_short_jump(code, X86_JRCXZ);

	while (count)
		backend_redirect(code, failures[--count], code->buffer.used);
	mark_begin(code, MARK_STALE, start)->flags = SAVED_RCX | SAVED_RAX;
	emit_stop(builder, start);

	x86_land(code, is_same);
	mark_begin(code, MARK_AT, start)->flags = SAVED_RCX | SAVED_RAX;
	x86_give_back(code, SAVED_RCX | SAVED_RAX);
	return last + 1;
}

/*
 * The kernel does not know that a restartable sequence is running here. But when it preempts a
 * thread that is outside the sequence named in its rseq_cs, it clears that field. So each access to
 * memory becomes a sequence of its own, which aborts at once if it finds the field cleared.
 *
 * This emits what comes before the access, which is @length bytes long.
 */
static void emit_rseq_prologue(struct builder *builder, const struct rseq_section *section,
			       u64 address, enum x86_register scratch, u32 length)
{
	struct cache_code *code = builder->code;
	u32 over = x86_jump(code, 0), descriptor, abort, start;
	u64 fields[4] = {};

	x86_alignment(code, RSEQ_DESCRIPTOR_BYTES);
	descriptor = code->buffer.used;
	code_bytes(&code->buffer, fields, sizeof(fields));
	code_u32(&code->buffer, section->signature);

	abort = code->buffer.used;
	mark_continue(code)->flags = SAVED_RCX | SAVED_RAX;
	if (scratch)
		x86_load(code, scratch, THREAD_SCRATCH);
	emit_stop(builder, address);

	backend_redirect(code, over, code->buffer.used);
	mark_continue(code)->flags = 0;
	x86_borrow(code, SAVED_RCX | SAVED_RAX);
	x86_load(code, X86_RAX, THREAD_RSEQ);
	code_emit(&code->buffer, 0x48, 0x8d, 0x0d); /* lea descriptor(%rip), %rcx */
	x86_relative(code, descriptor);
	code_emit(&code->buffer, 0x48, 0x87, 0x08); /* xchg %rcx, (%rax) */
	start = code->buffer.used;
	code_emit(&code->buffer, X86_JRCXZ, abort - (start + 2));
	x86_give_back(code, SAVED_RCX | SAVED_RAX);

	fields[1] = code->buffer.address + start;
	fields[2] = code->buffer.used + length - start;
	fields[3] = code->buffer.address + abort;
	memcpy(code->buffer.bytes + descriptor, fields, sizeof(fields));
}

static void translate_plain(struct builder *builder, const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	u64 address = instruction->basic.address;
	const struct rseq_section *section = cache_find_section(builder->cache, address);
	bool is_critical = section && original_touches_memory(instruction);
	struct cache_code *code = builder->code;
	bool is_far = x86_is_far(&code->buffer, instruction);
	enum x86_register scratch = X86_RAX;

	mark_begin(code, is_far || is_critical ? MARK_AT : MARK_COPIED, address);
	if (is_far && x86_emit_far_address(&code->buffer, instruction))
		return;
	if (is_far) {
		scratch = x86_spare_register(instruction);
		x86_store(code, scratch, THREAD_SCRATCH);
		mark_continue(code)->scratch = scratch;
		x86_emit_constant(&code->buffer, scratch, x86_next(instruction));
	}
	if (is_critical)
		emit_rseq_prologue(builder, section, address, scratch, decoded->length);
	x86_emit_copy(&code->buffer, instruction, scratch);
	if (is_far) {
		mark_begin(code, MARK_AT, x86_next(instruction))->scratch = scratch;
		x86_load(code, scratch, THREAD_SCRATCH);
	}
}

/* Its likely way runs on, so the other is the exit. */
static void follow_conditional(struct builder *builder, const struct x86_instruction *instruction)
{
	u64 next = x86_next(instruction);
	u32 exit = cache_add_exit(builder->cache, builder->block, PATH_FALL, next, next);

	builder->cache->exits.items[exit].jump =
		x86_conditional_jump(builder->code, (instruction->decoded.opcode & 0xf) ^ 1,
				     code_exit_stub(builder->code, exit));
	run_on(builder, PATH_CONDITIONAL, instruction->basic.address, instruction->basic.target);
}

static void translate_conditional(struct builder *builder,
				  const struct x86_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	struct cache_code *code = builder->code;
	u32 exit, taken, not_taken;

	if (decoded->opcode < 0xe0 && cache_plan_follows(builder->plan, &instruction->basic)) {
		follow_conditional(builder, instruction);
		return;
	}
	exit = cache_add_branch_exit(builder->cache, builder->block, &instruction->basic);
	if (decoded->opcode < 0xe0) {
		builder->cache->exits.items[exit].jump = x86_conditional_jump(
			code, decoded->opcode & 0xf, code_exit_stub(code, exit));
		return;
	}
	/* loop and jrcxz have only a short form. */
	if (decoded->address_width == 32)
		code_emit(&code->buffer, 0x67);
	taken = x86_short_jump(code, decoded->opcode);
	mark_begin(code, MARK_AT, x86_next(instruction));
	not_taken = x86_short_jump(code, X86_JMP_SHORT);
	x86_land(code, taken);
	backend_emit_exit(builder->cache, exit);
	x86_land(code, not_taken);
}

/* Does to the stack what the branch does, in one instruction. */
static void emit_stack_effect(struct cache_code *code, const struct x86_instruction *branch)
{
	u64 next = x86_next(branch);

	if (branch->basic.kind == INSTRUCTION_RETURN) {
		code_emit(&code->buffer, 0x48, 0x8d, 0xa4, 0x24); /* lea N(%rsp), %rsp */
		code_u32(&code->buffer, 8 + (u16)branch->decoded.raw.imm[0].value.u);
	} else if (instruction_is_call(branch->basic.kind) && next <= INT32_MAX) {
		code_emit(&code->buffer, 0x68); /* push $next */
		code_u32(&code->buffer, next);
	} else if (instruction_is_call(branch->basic.kind)) {
		code_emit(&code->buffer, 0xff, 0x35); /* push literal(%rip) */
		x86_relative(code, code_literal(code, next));
	}
}

/* If the branch goes elsewhere than was guessed, the thread leaves by an exit and runs it again. */
static void follow_indirect(struct builder *builder, const struct x86_instruction *instruction)
{
	u64 address = instruction->basic.address, guess = builder->plan->followed.to.address;
	u32 miss = cache_add_exit(builder->cache, builder->block, PATH_FALL, address, address);
	struct cache_code *code = builder->code;
	u32 is_right;

	builder->cache->exits.items[miss].is_miss = true;
	x86_borrow(code, SAVED_RCX);
	x86_emit_load_target(&code->buffer, instruction);
	is_right = x86_jump_if_equal(code, guess);
	x86_give_back(code, SAVED_RCX);
	backend_emit_exit(builder->cache, miss);

	x86_land(code, is_right);
	mark_begin(code, MARK_AT, address)->flags = SAVED_RCX;
	x86_give_back(code, SAVED_RCX);
	emit_stack_effect(code, instruction);
	run_on(builder, path_kind_of(instruction->basic.kind), address, guess);
}

static void translate_indirect(struct builder *builder, const struct x86_instruction *instruction)
{
	struct cache_code *code = builder->code;

	if (builder->plan->followed.to.address) {
		follow_indirect(builder, instruction);
		return;
	}
	x86_borrow(code, SAVED_RCX);
	x86_emit_load_target(&code->buffer, instruction);
	x86_store(code, X86_RCX, THREAD_TARGET);
	emit_stack_effect(code, instruction);
	mark_begin(code, MARK_INDIRECT, 0)->flags = SAVED_RCX;
	x86_dispatch(code);
	builder->block->root->ending = builder->block;
	builder->plan->sequel.kind = 0;
}

static void translate_syscall(struct builder *builder, const struct x86_instruction *instruction)
{
	u64 address = instruction->basic.address, next = x86_next(instruction);
	u32 exit = cache_add_exit(builder->cache, builder->block, PATH_SYSCALL, address, next);
	struct cache_code *code = builder->code;

	x86_helper_call(code, CALL_SYSCALL, address);
	code_bytes(&code->buffer, instruction->bytes, instruction->basic.length);
	mark_begin(code, MARK_EXIT, exit)->flags = AFTER_SYSCALL;
	x86_emit_constant(&code->buffer, X86_RCX, next);
	backend_emit_exit(builder->cache, exit);
	builder->plan->sequel.kind = 0;
}

static void translate_instruction(struct builder *builder,
				  const struct x86_instruction *instruction)
{
	const struct instruction *basic = &instruction->basic;

	if (basic->kind < INSTRUCTION_JUMP) {
		translate_plain(builder, instruction);
		return;
	}
	mark_begin(builder->code, MARK_AT, basic->address);
	if (cache_times_branch(builder->cache, basic))
		x86_helper_call(builder->code, CALL_TIME, basic->address);
	switch (basic->kind) {
	case INSTRUCTION_CONDITIONAL:
		translate_conditional(builder, instruction);
		break;
	case INSTRUCTION_JUMP:
	case INSTRUCTION_CALL:
		emit_stack_effect(builder->code, instruction);
		run_on(builder, path_kind_of(basic->kind), basic->address, basic->target);
		break;
	case INSTRUCTION_SYSCALL:
		translate_syscall(builder, instruction);
		break;
	default:
		translate_indirect(builder, instruction);
		break;
	}
}

struct block *backend_translate(struct cache *cache, int tid, const struct space_mapping *mapping,
				struct block_plan *plan)
{
	struct original original;
	struct builder builder = { cache, &cache->code, NULL, &original, plan };
	u64 address = plan->address;
	bool is_volatile = space_is_volatile(mapping);
	struct block *block;

	original_read(&original, cache, plan, mapping);
	if (!original.count)
		return NULL;
	for (size_t i = 0; i < original.count; i++)
		cache_note_descriptor(cache, original_stored_descriptor(&original, i),
				      x86_next(&original.instructions[i]));
	block = builder.block =
		cache_begin_block(cache, tid, plan, original.bytes,
				  &original.instructions[original.count - 1].basic, original.count);
	run_on(&builder, PATH_FALL, original.end, original.end);
	for (size_t i = 0, checked = 0; i < original.count; i++) {
		const struct x86_instruction *instruction = &original.instructions[i];

		if (!is_volatile || i == checked)
			block->entrances[block->entrance_count++] =
				(struct block_entrance){ instruction->basic.address - address,
							 cache->code.buffer.used - block->offset };
		if (is_volatile && i == checked)
			checked = emit_check(&builder, i);
		translate_instruction(&builder, instruction);
	}
	return block;
}
