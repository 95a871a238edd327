#include "event/value.h"

#include "arch/registers.h"

/* Where some bits are: in the value of a term, or in memory from the address that it gives. */
struct bits {
	const struct term *term;
	bool is_in_memory;
	u32 offset; /* below 8, in memory */
};

static bool out_of_reach(struct event_value *value, const char *reason)
{
	value->is_unreachable = true;
	return fail(value->error, "'%s' %s", value->text, reason);
}

static bool needs_computing(struct event_value *value)
{
	return out_of_reach(value, "would have to be computed, which only a script can do");
}

static const char *describe(const struct event_value *value, const struct type *type)
{
	AUTO_TEXT struct text text = {};

	type_describe(type, &text);
	return arena_strdup(value->target->arena, text_string(&text));
}

/* Finds the one piece that holds the first @count bits of the value. */
static bool find_bits(struct event_value *value, u64 count, struct bits *bits)
{
	s64 offset = value->bit_offset;

	vec_for_each(piece, &value->location.pieces) {
		if (piece->bit_size && offset >= piece->bit_size) {
			offset -= piece->bit_size;
			continue;
		}
		if (!piece->term)
			break;
		if ((piece->bit_size && (offset < 0 || offset + count > piece->bit_size)) ||
		    (!piece->is_in_memory && (offset < 0 || offset + count > 64)))
			return out_of_reach(value, "is in several pieces");
		*bits = (struct bits){ piece->term, piece->is_in_memory, offset };
		if (piece->is_in_memory) {
			bits->term = term_offset(value->target->arena, piece->term, offset >> 3);
			bits->offset = offset & 7;
		}
		return bits->term || needs_computing(value);
	}
	return out_of_reach(value, "is optimised out");
}

/* Replaces a pointer by what it points to. */
static bool follow(struct event_value *value, bool is_user)
{
	struct arena *arena = value->target->arena;
	const struct type *pointer = type_strip(value->type);
	struct bits bits;

	if (!find_bits(value, 64, &bits))
		return false;
	const struct term *address =
		bits.is_in_memory ? term_read(arena, bits.term, sizeof(u64)) : bits.term;

	if (!address)
		return needs_computing(value);
	value->location = (struct location){};
	vec_push_in(arena, &value->location.pieces, (struct location_piece){ address, true, 0 });
	value->type = pointer->target;
	value->bit_offset = 0;
	if (value->target->kind != OBJECT_PROGRAM)
		value->user_reads += is_user || pointer->is_user || value->user_reads;
	return true;
}

static bool is_pointer(const struct type *type)
{
	return type_strip(type)->kind == CTYPE_POINTER || type_strip(type)->kind == CTYPE_REFERENCE;
}

static bool step_to_member(struct event_value *value, const char *name, bool is_user)
{
	const struct type *outer = value->type;
	const struct type *type =
		type_complete(is_pointer(outer) ? type_strip(outer)->target : outer);
	struct near near = { .wanted = name };
	struct member member;

	if (type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION)
		return fail(value->error, "in %s, '%s' is sought in '%s', which has no members",
			    value->text, name, describe(value, outer));
	if (type->is_declaration)
		return fail(value->error, "the debug info does not define '%s', which %s needs",
			    describe(value, type), value->text);
	if (!type_find_member(type, name, &member)) {
		if (type_find_virtual_base(type, name, &member))
			return out_of_reach(value,
					    "is in a virtual base, which only a script can find");
		type_offer_members(type, &near);
		return fail(value->error, "'%s' has no member '%s'%s", describe(value, type), name,
			    near_advice(&near));
	}
	if (is_pointer(outer) && !follow(value, is_user))
		return false;
	value->type = member.type;
	value->bit_offset += (s64)member.bit_offset;
	value->bit_size = member.bit_size;
	return true;
}

