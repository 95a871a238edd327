/* goroutine_id() */
#include "debuginfo/variable/goroutine.h"

#include "debuginfo/elf/go_table.h"
#include "debuginfo/elf/objects.h"
#include "provider/place/registers.h"

/* Go's code keeps the running goroutine's `g` in a register. It begins with its stack's bounds. */
enum {
	G_REGISTER_X86_64 = 14,
	G_REGISTER_AARCH64 = 28,
};

static bool is_go(struct object *object)
{
	size_t count = 0;

	if (object && object_kind(object) == OBJECT_PROGRAM)
		go_functions(object, &count);
	return count > 0;
}

static struct object *open_target(struct resolver *resolver)
{
	const char *path = resolver->command ?:
				   arena_printf(resolver->arena, "/proc/%d/exe", resolver->target);

	return resolver->command || resolver->target ?
		       objects_program(resolver_objects(resolver), path, IGNORE_ERROR) :
		       NULL;
}

static struct operand read_register(struct access *access, struct operand saved, unsigned number)
{
	struct place place;

	registers_hidden_in(access, saved, (struct hidden_variable){ HIDDEN_REGISTER, number },
			    &place);
	return place.operand;
}

bool place_goroutine_id(struct access *access, struct operand is_in_target, struct operand *id)
{
	const struct machine *machine = machine_host();
	struct ir_builder *builder = access->builder;
	struct object *own = access->site->object;
	struct object *program = is_go(own) ? own : open_target(access->resolver);
	struct ir_block *done = ir_block(builder);
	struct operand saved = {};
	u64 offset;

	if (!is_go(program))
		return fail(access->error, "goroutine_id() needs a Go program: probe its code, or "
					   "name it with -c or -x");
	if (!goroutine_find_id(program, &offset, access->error))
		return false;
	*id = ir_register(builder);
	ir_move(builder, *id, ir_constant(0));
	if (program != own)
		ir_jump_if(builder, IR_EQUAL, is_in_target, ir_constant(0), done);
	if (!own || object_kind(own) != OBJECT_PROGRAM)
		saved = ir_routine(builder, RT_user_registers);

	/* In C code the register may hold anything, but the stack is then not within its bounds. */
	struct operand sp = read_register(access, saved, machine->sp);
	struct operand g = read_register(
		access, saved, machine->elf == EM_X86_64 ? G_REGISTER_X86_64 : G_REGISTER_AARCH64);

	ir_jump_if(builder, IR_BELOW, sp, ir_try_read(builder, SPACE_USER, g, sizeof(u64), done),
		   done);
	ir_jump_if(builder, IR_BELOW,
		   ir_try_read(builder, SPACE_USER, ir_offset(builder, g, sizeof(u64)), sizeof(u64),
			       done),
		   sp, done);
	ir_move(builder, *id,
		ir_try_read(builder, SPACE_USER, ir_offset(builder, g, (s64)offset), sizeof(u64),
			    NULL));
	ir_place(builder, done);
	return true;
}
