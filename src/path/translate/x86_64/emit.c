#include "path/translate/x86_64/emit.h"

enum {
	EXIT_STUB_BORROWED = 9, /* the offsets in a stub at which %rcx is saved, and restored */
	EXIT_STUB_LINK = 30,
	FETCH_BYTES = 16,
	GS_PREFIX = 0x65,
	REX_W = 0x48,
};

const u32 backend_cache_limit = 1U << 30;

void x86_alignment(struct cache_code *code, u32 unit)
{
	while (code->buffer.used % unit)
		code_emit(&code->buffer, 0xcc);
}

void x86_relative(struct cache_code *code, u32 offset)
{
	code_u32(&code->buffer, offset - (code->buffer.used + 4));
}

static void emit_move(struct cache_code *code, u8 opcode, enum x86_register reg, u32 field)
{
	code_emit(&code->buffer, GS_PREFIX, REX_W | (reg >> 3) << 2, opcode, (reg & 7) << 3 | 4,
		  0x25);
	code_u32(&code->buffer, field);
}

void x86_store(struct cache_code *code, enum x86_register from, u32 field)
{
	emit_move(code, 0x89, from, field);
}

void x86_load(struct cache_code *code, enum x86_register to, u32 field)
{
	emit_move(code, 0x8b, to, field);
}

void x86_borrow(struct cache_code *code, unsigned registers)
{
	unsigned flags = vec_last(&code->marks)->flags;

	if (registers & ~flags & SAVED_RCX)
		x86_store(code, X86_RCX, THREAD_RCX);
	if (registers & ~flags & SAVED_RAX)
		x86_store(code, X86_RAX, THREAD_RAX);
	mark_continue(code)->flags = flags | registers;
}

void x86_give_back(struct cache_code *code, unsigned registers)
{
	unsigned flags = vec_last(&code->marks)->flags;

	if (registers & flags & SAVED_RCX)
		x86_load(code, X86_RCX, THREAD_RCX);
	if (registers & flags & SAVED_RAX)
		x86_load(code, X86_RAX, THREAD_RAX);
	mark_continue(code)->flags = flags & ~registers;
}

/* Another processor must see all of a new target or none, so it may not span two fetches. */
static u32 emit_redirectable(struct cache_code *code, const u8 *opcode, size_t size, u32 target)
{
	while ((code->buffer.used + size) % FETCH_BYTES > FETCH_BYTES - 4)
		code_emit(&code->buffer, 0x90);
	code_bytes(&code->buffer, opcode, size);
	x86_relative(code, target);
	return code->buffer.used - 4;
}

u32 x86_jump(struct cache_code *code, u32 target)
{
	return emit_redirectable(code, (const u8[]){ 0xe9 }, 1, target);
}

u32 x86_conditional_jump(struct cache_code *code, u8 condition, u32 target)
{
	return emit_redirectable(code, (const u8[]){ 0x0f, 0x80 | condition }, 2, target);
}

void backend_redirect(struct cache_code *code, u32 jump, u32 target)
{
	/* This must be one store, which C does not promise for an unaligned number. */
	__asm__ volatile("movl %0, (%1)"
			 :
			 : "r"(target - (jump + 4)), "r"(code->buffer.bytes + jump)
			 : "memory");
}

u32 x86_short_jump(struct cache_code *code, u8 opcode)
{
	code_emit(&code->buffer, opcode, 0);
	return code->buffer.used;
}

void x86_land(struct cache_code *code, u32 short_jump)
{
	code->buffer.bytes[short_jump - 1] = code->buffer.used - short_jump;
}

static void subtract_from_rcx(struct cache_code *code, s32 number)
{
	code_emit(&code->buffer, REX_W, 0x8d, 0x89); /* lea -number(%rcx), %rcx */
	code_u32(&code->buffer, -(u32)number);
}

/* Each step is one to one, so only @value becomes 0. None needs a flag or another register. */
u32 x86_jump_if_equal(struct cache_code *code, u64 value)
{
	while (value) {
		s32 low = (s32)value == INT32_MIN ? INT32_MAX : (s32)value;

		subtract_from_rcx(code, low);
		if ((value -= low) && !(u32)value) {
			code_emit(&code->buffer, REX_W, 0x0f, 0xc9); /* bswap %rcx */
			value = __builtin_bswap64(value);
			for (; value > INT32_MAX; value -= INT32_MAX)
				subtract_from_rcx(code, INT32_MAX);
		}
	}
	return x86_short_jump(code, X86_JRCXZ);
}

