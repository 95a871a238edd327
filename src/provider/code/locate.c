#include "provider/code/locate.h"

#include "abi/context.h"
#include "provider/code/code.h"
#include "provider/place/kernel_types.h"
#include "provider/place/registers.h"

static enum address_space space_of(struct object *object)
{
	return object && object_kind(object) == OBJECT_PROGRAM ? SPACE_USER : SPACE_KERNEL;
}

/* Whether the register is unchanged from the function's first instruction to @entry. */
static bool is_unchanged(const struct code_site *entry, unsigned number)
{
	struct instruction instruction;
	size_t available;

	for (u64 at = entry->moment == MOMENT_INSIDE ? entry->body->function->entry :
						       entry->address;
	     at < entry->address; at += instruction.length) {
		const u8 *code = object_bytes(entry->object, at, &available);

		if (!flow_instruction(entry->object, at, &instruction) ||
		    instruction_is_call(instruction.kind) ||
		    decode_register_use((int)object_machine(entry->object), code, available,
					number) &
			    REGISTER_WRITTEN)
			return false;
	}
	return true;
}

/* Whether the site's entry can save every entry-time register that @term needs. */
static bool has_entry_registers(const struct site *site, const struct term *term)
{
	if (!term)
		return true;
	if (term->kind != TERM_ENTRY_REGISTER)
		return has_entry_registers(site, term->a) && has_entry_registers(site, term->b) &&
		       has_entry_registers(site, term->c);
	if (!code_probe_of(site) || !site->entry)
		return false;
	if (site->pairing == PAIRING_INSIDE)
		return location_frame_address(code_probe_of(site)->code);
	return is_unchanged(code_probe_of(site->entry)->code, term->number);
}

/* Only the chosen branch runs, since the other may read unmapped memory. */
static bool locate_choice(struct access *access, struct object *object, const struct term *term,
			  struct operand *value)
{
	struct ir_builder *builder = access->builder;
	struct ir_block *otherwise = ir_block(builder), *done = ir_block(builder);
	struct operand condition = ir_constant(0), chosen = ir_constant(0);
	bool found = locate_term(access, object, term->a, &condition);

	*value = ir_register(builder);
	ir_jump_if(builder, IR_EQUAL, condition, ir_constant(0), otherwise);
	found = found && locate_term(access, object, term->b, &chosen);
	ir_move(builder, *value, chosen);
	ir_jump(builder, done);
	ir_place(builder, otherwise);
	found = found && locate_term(access, object, term->c, &chosen);
	ir_move(builder, *value, chosen);
	ir_place(builder, done);
	return found;
}

bool locate_term(struct access *access, struct object *object, const struct term *term,
		 struct operand *value)
{
	struct operand a, b;

	switch (term->kind) {
	case TERM_CONSTANT:
		*value = ir_constant((s64)term->number);
		return true;
	case TERM_REGISTER:
	case TERM_ENTRY_REGISTER:
		/* Another machine's code can be listed, but it never runs here. */
		if (object && object_machine(object) != machine_host()->elf)
			*value = ir_context(access->builder, 0);
		else if (term->kind == TERM_REGISTER)
			*value = registers_read(access, term->number);
		else
			return access->at_entry(
				access, (struct hidden_variable){ HIDDEN_REGISTER, term->number },
				value);
		return true;
	case TERM_VECTOR:
		*value = ir_context(access->builder, CONTEXT_VECTOR(term->number));
		return true;
	case TERM_ADDRESS:
		return space_of(object) == SPACE_USER ?
			       locate_process_address(access, object, term->number, value) :
			       locate_kernel_address(access, object, term->number, value);
	case TERM_THREAD_LOCAL:
		return locate_thread_local(access, object, term->number, value);
	case TERM_READ:
		if (!locate_term(access, object, term->a, &a))
			return false;
		*value = ir_read(access->builder, space_of(object), a, term->number);
		return true;
	case TERM_BINARY:
		if (!locate_term(access, object, term->a, &a) ||
		    !locate_term(access, object, term->b, &b))
			return false;
		*value = ir_binary(access->builder, term->opcode, a, b);
		return true;
	case TERM_CHOICE:
		return locate_choice(access, object, term, value);
	}
	return false;
}

static bool is_known(const struct access *access, const struct location_piece *piece)
{
	return piece->term && has_entry_registers(access->site, piece->term);
}

static const struct location *as_seen(const struct access *access, const struct location *location)
{
	return access->is_in_process && location->with_vectors ? location->with_vectors : location;
}

bool locate_is_possible(const struct access *access, const struct location *location)
{
	location = as_seen(access, location);
	vec_for_each(piece, &location->pieces)
		if (is_known(access, piece))
			return true;
	return false;
}

bool locate_place(struct access *access, struct object *object, const struct location *location,
		  const struct type *type, struct place *place)
{
	location = as_seen(access, location);

	struct arena *arena = access->resolver->arena;
	const struct location_piece *first = location->pieces.items;

	*place = (struct place){ .type = type, .space = space_of(object) };
	if (location->pieces.count == 1 && !first->bit_size && is_known(access, first)) {
		place->kind = first->is_in_memory ? PLACE_MEMORY : PLACE_VALUE;
		return locate_term(access, object, first->term, &place->operand);
	}

	struct place_pieces *pieces = arena_new(arena, struct place_pieces);

	vec_for_each(given, &location->pieces) {
		struct place_piece piece = { PIECE_MISSING, .bit_size = given->bit_size };

		if (is_known(access, given)) {
			piece.kind = given->is_in_memory ? PIECE_MEMORY : PIECE_VALUE;
			if (!locate_term(access, object, given->term, &piece.operand))
				return false;
		}
		vec_push_in(arena, pieces, piece);
	}
	place->kind = PLACE_PIECES;
	place->pieces = pieces;
	return true;
}

/* A local can hold such a variable's address too, but that is only a value. */
static bool is_per_cpu_variable(struct object *object, const struct location *location)
{
	const struct location_piece *first = location->pieces.items;

	return location->pieces.count == 1 && first->is_in_memory && first->term &&
	       first->term->kind == TERM_ADDRESS && locate_is_per_cpu(object, first->term->number);
}

bool locate_variable(struct access *access, const struct code_site *code,
		     const struct code_variable *variable, struct place *place)
{
	struct location location = variable_locate(code, variable);

	if (object_kind(variable->object) != OBJECT_PROGRAM)
		kernel_types_add_fallback(access->resolver, variable->object);
	if (locate_is_possible(access, &location)) {
		bool found =
			locate_place(access, variable->object, &location, variable->type, place);

		place->is_per_cpu = is_per_cpu_variable(variable->object, &location);
		return found;
	}
	if (access->is_brief)
		return fail(access->error, "'%s' is optimised out here", variable->name);
	variable_explain_absence(code, variable, access->error);
	return false;
}
