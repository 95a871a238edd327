/*
 * Translates a block. Between two instructions of the program, every flag and every register but
 * x18 has the program's value. Nothing here touches the stack, and return addresses are real ones,
 * so the program signs and checks them as it does untraced.
 */
#include "path/translate/aarch64/emit.h"
#include "path/translate/aarch64/original.h"

enum {
	FIRST_SCRATCH = 2,
	AUTHENTICATES = 1 << 11, /* these three are bits of a branch to a register */
	WITH_KEY_B = 1 << 10,
	WITH_MODIFIER = 1 << 24,
	VECTOR_BIT = 1 << 26,
};

struct builder {
	struct cache *cache;
	struct cache_code *code;
	struct block *block;
	const struct a64_original *original;
	struct block_plan *plan;

	const struct instruction *instruction; /* that is being translated */
	u32 word;
};

static void run_on(struct builder *builder, enum path_kind kind, u64 from, u64 to)
{
	builder->plan->sequel =
		(struct path_edge){ kind, { from, builder->block->last.from.region }, { to, 0 } };
}

/* The recorder answers by stopping the thread, so the call does not return. */
static void emit_stop(struct builder *builder, u64 address)
{
	a64_helper_call(builder->code, CALL_ASK, cache_native_address(builder->cache, address));
	a64_emit(builder->code, 0);
}

static bool stays_exclusive(bool was_exclusive, const struct instruction *instruction, u32 word)
{
	bool is_clrex = (word & 0xfffff0ff) == 0xd503305f;

	if (instruction->flags & INSTRUCTION_EXCLUSIVE_LOAD)
		return true;
	return was_exclusive && !(instruction->flags & INSTRUCTION_EXCLUSIVE_STORE) && !is_clrex &&
	       instruction->kind < INSTRUCTION_CALL;
}

/*
 * Code in writable memory is compared with what was translated each time it runs. One check covers
 * the instructions from @first up to one that may branch, or that makes changes to code take
 * effect. Returns where they end.
 */
static size_t emit_check(struct builder *builder, size_t first)
{
	const struct a64_original *original = builder->original;
	struct cache_code *code = builder->code;
	u64 start = original->start + 4 * first;
	u32 literal = code_literal(code, start), over, stale;
	bool is_exclusive = false;
	size_t at = first;

	mark_begin(code, MARK_AT, start);
	a64_borrow(code, A64_BASE);
	over = a64_jump(code, 0);
	stale = code->buffer.used;
	mark_begin(code, MARK_STALE, start)->flags = SAVED_PAIR;
	emit_stop(builder, start);

	backend_redirect(code, over, code->buffer.used);
	mark_begin(code, MARK_AT, start)->flags = SAVED_PAIR;
	for (bool goes_on = true; goes_on && at < original->count; at++) {
		u32 word = original->words[at];
		bool is_isb = (word & 0xfffff0ff) == 0xd50330df;

		a64_emit_near(code, A64_LDR_LITERAL | A64_X16, literal);
		a64_emit(code, 0xb9400210 | (at - first) << 10); /* ldr w16, [x16, #offset] */
		a64_constant(code, A64_X17, word);
		a64_emit(code, A64_EOR | A64_X17 << 16 | A64_X16 << 5 | A64_X16);
		a64_emit_near(code, A64_CBNZ | A64_X16, stale);
		is_exclusive = stays_exclusive(is_exclusive, &original->instructions[at], word);
		goes_on = is_exclusive ||
			  (!is_isb && original->instructions[at].kind != INSTRUCTION_CONDITIONAL);
	}
	a64_give_back(code, A64_BASE);
	return at;
}

/*
 * The kernel does not know that a restartable sequence is running here. But when it preempts a
 * thread that is outside the sequence named in its rseq_cs, it clears that field. So each access to
 * memory becomes a sequence of its own, which aborts at once if it finds the field cleared.
 *
 * This emits what comes before the access.
 */