static bool step_to_element(struct event_value *value, s64 index, bool is_user)
{
	const struct type *type = type_strip(value->type);
	u64 size = type->kind == CTYPE_ARRAY || is_pointer(type) ? type_size(type->target) : 0;

	if (!size || size > INT32_MAX / 8)
		return fail(value->error, "in %s, '%s' cannot be indexed", value->text,
			    describe(value, value->type));
	/* An array of one element may be an old flexible member. */
	if (type->kind == CTYPE_ARRAY && type->count > 1 && (u64)index >= type->count)
		return fail(value->error, "in %s, the array has only %" PRIu64 " elements",
			    value->text, type->count);
	if (is_pointer(type) && !follow(value, is_user))
		return false;
	value->type = type->target;
	value->bit_offset += index * (s64)size * 8;
	return true;
}

bool event_value_step(struct event_value *value, const struct event_step *step, bool is_user)
{
	return step->member ? step_to_member(value, step->member, is_user) :
			      step_to_element(value, step->index, is_user);
}

static const char *format_term(struct event_value *value, const struct term *term,
			       unsigned user_reads);

static const char *format_global(struct event_value *value, u64 address)
{
	struct error *error = value->error;
	const char *text =
		event_target_format_data(value->target, address, value->site->code->address, error);

	if (!text)
		error_set(error, 0, "'%s' cannot be read: %s", value->text, error->text);
	value->is_unreachable = !text;
	return text;
}

static const char *format_memory(struct event_value *value, const struct term *address,
				 unsigned user_reads)
{
	s64 offset = 0;

	if (address->kind == TERM_BINARY && address->opcode == IR_ADD &&
	    address->b->kind == TERM_CONSTANT) {
		offset = (s64)address->b->number;
		address = address->a;
	}
	if (address->kind == TERM_ADDRESS)
		return format_global(value, address->number + offset);
	if (offset < -INT32_MAX || offset > INT32_MAX) {
		needs_computing(value);
		return NULL;
	}
	const char *base = format_term(value, address, user_reads - (user_reads > 0));

	return base ? arena_printf(value->target->arena, "%c%s%lld(%s)", offset < 0 ? '-' : '+',
				   user_reads ? "u" : "", llabs(offset), base) :
		      NULL;
}

static const char *format_register(struct event_value *value, u64 number)
{
	struct object *object = value->target->object;
	const struct machine *machine =
		object ? machine_find(object_machine(object)) : machine_host();

	/* At a kprobe, the saved program counter depends on how the kernel got control. */
	if (!machine || number >= machine->general_count || number == machine->pc) {
		needs_computing(value);
		return NULL;
	}
	if (value->site->moment == MOMENT_RETURNED && number == machine->result)
		return "$retval";
	return arena_printf(value->target->arena, "%%%s", machine->registers[number].event_name);
}

static const char *format_term(struct event_value *value, const struct term *term,
			       unsigned user_reads)
{
	if (term->kind == TERM_CONSTANT)
		return arena_printf(value->target->arena, "\\%" PRId64, (s64)term->number);
	if (term->kind == TERM_REGISTER)
		return format_register(value, term->number);
	if (term->kind == TERM_READ && term->number == sizeof(u64))
		return format_memory(value, term->a, user_reads);
	if (term_has(term, TERM_ENTRY_REGISTER))
		out_of_reach(value, "is optimised out");
	else if (term_has(term, TERM_THREAD_LOCAL))
		out_of_reach(value, "is thread-local, and only a script can find such a variable");
	else
		needs_computing(value);
	return NULL;
}

/* Fetches the value from memory as @type, once a pointer has been followed. */
static bool fetch_from_memory(struct event_value *value, u64 count, const char *type,
			      struct event_field *field)
{
	struct bits bits;

	if (!find_bits(value, count, &bits))
		return false;
	if (!bits.is_in_memory)
		return out_of_reach(value, "is in a register, not in memory");
	field->type = type;
	field->fetch = format_memory(value, bits.term, value->user_reads);
	return field->fetch != NULL;
}

static bool fetch_string(struct event_value *value, const char *type, bool is_user,
			 struct event_field *field)
{
	const struct type *whole = type_strip(value->type);
	bool has_elements = is_pointer(whole) || whole->kind == CTYPE_ARRAY;

	if (!has_elements ||
	    (type_size(whole->target) != 1 && type_strip(whole->target) != &type_void))
		return fail(value->error, "%s is '%s', not a string", value->text,
			    describe(value, value->type));
	return (!is_pointer(whole) || follow(value, is_user)) &&
	       fetch_from_memory(value, 8, type, field);
}

