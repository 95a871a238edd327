#include "path/translate/x86.h"

enum {
	EXIT_STUB_BYTES = 32,
	EXIT_STUB_BORROWED = 9, /* where in one %rcx is saved, and where it is back */
	EXIT_STUB_LINK = 30,
	FETCH_BYTES = 16,
	GS_PREFIX = 0x65,
	REX_W = 0x48,
};

static struct mark *next_mark(struct x86_code *code)
{
	if (!code->marks.count)
		vec_push(&code->marks, (struct mark){});
	else if (vec_last(&code->marks)->offset != code->used)
		vec_push(&code->marks, *vec_last(&code->marks));
	vec_last(&code->marks)->offset = code->used;
	return vec_last(&code->marks);
}

void x86_mark(struct x86_code *code, enum mark_kind kind, u64 value)
{
	const struct mark *last = code->marks.count ? vec_last(&code->marks) : NULL;

	if (kind == MARK_COPIED && last && last->kind == MARK_COPIED &&
	    last->value + (code->used - last->offset) == value)
		return;
	*next_mark(code) = (struct mark){ .value = value, .offset = code->used, .kind = kind };
}

void x86_mark_flags(struct x86_code *code, unsigned flags)
{
	next_mark(code)->flags = flags;
}

void x86_mark_scratch(struct x86_code *code, enum x86_register scratch)
{
	next_mark(code)->scratch = scratch;
}

