#include "provider/uprobe/return_address.h"

#include "provider/place/registers.h"

enum {
	AARCH64_LINK_REGISTER = 30
};

struct operand return_address_read(struct access *access, struct operand frame, unsigned size)
{
	struct ir_builder *builder = access->builder;

	if (!machine_host()->return_address_size)
		return ir_binary(builder, IR_AND, registers_read(access, AARCH64_LINK_REGISTER),
				 ir_constant((s64)machine_address_mask()));
	return ir_read_recent(builder, ir_offset(builder, frame, -(s64)size), size);
}

struct operand return_address_in_caller(struct access *access, unsigned size)
{
	const struct machine *machine = machine_host();
	struct ir_builder *builder = access->builder;
	struct operand cookie = ir_cookie(builder), address = ir_register(builder);
	struct ir_block *done = ir_block(builder);

	ir_move(builder, address,
		ir_binary(builder, IR_ADD, registers_read(access, machine->pc),
			  ir_extract(builder, cookie, 0, 32, true)));

	/*
	 * A catch block can also jump here, while the record of the call that threw is still saved.
	 * Only a real return leaves this address just below the stack pointer, in the red zone that
	 * signals do not overwrite.
	 */
	if (machine->return_address_size == size) {
		ir_branch(builder, IR_BELOW, cookie, ir_constant(CALLER_BEFORE_CALL), false, done);
		ir_jump_if(builder, IR_EQUAL, address,
			   return_address_read(access, registers_read(access, machine->sp), size),
			   done);
		ir_move(builder, address, ir_constant(0));
	}
	ir_place(builder, done);
	return address;
}