static void emit_rseq_prologue(struct builder *builder, const struct rseq_section *section,
			       unsigned base)
{
	struct cache_code *code = builder->code;
	u32 over = a64_jump(code, 0), descriptor, abort, start;
	u64 fields[4] = {};

	descriptor = code->buffer.used = ROUND_UP(code->buffer.used, RSEQ_DESCRIPTOR_BYTES);
	code_bytes(&code->buffer, fields, sizeof(fields));
	code_u32(&code->buffer, section->signature);

	abort = code->buffer.used;
	mark_continue(code)->flags = SAVED_PAIR | SAVED_X15;
	if (base != A64_BASE) {
		a64_move(code, A64_BASE, base);
		a64_load(code, base, A64_BASE, THREAD_SCRATCH);
	}
	a64_load(code, A64_X15, A64_BASE, THREAD_X15);
	emit_stop(builder, builder->instruction->address);

	backend_redirect(code, over, code->buffer.used);
	mark_continue(code)->flags = 0;
	a64_store(code, A64_X15, base, THREAD_X15);
	mark_continue(code)->flags = SAVED_X15;
	a64_borrow(code, base);
	a64_load(code, A64_X15, base, THREAD_RSEQ);
	a64_emit_near(code, A64_ADR | A64_X17, descriptor);
	a64_emit(code, 0xc85f7df0); /* ldxr x16, [x15] */
	a64_emit_near(code, A64_CBZ | A64_X16, abort);
	a64_emit(code, 0xc8107df1); /* stxr w16, x17, [x15] */
	start = code->buffer.used;
	a64_emit_near(code, A64_CBNZ | A64_X16, abort);
	a64_load(code, A64_X15, base, THREAD_X15);
	a64_give_back(code, base);
	mark_continue(code)->flags = 0;

	fields[1] = code->buffer.address + start;
	fields[2] = code->buffer.used + 4 - start;
	fields[3] = code->buffer.address + abort;
	memcpy(code->buffer.bytes + descriptor, fields, sizeof(fields));
}

/* Saves a register that the instruction does not name, even as the second of a pair. */
static unsigned borrow_scratch(struct builder *builder)
{
	unsigned scratch = FIRST_SCRATCH;

	while (original_registers(builder->word) >> scratch & 1)
		scratch += 2;
	a64_store(builder->code, scratch, A64_BASE, THREAD_SCRATCH);
	mark_continue(builder->code)->scratch = scratch;
	return scratch;
}

static void translate_literal_load(struct builder *builder)
{
	static const u32 general[] = { 0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000 };
	static const u32 vector[] = { 0xbd400000, 0xfd400000, 0x3dc00000, 0 };
	u64 address = builder->instruction->address;
	struct cache_code *code = builder->code;
	u32 word = builder->word;
	unsigned scratch;

	mark_begin(code, MARK_AT, address);
	scratch = borrow_scratch(builder);
	a64_load_literal(code, scratch, original_relative_address(word, address));
	a64_emit(code,
		 (word & VECTOR_BIT ? vector : general)[word >> 30] | scratch << 5 | (word & 31));
	mark_begin(code, MARK_AT, address + 4)->scratch = scratch;
	a64_load(code, scratch, A64_BASE, THREAD_SCRATCH);
}

/* One that may name x18 gets the program's, while a scratch register keeps the base. */
static void translate_plain(struct builder *builder)
{
	u64 address = builder->instruction->address;
	const struct rseq_section *section = cache_find_section(builder->cache, address);
	bool is_critical = section && original_touches_memory(builder->word);
	bool names_base = original_registers(builder->word) >> A64_BASE & 1;
	struct cache_code *code = builder->code;
	unsigned base = A64_BASE;

	mark_begin(code, names_base || is_critical ? MARK_AT : MARK_COPIED, address);
	if (names_base) {
		base = borrow_scratch(builder);
		a64_move(code, base, A64_BASE);
		a64_load(code, A64_BASE, base, THREAD_X18);
	}
	if (is_critical)
		emit_rseq_prologue(builder, section, base);
	if (original_makes_address(builder->word))
		a64_load_literal(code, builder->word & 31,
				 original_relative_address(builder->word, address));
	else
		a64_emit(code, builder->word);
	if (!names_base)
		return;
	*mark_begin(code, MARK_AT, address + 4) =
		(struct code_mark){ address + 4, code->buffer.used, MARK_AT, X18_IS_LIVE, base };
	a64_store(code, A64_BASE, base, THREAD_X18);
	mark_continue(code)->flags = 0;
	a64_move(code, A64_BASE, base);
	a64_load(code, base, A64_BASE, THREAD_SCRATCH);
}

