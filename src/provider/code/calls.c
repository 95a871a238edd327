/* Identifies a pending call of a function, so that its return can be paired with its entry. */
#include "debuginfo/elf/go_table.h"
#include "provider/code/code.h"
#include "provider/code/locate.h"
#include "provider/place/registers.h"
#include "provider/uprobe/return_address.h"

enum {
	/* Go keeps its goroutine in a register, and the top of that one's stack at this offset. */
	GO_REGISTER_X86 = 14,
	GO_REGISTER_AARCH64 = 28,
	GO_STACK_TOP = 8,
};

static struct operand read_frame_address(struct access *access)
{
	const struct term *term = code_frame_address(access);
	struct operand frame = ir_constant(0);

	if (term)
		locate_term(access, code_probe_of(access->site)->code->object, term, &frame);
	return frame;
}

static unsigned pointer_size(const struct code_site *code)
{
	return code->object && !object_is_64_bit(code->object) ? sizeof(u32) : sizeof(u64);
}

/*
 * On x86-64, only functions with the register ABI keep the goroutine in a register. For the others
 * it is thread-local, and the runtime's morestack begins by loading it, from an offset that is
 * given either in the load or in the instruction before.
 */
static bool find_goroutine_offset(struct object *object, s32 *offset)
{
	static const u8 load[] = { 0x64, 0x48, 0x8b }, move[] = { 0x48, 0xc7 };
	const struct object_symbol *symbol = object_symbol(object, "runtime.morestack.abi0") ?:
						     object_symbol(object, "runtime.morestack");
	size_t available = 0;
	const u8 *code = symbol ? object_bytes(object, symbol->address, &available) : NULL;

	if (available < sizeof(load) + 2 + sizeof(*offset))
		return false;
	if (!memcmp(code, load, sizeof(load)))
		return memcpy(offset, code + sizeof(load) + 2, sizeof(*offset));
	return !memcmp(code, move, sizeof(move)) &&
	       memcpy(offset, code + sizeof(move) + 1, sizeof(*offset));
}

static struct operand read_goroutine(struct access *access, const struct go_function *function)
{
	struct object *object = code_probe_of(access->site)->code->object;
	struct ir_builder *builder = access->builder;
	struct operand thread;
	s32 offset;

	if (machine_host()->elf != EM_X86_64)
		return registers_read(access, GO_REGISTER_AARCH64);
	if ((function->abi == GO_ABI_REGISTERS && !function->is_assembly) ||
	    !find_goroutine_offset(object, &offset) || !locate_thread_register(access, &thread))
		return registers_read(access, GO_REGISTER_X86);
	return ir_read_recent(builder, ir_offset(builder, thread, offset), sizeof(u64));
}

/* A goroutine's stack can move, but a frame's distance from its top stays the same. */
static struct operand identify_go_call(struct access *access, const struct go_function *function,
				       struct operand frame)
{
	struct ir_builder *builder = access->builder;
	struct operand goroutine = read_goroutine(access, function);
	struct operand top =
		ir_read_recent(builder, ir_offset(builder, goroutine, GO_STACK_TOP), sizeof(u64));

	return ir_binary(builder, IR_ADD,
			 ir_binary(builder, IR_SHIFT_LEFT, goroutine, ir_constant(26)),
			 ir_binary(builder, IR_SUBTRACT, top, frame));
}

struct operand code_call_identity(struct access *access)
{
	const struct code_site *code = code_probe_of(access->site)->code;
	struct operand frame = read_frame_address(access);
	const struct go_function *go =
		code->object ? go_function_at(code->object, code->values_address) : NULL;

	if (go)
		return identify_go_call(access, go, frame);
	/* A 32-bit function that returns a struct also pops the pointer to it. */
	return pointer_size(code) == sizeof(u32) ?
		       ir_binary(access->builder, IR_AND, frame, ir_constant(-8)) :
		       frame;
}

struct operand code_return_address(struct access *access)
{
	const struct code_site *code = code_probe_of(access->site)->code;

	if (code->moment == MOMENT_RETURNED)
		return return_address_in_caller(access, pointer_size(code));
	if (code->moment == MOMENT_CALLING)
		return ir_binary(access->builder, IR_ADD,
				 registers_read(access, machine_host()->pc),
				 access->constant(access, SITE_CALL_LENGTH));
	return return_address_read(access, read_frame_address(access), pointer_size(code));
}
