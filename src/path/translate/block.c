/*
 * Between two instructions of the program, every register and flag has the program's value. Nothing
 * here touches the flags, or the stack except as the program does: return addresses are real ones.
 */
#include "path/translate/block.h"

#include "path/translate/source.h"

struct builder {
	struct cache *cache;
	struct x86_code *code;
	struct block *block;
	const struct source *source;
};

static u32 add_exit(struct builder *builder, enum path_kind kind, u64 from, u64 to)
{
	struct cache *cache = builder->cache;
	struct path_edge edge = { kind, { from, builder->block->last.from.region }, { to, 0 } };

	x86_write_exit_stub(builder->code, cache->exits.count, cache_native_address(cache, to));
	vec_push(&cache->exits, (struct exit){ .edge = edge });
	builder->block->exit_count++;
	return cache->exits.count - 1;
}

static u32 add_branch_exit(struct builder *builder, const struct source_instruction *instruction)
{
	const struct instruction *basic = &instruction->basic;

	/* Nobody can tell whether a branch to the next instruction was taken. */
	if (basic->kind == INSTRUCTION_CONDITIONAL && basic->target == source_next(instruction))
		return add_exit(builder, PATH_FALL, basic->target, basic->target);
	return add_exit(builder, path_kind_of(basic->kind), basic->address, basic->target);
}

static void emit_exit(struct builder *builder, u32 exit)
{
	x86_mark(builder->code, MARK_EXIT, exit);
	builder->cache->exits.items[exit].jump =
		x86_jump(builder->code, x86_exit_stub(builder->code, exit));
}

/* The recorder answers by stopping the thread, so the call does not return. */
static void emit_stop(struct builder *builder, u64 address)
{
	x86_helper_call(builder->code, CALL_ASK, cache_native_address(builder->cache, address));
	x86_emit(builder->code, 0xcc);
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

	memcpy(&expected, builder->source->bytes + (address - builder->source->start), size);
	x86_constant(builder->code, X86_RCX, address);
	x86_bytes(builder->code, loads[size], sizeof(loads[size]));
	x86_constant(builder->code, X86_RAX, -expected);
	x86_emit(builder->code, 0x48, 0x8d, 0x0c, 0x08); /* lea (%rax, %rcx), %rcx */
}

/*
 * Code in writable memory is compared with what was translated each time it runs. One check covers
 * the instructions from @first up to one that may branch or change them. Returns where they end.
 */
static size_t emit_check(struct builder *builder, size_t first)
{
	const struct source_instruction *instructions = builder->source->instructions;
	u64 start = instructions[first].basic.address, end;
	u32 failures[sizeof(builder->source->bytes) / 8 + 1], is_same;
	size_t last = first, size = 8, count = 0;
	struct x86_code *code = builder->code;

	while (last + 1 < builder->source->count &&
	       instructions[last].basic.kind != INSTRUCTION_CONDITIONAL &&
	       !source_may_write_code(&instructions[last]))
		last++;
	end = source_next(&instructions[last]);
	while (size > end - start)
		size /= 2;

	x86_mark(code, MARK_AT, start);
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
		x86_redirect(code, failures[--count], code->used);
	x86_mark(code, MARK_STALE, start);
	x86_mark_flags(code, SAVED_RCX | SAVED_RAX);
	emit_stop(builder, start);

	x86_land(code, is_same);
	x86_mark(code, MARK_AT, start);
	x86_mark_flags(code, SAVED_RCX | SAVED_RAX);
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
static void emit_rseq_guard(struct builder *builder, const struct rseq_section *section,
			    u64 address, enum x86_register scratch, u32 length)
{
	struct x86_code *code = builder->code;
	u32 over = x86_jump(code, 0), descriptor, abort, start;
	u64 fields[4] = {};

	x86_alignment(code, RSEQ_DESCRIPTOR_BYTES);
	descriptor = code->used;
	x86_bytes(code, fields, sizeof(fields));
	x86_u32(code, section->signature);

	abort = code->used;
	x86_mark_flags(code, SAVED_RCX | SAVED_RAX);
	if (scratch)
		x86_load(code, scratch, THREAD_SCRATCH);
	emit_stop(builder, address);

	x86_redirect(code, over, code->used);
	x86_mark_flags(code, 0);
	x86_borrow(code, SAVED_RCX | SAVED_RAX);
	x86_load(code, X86_RAX, THREAD_RSEQ);
	x86_emit(code, 0x48, 0x8d, 0x0d); /* lea descriptor(%rip), %rcx */
	x86_relative(code, descriptor);
	x86_emit(code, 0x48, 0x87, 0x08); /* xchg %rcx, (%rax) */
	start = code->used;
	x86_emit(code, X86_JRCXZ, abort - (start + 2));
	x86_give_back(code, SAVED_RCX | SAVED_RAX);

	fields[1] = x86_address(code, start);
	fields[2] = code->used + length - start;
	fields[3] = x86_address(code, abort);
	memcpy(code->share.code + descriptor, fields, sizeof(fields));
}

static bool is_within_reach(const struct x86_code *code, u64 address)
{
	s64 distance = address - x86_address(code, code->used);

	return distance > INT32_MIN + BLOCK_ROOM && distance < INT32_MAX - BLOCK_ROOM;
}

/* Copies the instruction. An operand that is relative to %rip is based on @scratch, if any. */
static void emit_copy(struct x86_code *code, const struct source_instruction *instruction,
		      enum x86_register scratch)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	u8 bytes[INSTRUCTION_MAX_LENGTH];

	memcpy(bytes, instruction->bytes, decoded->length);
	if (scratch) {
		bytes[decoded->raw.modrm.offset] =
			2 << 6 | decoded->raw.modrm.reg << 3 | (scratch & 7);
	} else if (source_is_relative(instruction)) {
		u32 distance = source_relative_address(instruction) -
			       x86_address(code, code->used + decoded->length);

		memcpy(bytes + decoded->raw.disp.offset, &distance, sizeof(distance));
	}
	x86_bytes(code, bytes, decoded->length);
}

