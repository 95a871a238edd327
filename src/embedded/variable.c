/* Variables and their first values. One that has an address lies in the C's own memory. */
#include "embedded/c.h"

static bool is_scalar(const struct type *type)
{
	enum type_kind kind = type_strip(type)->kind;

	return kind == CTYPE_INTEGER || kind == CTYPE_ENUM || kind == CTYPE_POINTER;
}

static bool is_buffer(const struct type *type)
{
	type = type_strip(type);
	return type->kind == CTYPE_ARRAY && type_size(type->target) == 1;
}

static void emit(struct c_unit *unit, struct c_nodes *out, const struct node *expression)
{
	vec_push_in(unit->arena, out, c_node(unit, NODE_EVALUATE, expression));
}

struct c_value c_new_variable(struct c_unit *unit, const char *name, const struct type *type)
{
	bool is_plain = is_scalar(type) && !map_get(&unit->function->addressed, name);
	const struct node *node = is_plain ? c_local(unit, name) : c_allocate(unit, type).node;
	struct c_symbol *symbol = c_declare(unit, name, is_plain ? C_VARIABLE : C_OBJECT, type);

	symbol->node = node;
	symbol->is_own = !is_plain;
	return c_symbol_value(unit, symbol);
}

/* Declares it, and those beside it, at the start of the function. */
static struct c_symbol *declare_deferred(struct c_unit *unit, struct c_symbol *symbol)
{
	const struct c_token *use = unit->token;
	struct c_symbol *outer = unit->symbols, *own;

	if (!unit->function || symbol->is_compiling)
		c_fail_at(unit, use[-1].span, "'%s' can be used only in a function", symbol->name);
	symbol->is_compiling = true;
	unit->token = symbol->tokens;
	unit->symbols = unit->file_symbols;
	c_local_declaration(unit, &unit->function->prologue);
	own = c_look_up(unit, symbol->name);
	symbol->is_compiling = false;
	unit->token = use;
	unit->symbols = outer;
	return own;
}

struct c_value c_symbol_value(struct c_unit *unit, struct c_symbol *symbol)
{
	if (symbol->kind == C_DEFERRED) {
		u64 key = hash_number((uintptr_t)symbol, (uintptr_t)unit->function);
		struct c_symbol *own =
			map_get_number(&unit->instances, key) ?: declare_deferred(unit, symbol);

		*map_put_number(&unit->instances, key) = symbol = own;
	}
	if (!symbol->node)
		c_fail_at(unit, unit->token[-1].span, "'%s' is not a value", symbol->name);
	return (struct c_value){ symbol->kind == C_VARIABLE ? VALUE_VARIABLE :
				 symbol->kind == C_OBJECT   ? VALUE_MEMORY :
							      VALUE_NUMBER,
				 symbol->type, symbol->node, symbol->is_own, .symbol = symbol };
}

static void initialize(struct c_unit *unit, struct c_value target, struct c_nodes *out);

static void initialize_parts(struct c_unit *unit, struct c_value whole, struct c_nodes *out)
{
	const struct type *type = type_strip(whole.type);
	const struct members *members = type->kind == CTYPE_ARRAY ? NULL : type_members(type);

	for (u64 index = 0; !c_accept(unit, "}"); index++) {
		if (!members && c_accept(unit, "[")) {
			index = c_constant(unit);
			c_expect(unit, "]");
			c_expect(unit, "=");
		} else if (members && c_accept(unit, ".")) {
			const char *name = c_expect_name(unit);

			for (index = 0; index < members->count &&
					!streq(members->items[index].name ?: "", name);)
				index++;
			c_expect(unit, "=");
		}
		if (index >= (members ? members->count : type->count))
			c_fail(unit, "'%s' has no such part", c_describe(unit, type));
		/* All is zero already, whatever the first part is. */
		if (unit->token->kind == C_NUMBER && !unit->token->number &&
		    c_token_is(unit->token + 1, "}"))
			unit->token++;
		else
			initialize(
				unit,
				c_member(unit, whole,
					 members ? &members->items[index] :
						   &(struct member){
							   .type = type->target,
							   .bit_offset = 8 * index *
									 type_size(type->target) }),
				out);
		if (!c_sees(unit, "}"))
			c_expect(unit, ",");
	}
}