/* Its own reach is short, so it skips a jump, which is the exit. */
static void translate_conditional(struct builder *builder)
{
	const struct instruction *branch = builder->instruction;
	bool is_followed = cache_plan_follows(builder->plan, branch);
	bool tests_flags = builder->word >> 24 == 0x54;
	bool tests_base = !tests_flags && (builder->word & 31) == A64_BASE;
	bool tests_bit = (builder->word & 0x7e000000) == 0x36000000;
	u32 word = builder->word & ~((tests_bit ? 0x3fffU : 0x7ffffU) << 5), exit;
	struct cache_code *code = builder->code;
	u64 next = branch->address + 4;

	exit = is_followed ? cache_add_exit(builder->cache, builder->block, PATH_FALL, next, next) :
			     cache_add_branch_exit(builder->cache, builder->block, branch);
	builder->cache->exits.items[exit].is_exclusive = builder->plan->ends_exclusive;
	if (tests_base) {
		a64_borrow(code, A64_BASE);
		a64_load(code, A64_X16, A64_BASE, THREAD_X18);
		word = (word & ~31U) | A64_X16;
	}
	/* The last two conditions both mean "always". */
	if (is_followed || !tests_flags || (word & 15) < 14)
		a64_emit(code, (word ^ (is_followed ? 0 :
					tests_flags ? 1 :
						      1 << 24)) |
				       (2 + tests_base) << 5);
	a64_give_back(code, A64_BASE);
	backend_emit_exit(builder->cache, exit);
	if (tests_base) {
		mark_begin(code, MARK_AT, branch->address)->flags = SAVED_PAIR;
		a64_give_back(code, A64_BASE);
	}
	if (is_followed)
		run_on(builder, PATH_CONDITIONAL, branch->address, branch->target);
}

/* With the pair borrowed. */
static void load_register(struct cache_code *code, unsigned to, unsigned from)
{
	if (from == A64_BASE)
		a64_load(code, to, A64_BASE, THREAD_X18);
	else if (from == A64_X16 || from == A64_X17)
		a64_load(code, to, A64_BASE, THREAD_PAIR + 8 * (from - A64_X16));
	else
		a64_move(code, to, from);
}

/* Borrows the pair, and puts the branch's target in x16. */
static void emit_load_target(struct builder *builder)
{
	bool is_return = builder->instruction->kind == INSTRUCTION_RETURN;
	u32 word = builder->word, key = word & WITH_KEY_B;
	unsigned modifier = word & 31;
	struct cache_code *code = builder->code;

	a64_borrow(code, A64_BASE);
	load_register(code, A64_X16, is_return && word & AUTHENTICATES ? A64_LINK : word >> 5 & 31);
	if (!(word & AUTHENTICATES))
		return;
	if (!is_return && !(word & WITH_MODIFIER)) {
		a64_emit(code, 0xdac133e0 | key | A64_X16); /* autiza */
		return;
	}
	if (modifier != A64_ZERO) {
		load_register(code, A64_X17, modifier);
		modifier = A64_X17;
	}
	a64_emit(code, 0xdac11000 | key | modifier << 5 | A64_X16); /* autia */
}

static void emit_link_register(struct builder *builder)
{
	if (instruction_is_call(builder->instruction->kind))
		a64_load_literal(builder->code, A64_LINK, builder->instruction->address + 4);
}