/* For a type such as x8[16], from an array or from what a pointer points to. */
static bool fetch_array(struct event_value *value, const char *type, bool is_user,
			struct event_field *field)
{
	return (!is_pointer(value->type) || follow(value, is_user)) &&
	       fetch_from_memory(value, 8 * type_size(value->type), type, field);
}

/* The type that shows a scalar as C would, or NULL. @style is 'u', 's', 'x' or 0. */
static const char *natural_type(struct arena *arena, const struct type *type, char style)
{
	u64 size = type_size(type);

	type = type_complete(type);
	if (!size || size > sizeof(u64) || (size & (size - 1)) || type->kind == CTYPE_FUNCTION)
		return NULL;
	if (!style && (type->kind == CTYPE_INTEGER || type->kind == CTYPE_ENUM))
		style = type->is_signed ? 's' : 'u';
	return arena_printf(arena, "%c%" PRIu64, style ?: 'x', 8 * size);
}

/* The kernel reads a bit-field from a unit of 8, 16, 32 or 64 bits. */
static bool fetch_bits(struct event_value *value, const struct bits *bits, u32 count,
		       struct event_field *field)
{
	struct arena *arena = value->target->arena;
	u64 unit = MAX(8, round_up_to_power_of_two(bits->offset + count));

	if (unit > 64)
		return out_of_reach(value, "spans more than 64 bits");
	field->type = arena_printf(arena, "b%u@%u/%" PRIu64, count, bits->offset, unit);
	if (type_complete(value->type)->is_signed)
		field->warning = arena_printf(
			arena, "%s is signed, but the kernel shows its %u bits without a sign",
			value->text, count);
	return true;
}

static bool fetch_scalar(struct event_value *value, const char *type, struct event_field *field)
{
	struct arena *arena = value->target->arena;
	u64 size = type_size(value->type), asked = type ? event_type_size(type) : 0;
	bool is_explicit = type && type[1];
	u64 count = value->bit_size ?: 8 * (asked && asked < size ? asked : MIN(size, sizeof(u64)));
	struct bits bits;

	field->type = is_explicit ? type : natural_type(arena, value->type, type ? type[0] : 0);
	if (!field->type)
		return fail(value->error, "%s is '%s', which is no one number; %s", value->text,
			    describe(value, value->type),
			    type_members(value->type)->count ? "name one of its members" :
							       "give it a type, such as :x64");
	if (!find_bits(value, count, &bits))
		return false;
	if (value->bit_size || bits.offset) {
		if (!fetch_bits(value, &bits, count, field))
			return false;
	} else if (size && asked > size) {
		field->warning = arena_printf(
			arena, "%s has %" PRIu64 " bits, so %s shows what is beside it too",
			value->text, 8 * size, type);
	}
	/* A narrow read that is all of the value needs no extending. */
	if (!bits.is_in_memory && bits.term->kind == TERM_READ && event_type_size(field->type) &&
	    event_type_size(field->type) <= bits.term->number)
		bits = (struct bits){ bits.term->a, true, 0 };
	field->fetch = (bits.is_in_memory ? format_memory : format_term)(value, bits.term,
									 value->user_reads);
	return field->fetch != NULL;
}

bool event_value_fetch(struct event_value *value, const char *type, bool is_user,
		       struct event_field *field)
{
	const struct type *plain = type_strip(value->type);

	if (plain->kind == CTYPE_ARRAY && (!type || !type[1])) {
		const char *element =
			natural_type(value->target->arena, plain->target, type ? type[0] : 0);

		if (!type && type_strip(plain->target)->is_character &&
		    streq(type_strip(plain->target)->name ?: "", "char"))
			type = "string";
		else if (element && plain->count && plain->count <= EVENT_ELEMENT_LIMIT)
			type = arena_printf(value->target->arena, "%s[%" PRIu64 "]", element,
					    plain->count);
	}
	if (type && strchr(type, '['))
		return fetch_array(value, type, is_user, field);
	if (type && ends_with(type, "string"))
		return fetch_string(value, type, is_user, field);
	return fetch_scalar(value, type, field);
}