static void translate_plain(struct builder *builder, const struct source_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	u64 address = instruction->basic.address;
	const struct rseq_section *section = cache_find_section(builder->cache, address);
	bool is_guarded = section && source_touches_memory(instruction);
	struct x86_code *code = builder->code;
	bool is_far = source_is_relative(instruction) &&
		      !is_within_reach(code, source_relative_address(instruction));
	enum x86_register scratch = X86_RAX;

	x86_mark(code, is_far || is_guarded ? MARK_AT : MARK_COPIED, address);
	if (is_far && decoded->mnemonic == ZYDIS_MNEMONIC_LEA && decoded->operand_width == 64) {
		x86_constant(code, decoded->raw.rex.R << 3 | decoded->raw.modrm.reg,
			     source_relative_address(instruction));
		return;
	}
	if (is_far) {
		scratch = source_spare_register(instruction);
		x86_store(code, scratch, THREAD_SCRATCH);
		x86_mark_scratch(code, scratch);
		x86_constant(code, scratch, source_next(instruction));
	}
	if (is_guarded)
		emit_rseq_guard(builder, section, address, scratch, decoded->length);
	emit_copy(code, instruction, scratch);
	if (is_far) {
		x86_mark(code, MARK_AT, source_next(instruction));
		x86_mark_scratch(code, scratch);
		x86_load(code, scratch, THREAD_SCRATCH);
	}
}

static void translate_conditional(struct builder *builder,
				  const struct source_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	u32 exit = add_branch_exit(builder, instruction), taken, not_taken;
	struct x86_code *code = builder->code;

	if (decoded->opcode < 0xe0) {
		builder->cache->exits.items[exit].jump = x86_conditional_jump(
			code, decoded->opcode & 0xf, x86_exit_stub(code, exit));
		return;
	}
	/* loop and jrcxz have only a short form. */
	if (decoded->address_width == 32)
		x86_emit(code, 0x67);
	taken = x86_short_jump(code, decoded->opcode);
	x86_mark(code, MARK_AT, source_next(instruction));
	not_taken = x86_short_jump(code, X86_JMP_SHORT);
	x86_land(code, taken);
	emit_exit(builder, exit);
	x86_land(code, not_taken);
}

/* Pushes a number that emit_pushed() then puts after the block. Returns what that needs. */
static u32 emit_push(struct x86_code *code)
{
	x86_emit(code, 0xff, 0x35, 0, 0, 0, 0);
	return code->used - 4;
}

static void emit_pushed(struct x86_code *code, u32 push, u64 number)
{
	x86_alignment(code, 4);
	x86_redirect(code, push, code->used);
	x86_u64(code, number);
}

static void translate_call(struct builder *builder, const struct source_instruction *instruction)
{
	u32 push = emit_push(builder->code);

	emit_exit(builder, add_branch_exit(builder, instruction));
	emit_pushed(builder->code, push, source_next(instruction));
}

/* Turns `jmp *OPERAND` or `call *OPERAND` into `mov OPERAND, %rcx`. */
static void emit_load_operand(struct x86_code *code, const struct source_instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &instruction->decoded;
	size_t rest = decoded->raw.modrm.offset + 1;
	bool is_relative = source_is_relative(instruction);

	if (is_relative)
		x86_constant(code, X86_RCX, source_relative_address(instruction));
	if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
		x86_emit(code, 0x64);
	if (decoded->address_width == 32)
		x86_emit(code, 0x67);
	if (is_relative) {
		x86_emit(code, 0x48, 0x8b, 0x09); /* mov (%rcx), %rcx */
		return;
	}
	x86_emit(code, 0x48 | decoded->raw.rex.X << 1 | decoded->raw.rex.B, 0x8b,
		 decoded->raw.modrm.mod << 6 | X86_RCX << 3 | decoded->raw.modrm.rm);
	x86_bytes(code, instruction->bytes + rest, decoded->length - rest);
}