/* If the branch goes elsewhere than was guessed, the thread leaves by an exit and runs it again. */
static void follow_indirect(struct builder *builder)
{
	u64 address = builder->instruction->address, guess = builder->plan->followed.to.address;
	u32 miss = cache_add_exit(builder->cache, builder->block, PATH_FALL, address, address);
	struct cache_code *code = builder->code;

	builder->cache->exits.items[miss].is_miss = true;
	emit_load_target(builder);
	a64_load_literal(code, A64_X17, guess);
	a64_emit(code, A64_EOR | A64_X17 << 16 | A64_X16 << 5 | A64_X16);
	a64_emit_near(code, A64_CBZ | A64_X16, code->buffer.used + 12);
	a64_give_back(code, A64_BASE);
	backend_emit_exit(builder->cache, miss);

	mark_begin(code, MARK_AT, address)->flags = SAVED_PAIR;
	a64_give_back(code, A64_BASE);
	emit_link_register(builder);
	run_on(builder, path_kind_of(builder->instruction->kind), address, guess);
}

static void translate_indirect(struct builder *builder)
{
	enum instruction_kind kind = builder->instruction->kind;
	struct cache_code *code = builder->code;

	if (builder->plan->followed.to.address) {
		follow_indirect(builder);
		return;
	}
	emit_load_target(builder);
	if (kind != INSTRUCTION_RETURN) /* orr x16, x16, #bit */
		a64_emit(code,
			 0xb2400210 | (64 - (instruction_is_call(kind) ? KEY_CALLS : KEY_JUMPS))
					      << 16);
	a64_store(code, A64_X16, A64_BASE, THREAD_TARGET);
	emit_link_register(builder);
	mark_begin(code, MARK_INDIRECT, 0)->flags = SAVED_PAIR;
	a64_dispatch(code);
	builder->block->root->ending = builder->block;
	builder->plan->sequel.kind = 0;
}

static void translate_instruction(struct builder *builder)
{
	const struct instruction *instruction = builder->instruction;
	u64 address = instruction->address;
	struct cache_code *code = builder->code;

	if (instruction->kind < INSTRUCTION_JUMP) {
		(original_loads_literal(builder->word) ? translate_literal_load :
							 translate_plain)(builder);
		return;
	}
	mark_begin(code, MARK_AT, address);
	if (instruction->kind == INSTRUCTION_SYSCALL ||
	    cache_times_branch(builder->cache, instruction)) {
		a64_helper_call(code,
				instruction->kind == INSTRUCTION_SYSCALL ? CALL_SYSCALL : CALL_TIME,
				address);
		a64_give_back(code, A64_BASE);
	}
	switch (instruction->kind) {
	case INSTRUCTION_CONDITIONAL:
		translate_conditional(builder);
		break;
	case INSTRUCTION_JUMP:
	case INSTRUCTION_CALL:
		emit_link_register(builder);
		run_on(builder, path_kind_of(instruction->kind), address, instruction->target);
		break;
	case INSTRUCTION_SYSCALL:
		a64_emit(code, builder->word);
		run_on(builder, PATH_SYSCALL, address, address + 4);
		break;
	default:
		translate_indirect(builder);
		break;
	}
}

struct block *backend_translate(struct cache *cache, int tid, const struct space_mapping *mapping,
				struct block_plan *plan)
{
	struct a64_original original;
	struct builder builder = { cache, &cache->code, .original = &original, .plan = plan };
	bool is_volatile = space_is_volatile(mapping);
	struct block *block;

	original_read(&original, cache, plan, mapping);
	if (!original.count)
		return NULL;
	for (size_t i = 0; i < original.count; i++)
		cache_note_descriptor(cache, original_stored_descriptor(&original, i),
				      original.start + 4 * (i + 1));
	block = builder.block =
		cache_begin_block(cache, tid, plan, (const u8 *)original.words,
				  &original.instructions[original.count - 1], original.count);
	run_on(&builder, PATH_FALL, original.end, original.end);
	plan->ends_exclusive = plan->is_exclusive;
	for (size_t i = 0, checked = 0; i < original.count; i++) {
		builder.instruction = &original.instructions[i];
		builder.word = original.words[i];
		if (!is_volatile || i == checked)
			block->entrances[block->entrance_count++] =
				(struct block_entrance){ 4 * i,
							 cache->code.buffer.used - block->offset };
		if (is_volatile && i == checked)
			checked = emit_check(&builder, i);
		plan->ends_exclusive =
			stays_exclusive(plan->ends_exclusive, builder.instruction, builder.word);
		translate_instruction(&builder);
	}
	return block;
}
