#include "provider/place/registers.h"

#include "debuginfo/type/type.h"

struct operand registers_read(struct access *access, const struct register_set *set,
			      unsigned number)
{
	struct ir_builder *builder = access->builder;
	unsigned offset = machine_host()->registers[number].offset;

	if (set->saved.kind == IR_NOTHING)
		return ir_context(builder, offset);
	return ir_read(builder, SPACE_KERNEL, ir_offset(builder, set->saved, offset), sizeof(u64));
}

/* The register that @name, without its underscores, stands for. */
static bool find_register(const struct register_set *set, const char *name, unsigned *number)
{
	const struct machine *machine = machine_host();
	struct register_part part;

	if (starts_with(name, "arg") && name[3] && !name[4]) {
		unsigned index = name[3] - '1';

		if (index >= (set->is_system_call ? ARRAY_SIZE(machine->system_call_arguments) :
						    machine->argument_count))
			return false;
		*number = set->is_system_call ? machine->system_call_arguments[index] :
						machine->arguments[index];
	} else if (streq(name, "pc")) {
		*number = machine->pc;
	} else if (streq(name, "sp")) {
		*number = machine->sp;
	} else if (streq(name, "result")) {
		*number = machine->result;
	} else if (machine_find_register(machine, name, &part) && part.width == 64) {
		*number = part.number;
	} else {
		return false;
	}
	return true;
}

bool registers_variable(struct access *access, const struct register_set *set, const char *name,
			struct place *place)
{
	const struct machine *machine = machine_host();
	struct operand value;
	unsigned number;

	if (!starts_with(name, "__"))
		return false;
	if (streq(name, "__user_mode")) {
		value = ir_binary(access->builder, IR_AND,
				  registers_read(access, set, machine->status),
				  ir_constant((s64)machine->user_mask));
		value = ir_binary(access->builder, IR_EQUAL, value,
				  ir_constant((s64)machine->user_value));
	} else if (find_register(set, name + 2, &number)) {
		value = registers_read(access, set, number);
	} else {
		return false;
	}
	*place = (struct place){ .kind = PLACE_VALUE, .type = &type_long, .operand = value };
	return true;
}
