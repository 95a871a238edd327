#include "path/translate/aarch64/emit.h"

#include "arch/relocate_aarch64.h"

enum {
	EXIT_STUB_BORROWED = 4, /* the offsets in a stub at which the pair is saved, and restored */
	EXIT_STUB_JUMP = 28,
	LABEL_MASK = 0x7ffff,
};

#define A64_STP 0xa9000000U
#define A64_LDP 0xa9400000U
#define A64_ADRP 0x90000000U

const u32 backend_cache_limit = AARCH64_BRANCH_REACH;

void a64_emit(struct cache_code *code, u32 word)
{
	code_u32(&code->buffer, word);
}

void a64_emit_near(struct cache_code *code, u32 word, u32 target)
{
	a64_emit(code, word | ((target - code->buffer.used) / 4 & LABEL_MASK) << 5);
}

static u32 *word_at(const struct cache_code *code, u32 offset)
{
	return (u32 *)(code->buffer.bytes + offset);
}

static u32 jump_word(u32 from, u32 to)
{
	return A64_B | ((to - from) / 4 & 0x3ffffff);
}

u32 a64_jump(struct cache_code *code, u32 target)
{
	a64_emit(code, jump_word(code->buffer.used, target));
	return code->buffer.used - 4;
}

/* The architecture lets one `b` replace another while it runs. */
void backend_redirect(struct cache_code *code, u32 jump, u32 target)
{
	u32 *word = word_at(code, jump);

	__atomic_store_n(word, jump_word(jump, target), __ATOMIC_RELAXED);
	__builtin___clear_cache((char *)word, (char *)(word + 1));
}

void a64_move(struct cache_code *code, unsigned to, unsigned from)
{
	a64_emit(code, 0xaa0003e0 | from << 16 | to);
}

void a64_constant(struct cache_code *code, unsigned to, u64 value)
{
	a64_emit(code, 0xd2800000 | (value & 0xffff) << 5 | to); /* movz */
	for (u32 part = 1; value >>= 16; part++)
		if (value & 0xffff)
			a64_emit(code,
				 0xf2800000 | part << 21 | (value & 0xffff) << 5 | to); /* movk */
}

void a64_load_literal(struct cache_code *code, unsigned to, u64 value)
{
	a64_emit_near(code, A64_LDR_LITERAL | to, code_literal(code, value));
}

void a64_store(struct cache_code *code, unsigned from, unsigned base, u32 field)
{
	a64_emit(code, 0xf9000000 | field / 8 << 10 | base << 5 | from);
}

void a64_load(struct cache_code *code, unsigned to, unsigned base, u32 field)
{
	a64_emit(code, 0xf9400000 | field / 8 << 10 | base << 5 | to);
}

static void move_pair(struct cache_code *code, u32 operation, unsigned base)
{
	a64_emit(code, operation | THREAD_PAIR / 8 << 15 | A64_X17 << 10 | base << 5 | A64_X16);
}

void a64_borrow(struct cache_code *code, unsigned base)
{
	if (!(vec_last(&code->marks)->flags & SAVED_PAIR))
		move_pair(code, A64_STP, base);
	mark_continue(code)->flags |= SAVED_PAIR;
}

void a64_give_back(struct cache_code *code, unsigned base)
{
	if (vec_last(&code->marks)->flags & SAVED_PAIR)
		move_pair(code, A64_LDP, base);
	mark_continue(code)->flags &= ~SAVED_PAIR;
}

static void emit_unmarked_call(struct cache_code *code, u32 reason, u64 native_address)
{
	a64_emit_near(code, A64_ADR | A64_X16, code->buffer.used + 20);
	a64_jump(code, HELPER_OFFSET);
	code_u32(&code->buffer, reason);
	code_u64(&code->buffer, native_address);
}

void a64_helper_call(struct cache_code *code, u32 reason, u64 native_address)
{
	a64_borrow(code, A64_BASE);
	emit_unmarked_call(code, reason, native_address);
}

/* @offset is that of a page. */
static void point_x16_at(struct cache_code *code, u32 offset)
{
	u32 pages = offset / 4096 - code->buffer.used / 4096;

	a64_emit(code, A64_ADRP | (pages & 3) << 29 | (pages >> 2 & LABEL_MASK) << 5 | A64_X16);
}

void a64_dispatch(struct cache_code *code)
{
	a64_emit(code, 0xd3424611); /* ubfx x17, x16, #2, #16 */
	point_x16_at(code, code->share.code_size);
	a64_emit(code, 0xb8717a11); /* ldr w17, [x16, x17, lsl #2] */
	point_x16_at(code, 0);
	a64_emit(code, 0x8b110210); /* add x16, x16, x17 */
	a64_emit(code, 0xd61f0200); /* br x16 */
}