struct mark x86_find_mark(const struct x86_code *code, u32 offset)
{
	size_t low = 0, high = code->marks.count;
	struct mark mark;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (code->marks.items[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	mark = code->marks.items[low];
	if (mark.kind == MARK_COPIED) {
		mark.kind = MARK_AT;
		mark.value += offset - mark.offset;
	}
	return mark;
}

void x86_bytes(struct x86_code *code, const void *bytes, size_t size)
{
	memcpy(code->share.code + code->used, bytes, size);
	code->used += size;
}

void x86_u32(struct x86_code *code, u32 number)
{
	x86_bytes(code, &number, sizeof(number));
}

void x86_u64(struct x86_code *code, u64 number)
{
	x86_bytes(code, &number, sizeof(number));
}

void x86_alignment(struct x86_code *code, u32 unit)
{
	while (code->used % unit)
		x86_emit(code, 0xcc);
}

void x86_relative(struct x86_code *code, u32 offset)
{
	x86_u32(code, offset - (code->used + 4));
}

static void emit_move(struct x86_code *code, u8 opcode, enum x86_register reg, u32 field)
{
	x86_emit(code, GS_PREFIX, REX_W | (reg >> 3) << 2, opcode, (reg & 7) << 3 | 4, 0x25);
	x86_u32(code, field);
}

void x86_store(struct x86_code *code, enum x86_register from, u32 field)
{
	emit_move(code, 0x89, from, field);
}

void x86_load(struct x86_code *code, enum x86_register to, u32 field)
{
	emit_move(code, 0x8b, to, field);
}

void x86_constant(struct x86_code *code, enum x86_register to, u64 value)
{
	x86_emit(code, REX_W | to >> 3, 0xb8 | (to & 7));
	x86_u64(code, value);
}

void x86_borrow(struct x86_code *code, unsigned registers)
{
	unsigned flags = vec_last(&code->marks)->flags;

	if (registers & ~flags & SAVED_RCX)
		x86_store(code, X86_RCX, THREAD_RCX);
	if (registers & ~flags & SAVED_RAX)
		x86_store(code, X86_RAX, THREAD_RAX);
	x86_mark_flags(code, flags | registers);
}

void x86_give_back(struct x86_code *code, unsigned registers)
{
	unsigned flags = vec_last(&code->marks)->flags;

	if (registers & flags & SAVED_RCX)
		x86_load(code, X86_RCX, THREAD_RCX);
	if (registers & flags & SAVED_RAX)
		x86_load(code, X86_RAX, THREAD_RAX);
	x86_mark_flags(code, flags & ~registers);
}

/* A processor must see all of a new target or none of it, so it may not span two fetches. */
static u32 emit_redirectable(struct x86_code *code, const u8 *opcode, size_t size, u32 target)
{
	while ((code->used + size) % FETCH_BYTES > FETCH_BYTES - 4)
		x86_emit(code, 0x90);
	x86_bytes(code, opcode, size);
	x86_relative(code, target);
	return code->used - 4;
}

u32 x86_jump(struct x86_code *code, u32 target)
{
	return emit_redirectable(code, (const u8[]){ 0xe9 }, 1, target);
}

u32 x86_conditional_jump(struct x86_code *code, u8 condition, u32 target)
{
	return emit_redirectable(code, (const u8[]){ 0x0f, 0x80 | condition }, 2, target);
}

void x86_redirect(struct x86_code *code, u32 jump, u32 target)
{
	/* One store, which C cannot promise for an unaligned number. */
	__asm__ volatile("movl %0, (%1)"
			 :
			 : "r"(target - (jump + 4)), "r"(code->share.code + jump)
			 : "memory");
}

u32 x86_short_jump(struct x86_code *code, u8 opcode)
{
	x86_emit(code, opcode, 0);
	return code->used;
}

void x86_land(struct x86_code *code, u32 short_jump)
{
	code->share.code[short_jump - 1] = code->used - short_jump;
}

static void emit_unmarked_call(struct x86_code *code, u8 reason, u64 native_address)
{
	x86_emit(code, REX_W, 0x8d, 0x0d); /* lea link(%rip), %rcx */
	x86_u32(code, 5 + 8 + 1);
	x86_emit(code, 0xe9);
	x86_relative(code, code->helper);
	x86_u64(code, native_address);
	x86_emit(code, reason);
}

void x86_helper_call(struct x86_code *code, u8 reason, u64 native_address)
{
	x86_give_back(code, SAVED_RAX);
	x86_borrow(code, SAVED_RCX);
	emit_unmarked_call(code, reason, native_address);
	x86_mark_flags(code, 0);
}

void x86_dispatch(struct x86_code *code)
{
	x86_borrow(code, SAVED_RAX);
	x86_emit(code, 0x0f, 0xb7, 0xc9);  /* movzwl %cx, %ecx */
	x86_emit(code, REX_W, 0x8d, 0x05); /* lea start(%rip), %rax */
	x86_relative(code, 0);
	x86_emit(code, 0x8b, 0x8c, 0x88); /* mov landings(%rax, %rcx, 4), %ecx */
	x86_u32(code, code->share.code_size);
	x86_emit(code, REX_W, 0x8d, 0x0c, 0x08); /* lea (%rax, %rcx), %rcx */
	x86_emit(code, 0xff, 0xe1);		 /* jmp *%rcx */
}

void x86_begin(struct x86_code *code)
{
	code->helper = 128;
	x86_mark(code, MARK_INDIRECT, 0);
	x86_mark_flags(code, SAVED_RCX | SAVED_RAX);
	x86_helper_call(code, CALL_LOOK_UP, 0);
	x86_borrow(code, SAVED_RCX);
	x86_load(code, X86_RCX, THREAD_TARGET);
	x86_dispatch(code);
	x86_alignment(code, code->helper);
	x86_bytes(code, helper_start, helper_end - helper_start);
}

u32 x86_exit_stub(const struct x86_code *code, u32 number)
{
	return code->share.code_size - (number + 1) * EXIT_STUB_BYTES;
}

void x86_write_exit_stub(struct x86_code *code, u32 number, u64 native_address)
{
	u32 used = code->used;

	code->used = x86_exit_stub(code, number);
	x86_store(code, X86_RCX, THREAD_RCX);
	emit_unmarked_call(code, CALL_ASK, native_address);
	code->used = used;
}

struct mark x86_find_exit_mark(const struct x86_code *code, u32 offset)
{
	u32 within = offset % EXIT_STUB_BYTES;
	bool is_borrowed = within >= EXIT_STUB_BORROWED && within < EXIT_STUB_LINK;

	return (struct mark){ .value = (code->share.code_size - 1 - offset) / EXIT_STUB_BYTES,
			      .kind = MARK_EXIT,
			      .flags = is_borrowed ? SAVED_RCX : 0 };
}