static void translate_indirect(struct builder *builder,
			       const struct source_instruction *instruction)
{
	enum instruction_kind kind = instruction->basic.kind;
	struct x86_code *code = builder->code;
	u32 push = 0;

	x86_borrow(code, SAVED_RCX);
	if (kind == INSTRUCTION_RETURN)
		x86_emit(code, 0x48, 0x8b, 0x0c, 0x24); /* mov (%rsp), %rcx */
	else
		emit_load_operand(code, instruction);
	x86_store(code, X86_RCX, THREAD_TARGET);
	if (kind == INSTRUCTION_RETURN) {
		x86_emit(code, 0x48, 0x8d, 0xa4, 0x24); /* lea N(%rsp), %rsp */
		x86_u32(code, 8 + (u16)instruction->decoded.raw.imm[0].value.u);
	} else if (kind == INSTRUCTION_INDIRECT_CALL) {
		push = emit_push(code);
	}
	x86_mark(code, MARK_INDIRECT, 0);
	x86_mark_flags(code, SAVED_RCX);
	x86_dispatch(code);
	if (push)
		emit_pushed(code, push, source_next(instruction));
}

static void translate_syscall(struct builder *builder, const struct source_instruction *instruction)
{
	u64 address = instruction->basic.address, next = source_next(instruction);
	u32 exit = add_exit(builder, PATH_SYSCALL, address, next);
	struct x86_code *code = builder->code;

	x86_helper_call(code, CALL_SYSCALL, address);
	x86_bytes(code, instruction->bytes, instruction->basic.length);
	x86_mark(code, MARK_EXIT, exit);
	x86_mark_flags(code, AFTER_SYSCALL);
	x86_constant(code, X86_RCX, next);
	emit_exit(builder, exit);
}

static void translate_instruction(struct builder *builder,
				  const struct source_instruction *instruction)
{
	const struct instruction *basic = &instruction->basic;

	if (basic->kind < INSTRUCTION_JUMP) {
		translate_plain(builder, instruction);
		return;
	}
	x86_mark(builder->code, MARK_AT, basic->address);
	if (builder->cache->time_calls &&
	    (instruction_is_call(basic->kind) || basic->kind == INSTRUCTION_RETURN))
		x86_helper_call(builder->code, CALL_TIME, basic->address);
	switch (basic->kind) {
	case INSTRUCTION_CONDITIONAL:
		translate_conditional(builder, instruction);
		break;
	case INSTRUCTION_JUMP:
		emit_exit(builder, add_branch_exit(builder, instruction));
		break;
	case INSTRUCTION_CALL:
		translate_call(builder, instruction);
		break;
	case INSTRUCTION_SYSCALL:
		translate_syscall(builder, instruction);
		break;
	default:
		translate_indirect(builder, instruction);
		break;
	}
}

static void find_sections(struct cache *cache, const struct source *source)
{
	for (size_t i = 0; i < source->count; i++) {
		u64 descriptor = source_stored_descriptor(source, i);
		struct rseq_section section;

		if (descriptor && rseq_read_section(cache->space, descriptor, &section) &&
		    section.range.start - source_next(&source->instructions[i]) < BLOCK_SPAN)
			cache_add_section(cache, &section);
	}
}

static struct block *create_block(struct cache *cache, int tid, const struct source *source)
{
	const struct instruction *last = &source->instructions[source->count - 1].basic;
	u32 region = space_region(cache->space, tid, source->start, source->bytes,
				  source->end - source->start);
	struct block *block = arena_alloc(
		&cache->arena, sizeof(*block) + source->count * sizeof(block->entrances[0]));

	*block = (struct block){ .start = source->start,
				 .end = source->end,
				 .last = { .kind = path_kind_of(last->kind),
					   .from = { last->address, region } },
				 .offset = cache->code.used,
				 .first_exit = cache->exits.count };
	return block;
}

struct block *block_translate(struct cache *cache, int tid, const struct space_mapping *mapping,
			      u64 address)
{
	struct source source;
	struct builder builder = { cache, &cache->code, NULL, &source };
	bool is_volatile = space_is_volatile(mapping);
	struct block *block;

	source_read(&source, cache->space, address, mapping->entry.end);
	if (!source.count)
		return NULL;
	find_sections(cache, &source);
	block = builder.block = create_block(cache, tid, &source);
	for (size_t i = 0, checked = 0; i < source.count; i++) {
		const struct source_instruction *instruction = &source.instructions[i];

		if (!is_volatile || i == checked)
			block->entrances[block->entrance_count++] =
				(struct block_entrance){ instruction->basic.address - address,
							 cache->code.used - block->offset };
		if (is_volatile && i == checked)
			checked = emit_check(&builder, i);
		translate_instruction(&builder, instruction);
	}
	if (block->last.kind == PATH_FALL || block->last.kind == PATH_CONDITIONAL)
		emit_exit(&builder, add_exit(&builder, PATH_FALL, source.end, source.end));
	return block;
}