void backend_begin(struct cache_code *code)
{
	mark_begin(code, MARK_INDIRECT, 0)->flags = SAVED_PAIR;
	a64_helper_call(code, CALL_LOOK_UP, 0);
	a64_load(code, A64_X16, A64_BASE, THREAD_TARGET);
	a64_dispatch(code);
	code->buffer.used = HELPER_OFFSET;
	code_bytes(&code->buffer, helper_start, helper_end - helper_start);
}

void backend_emit_exit_stub(struct cache_code *code, u64 native_address)
{
	move_pair(code, A64_STP, A64_BASE);
	emit_unmarked_call(code, CALL_ASK, native_address);
	move_pair(code, A64_LDP, A64_BASE);
}

/* Once it is answered, the stub goes back to the exit's jump, which then leads elsewhere. */
void backend_emit_exit(struct cache *cache, u32 exit)
{
	struct cache_code *code = &cache->code;
	u32 stub = code_exit_stub(code, exit), jump;

	mark_begin(code, MARK_EXIT, exit);
	jump = cache->exits.items[exit].jump = a64_jump(code, stub);
	*word_at(code, stub + EXIT_STUB_JUMP) = jump_word(stub + EXIT_STUB_JUMP, jump);
	__builtin___clear_cache((char *)word_at(code, stub),
				(char *)word_at(code, stub + EXIT_STUB_BYTES));
}

void backend_answer(UNUSED struct cache_thread *thread, UNUSED u32 offset)
{
}

u8 backend_exit_stub_borrows(u32 within)
{
	return within >= EXIT_STUB_BORROWED && within < EXIT_STUB_JUMP ? SAVED_PAIR : 0;
}

/* The store to the log's head is what commits the branch. */
void backend_emit_link(struct cache *cache, u32 number, u64 address, u32 target, bool logs_time)
{
	_Static_assert(THREAD_HEAD == 0 && THREAD_LOG < 16384, "the instructions must reach them");
	struct cache_code *code = &cache->code;

	a64_borrow(code, A64_BASE);
	a64_emit(code, 0xb9400250); /* ldr w16, [x18] */
	a64_emit(code, 0x8b120210); /* add x16, x16, x18 */
	a64_constant(code, A64_X17, number);
	a64_emit(code, 0xb9000211 | THREAD_LOG / 4 << 10); /* str w17, [x16, #log] */
	a64_emit(code, 0xcb120210);			   /* sub x16, x16, x18 */
	a64_emit(code, 0x11001210);			   /* add w16, w16, #4 */
	a64_emit(code, 0x889ffe50);			   /* stlr w16, [x18] */

	mark_begin(code, MARK_AT, address)->flags = SAVED_PAIR;
	if (!logs_time) {
		a64_emit(code, 0x12003e10); /* and w16, w16, #0xffff */
		a64_emit_near(code, A64_CBZ | A64_X16, code->buffer.used + 12);
		move_pair(code, A64_LDP, A64_BASE);
		a64_jump(code, target);
	}
	a64_helper_call(code, CALL_TIME, cache_native_address(cache, address));
	a64_give_back(code, A64_BASE);
	a64_jump(code, target);
}

u64 backend_landing_address(u64 key)
{
	return key & KEY_ADDRESS;
}

u32 backend_landing_slot(u64 key)
{
	return key / 4 % LANDING_SLOTS;
}

/* The cache is not guarded by BTI, so the processor's test is made here. */
bool backend_may_land(struct cache *cache, int tid, u64 key)
{
	const u32 bti = 0xd503241f, for_calls = 0x40, for_jumps = 0x80;
	u64 address = backend_landing_address(key);
	u32 word = 0, wanted = key >> KEY_CALLS & 1 ? for_calls : for_calls | for_jumps;

	if (key == address)
		return true;
	space_read_some(cache->space, address, &word, sizeof(word));
	if ((word & ~(for_calls | for_jumps)) == bti ? word & wanted : aarch64_is_landing_pad(word))
		return true;
	return !space_is_guarded(cache->space, tid, address);
}

u32 backend_emit_landing(struct cache_code *code, u64 key, u32 next)
{
	mark_begin(code, MARK_INDIRECT, 0)->flags = SAVED_PAIR;
	a64_load(code, A64_X16, A64_BASE, THREAD_TARGET);
	a64_constant(code, A64_X17, key);
	a64_emit(code, A64_EOR | A64_X17 << 16 | A64_X16 << 5 | A64_X16);
	a64_emit_near(code, A64_CBZ | A64_X16, code->buffer.used + 8);
	return a64_jump(code, next);
}
