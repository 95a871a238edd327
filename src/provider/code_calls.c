/* Tells one pending call of a function from the others. */
#include "provider/code.h"
#include "provider/locate.h"
#include "provider/registers.h"

enum {
	AARCH64_LINK_REGISTER = 30,

	/* Go keeps its goroutine in a register, and the top of that one's stack at this offset. */
	GO_REGISTER_X86 = 14,
	GO_REGISTER_AARCH64 = 28,
	GO_STACK_TOP = 8,
};

static struct operand read_register(struct access *access, unsigned number)
{
	return registers_read(access, &(struct register_set){}, number);
}

/*
 * A call that an exception ends leaves its note behind. The function that it would have ended in
 * may then be called directly with the same stack, but from another place.
 */
static struct operand add_caller(struct access *access, struct operand frame)
{
	struct ir_builder *builder = access->builder;
	s64 size = machine_host()->return_address_size;
	struct operand faulted = {};
	struct operand caller =
		size ? ir_try_read(builder, SPACE_USER, ir_offset(builder, frame, -size), size,
				   &faulted) :
		       read_register(access, AARCH64_LINK_REGISTER);

	return ir_binary(builder, IR_XOR, frame,
			 ir_binary(builder, IR_SHIFT_LEFT, caller, ir_constant(32)));
}

struct operand code_call_identity(struct access *access)
{
	const struct code_site *code = code_probe_of(access->site)->code;
	struct ir_builder *builder = access->builder;
	const struct term *term = code_frame_address(access);
	struct operand frame = ir_constant(0), faulted = {};

	if (term)
		locate_term(access, code->object, term, &frame);
	if (!access->site->calls_migrate)
		return code_probe_of(access->site)->notes_caller ? add_caller(access, frame) :
								   frame;

	/* A goroutine's stack moves, but a call stays as far from its top. */
	struct operand goroutine = read_register(
		access, machine_host()->elf == EM_X86_64 ? GO_REGISTER_X86 : GO_REGISTER_AARCH64);
	struct operand top =
		ir_try_read(builder, SPACE_USER, ir_offset(builder, goroutine, GO_STACK_TOP),
			    sizeof(u64), &faulted);

	return ir_binary(builder, IR_ADD,
			 ir_binary(builder, IR_SHIFT_LEFT, goroutine, ir_constant(26)),
			 ir_binary(builder, IR_SUBTRACT, top, frame));
}
