#include "provider/place/registers.h"

struct operand registers_read(struct access *access, unsigned number)
{
	return ir_context(access->builder, machine_host()->registers[number].offset);
}

/* The register that @variable is or comes from; or -1. */
static int register_of(const struct machine *machine, struct hidden_variable variable)
{
	switch (variable.kind) {
	case HIDDEN_REGISTER:
		return (int)variable.number;
	case HIDDEN_ARGUMENT:
		return variable.number < machine->argument_count ?
			       (int)machine->arguments[variable.number] :
			       -1;
	case HIDDEN_PC:
		return (int)machine->pc;
	case HIDDEN_SP:
		return (int)machine->sp;
	case HIDDEN_RESULT:
		return (int)machine->result;
	case HIDDEN_USER_MODE:
		return (int)machine->status;
	default:
		return -1;
	}
}

enum lookup registers_hidden_in(struct access *access, struct operand saved,
				struct hidden_variable variable, struct place *place)
{
	const struct machine *machine = machine_host();
	struct ir_builder *builder = access->builder;
	int number = register_of(machine, variable);

	if (number < 0)
		return LOOKUP_ABSENT;

	if (variable.kind == HIDDEN_USER_MODE && access->is_in_process)
		return found_number(ir_constant(1), place);

	struct operand value =
		saved.kind == IR_NOTHING ?
			registers_read(access, number) :
			ir_read(builder, SPACE_KERNEL,
				ir_offset(builder, saved, machine->registers[number].offset),
				sizeof(u64));

	if (variable.kind == HIDDEN_USER_MODE) {
		value = ir_binary(builder, IR_AND, value, ir_constant((s64)machine->user_mask));
		value = ir_binary(builder, IR_EQUAL, value, ir_constant((s64)machine->user_value));
	}
	return found_number(value, place);
}

enum lookup registers_hidden(struct access *access, struct hidden_variable variable,
			     struct place *place)
{
	return registers_hidden_in(access, (struct operand){}, variable, place);
}