static void initialize(struct c_unit *unit, struct c_value target, struct c_nodes *out)
{
	c_enter(unit);
	if (is_buffer(target.type) && unit->token->kind == C_STRING) {
		emit(unit, out,
		     c_call(unit, "__c_put", target.node,
			    c_number(unit, (s64)type_size(target.type)),
			    c_text(unit, c_assignment(unit))));
	} else if (!is_scalar(target.type) && c_accept(unit, "{")) {
		initialize_parts(unit, target, out);
	} else {
		emit(unit, out, c_assign(unit, target, c_assignment(unit)).node);
	}
	c_leave(unit);
}

/* The length of an array that its first value, which is next, decides. */
static u64 count_elements(struct c_unit *unit)
{
	const struct c_token *start = unit->token;
	u64 count = 0, index = 0;

	if (start->kind == C_STRING)
		count = type_size(c_assignment(unit).type);
	for (bool is_list = c_token_is(start, "{") && c_accept(unit, "{");
	     is_list && unit->token->kind && !c_sees(unit, "}"); c_accept(unit, ",")) {
		if (c_accept(unit, "["))
			index = c_constant(unit);
		count = MAX(count, index + 1);
		index++;
		while (unit->token->kind && !c_sees(unit, ",") && !c_sees(unit, "}"))
			unit->token = c_skip(unit->token);
	}
	unit->token = start;
	return count;
}

static void define_variable(struct c_unit *unit, const char *name, const struct type *type,
			    struct c_nodes *out)
{
	bool has_value = c_accept(unit, "=");
	struct c_value variable;

	if (has_value && type->kind == CTYPE_ARRAY && !type->count)
		type = c_array_of(unit, type->target, count_elements(unit));
	variable = c_new_variable(unit, name, type);
	if (variable.kind == VALUE_MEMORY)
		emit(unit, out,
		     c_call(unit, "__c_fill", variable.node, c_number(unit, 0),
			    c_number(unit, is_buffer(type) && !has_value ? type->count > 0 :
									   (s64)type_size(type))));
	if (has_value)
		initialize(unit, variable, out);
	else if (variable.kind == VALUE_VARIABLE)
		emit(unit, out, c_set(unit, variable.node, c_number(unit, 0)));
}

void c_local_declaration(struct c_unit *unit, struct c_nodes *out)
{
	bool is_at_file_scope = out == &unit->function->prologue;
	struct c_specifiers specifiers = c_specifiers(unit);

	while (!c_accept(unit, ";")) {
		const char *name;
		const struct type *type = c_declarator(unit, specifiers.type, &name);
		bool is_table = type->kind == CTYPE_ARRAY && (is_buffer(type) || c_sees(unit, "="));

		if (!name)
			c_expect_name(unit);
		if (specifiers.is_typedef)
			c_declare(unit, name, C_TYPE, type);
		else if (specifiers.is_extern && type->kind != CTYPE_FUNCTION)
			c_declare(unit, name, C_OBJECT, type)->node =
				c_node(unit, NODE_ADDRESS,
				       c_named(c_node(unit, NODE_AT, c_string(unit, name),
						      c_string(unit, "kernel")),
					       "var"));
		else if ((specifiers.is_static || is_at_file_scope) && !specifiers.is_const &&
			 !is_table)
			c_fail_at(unit, unit->token[-1].span,
				  "C cannot keep '%s' from one call to the next; make it a global "
				  "of the script",
				  name);
		else if (type->kind != CTYPE_FUNCTION)
			define_variable(unit, name, type, out);
		if (!c_sees(unit, ";"))
			c_expect(unit, ",");
	}
}