static void emit_unmarked_call(struct cache_code *code, u8 reason, u64 native_address)
{
	code_emit(&code->buffer, REX_W, 0x8d, 0x0d); /* lea link(%rip), %rcx */
	code_u32(&code->buffer, 5 + 8 + 1);
	code_emit(&code->buffer, 0xe9);
	x86_relative(code, HELPER_OFFSET);
	code_u64(&code->buffer, native_address);
	code_emit(&code->buffer, reason);
}

void x86_helper_call(struct cache_code *code, u8 reason, u64 native_address)
{
	x86_give_back(code, SAVED_RAX);
	x86_borrow(code, SAVED_RCX);
	emit_unmarked_call(code, reason, native_address);
	mark_continue(code)->flags = 0;
}

void x86_dispatch(struct cache_code *code)
{
	x86_borrow(code, SAVED_RAX);
	code_emit(&code->buffer, 0x0f, 0xb7, 0xc9);  /* movzwl %cx, %ecx */
	code_emit(&code->buffer, REX_W, 0x8d, 0x05); /* lea start(%rip), %rax */
	x86_relative(code, 0);
	code_emit(&code->buffer, 0x8b, 0x8c, 0x88); /* mov landings(%rax, %rcx, 4), %ecx */
	code_u32(&code->buffer, code->share.code_size);
	code_emit(&code->buffer, REX_W, 0x8d, 0x0c, 0x08); /* lea (%rax, %rcx), %rcx */
	code_emit(&code->buffer, 0xff, 0xe1);		   /* jmp *%rcx */
}

void backend_begin(struct cache_code *code)
{
	mark_begin(code, MARK_INDIRECT, 0)->flags = SAVED_RCX | SAVED_RAX;
	x86_helper_call(code, CALL_LOOK_UP, 0);
	x86_borrow(code, SAVED_RCX);
	x86_load(code, X86_RCX, THREAD_TARGET);
	x86_dispatch(code);
	x86_alignment(code, HELPER_OFFSET);
	code_bytes(&code->buffer, helper_start, helper_end - helper_start);
}

void backend_emit_exit_stub(struct cache_code *code, u64 native_address)
{
	x86_store(code, X86_RCX, THREAD_RCX);
	emit_unmarked_call(code, CALL_ASK, native_address);
}

u8 backend_exit_stub_borrows(u32 within)
{
	return within >= EXIT_STUB_BORROWED && within < EXIT_STUB_LINK ? SAVED_RCX : 0;
}

/* The store to the log's head is what commits the branch. */
void backend_emit_link(struct cache *cache, u32 number, u64 address, u32 target, bool logs_time)
{
	struct cache_code *code = &cache->code;

	x86_borrow(code, SAVED_RCX);
	code_emit(&code->buffer, 0x65, 0x8b, 0x0c, 0x25); /* mov %gs:head, %ecx */
	code_u32(&code->buffer, THREAD_HEAD);
	code_emit(&code->buffer, 0x65, 0xc7, 0x81); /* movl $number, %gs:log(%rcx) */
	code_u32(&code->buffer, THREAD_LOG);
	code_u32(&code->buffer, number);
	code_emit(&code->buffer, 0x8d, 0x49, 0x04);	  /* lea 4(%rcx), %ecx */
	code_emit(&code->buffer, 0x65, 0x89, 0x0c, 0x25); /* mov %ecx, %gs:head */
	code_u32(&code->buffer, THREAD_HEAD);

	mark_begin(code, MARK_AT, address)->flags = SAVED_RCX;
	if (!logs_time) {
		u32 segment_ends;

		code_emit(&code->buffer, 0x0f, 0xb7, 0xc9); /* movzwl %cx, %ecx */
		segment_ends = x86_short_jump(code, X86_JRCXZ);
		x86_load(code, X86_RCX, THREAD_RCX);
		x86_jump(code, target);
		x86_land(code, segment_ends);
	}
	x86_helper_call(code, CALL_TIME, cache_native_address(cache, address));
	x86_jump(code, target);
}

u64 backend_landing_address(u64 key)
{
	return key;
}

u32 backend_landing_slot(u64 key)
{
	return key % LANDING_SLOTS;
}

bool backend_may_land(UNUSED struct cache *cache, UNUSED int tid, UNUSED u64 key)
{
	return true;
}

u32 backend_emit_landing(struct cache_code *code, u64 key, u32 next)
{
	u32 matches, jump;

	mark_begin(code, MARK_INDIRECT, 0)->flags = SAVED_RCX | SAVED_RAX;
	x86_load(code, X86_RCX, THREAD_TARGET);
	matches = x86_jump_if_equal(code, key);
	jump = x86_jump(code, next);
	x86_land(code, matches);
	x86_give_back(code, SAVED_RAX);
	return jump;
}
