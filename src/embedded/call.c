/*
 * Calls. A function of the C's own becomes one of the script's. The prelude reaches the tapsets by
 * prototypes whose names begin with __stp_, in which a stp_text is a script's string.
 */
#include <ctype.h>

#include "embedded/c.h"

#define TAPSET_PREFIX "__stp_"

struct c_values VEC_OF(struct c_value);

/* A function, compiled for arguments that may or may not point at the C's own memory. */
struct c_instance {
	const char *name;
	const struct type *type;
	bool returns_own;
};

static struct c_values read_arguments(struct c_unit *unit)
{
	struct c_values arguments = {};

	c_expect(unit, "(");
	while (!c_accept(unit, ")")) {
		if (arguments.count)
			c_expect(unit, ",");
		vec_push_in(unit->arena, &arguments, c_assignment(unit));
	}
	return arguments;
}

/* Adds the script's conversion for the C one at @at, and its arguments. Returns where it ends. */
static const char *convert(struct c_unit *unit, const char *at, struct c_values *left,
			   const char **format, struct c_nodes *out)
{
	size_t flags = strspn(at + 1, "-+ #0123456789.*") + 1,
	       length = strspn(at + flags, "hlLqjzt");
	char letter = at[flags + length];
	bool is_signed = letter == 'd' || letter == 'i', is_ip = starts_with(at + flags, "pI4");
	u64 size = !length ? 4 : at[flags] != 'h' ? 8 : length == 1 ? 2 : 1;
	const struct type integer = { CTYPE_INTEGER, .size = letter == 'p' ? 8 : size,
				      .is_signed = is_signed };

	if (!letter || !strchr("diuxXocsp", letter) ||
	    (letter == 'p' && !is_ip && isalnum((u8)at[flags + length + 1])))
		c_fail_at(unit, unit->token[-1].span, "the conversion '%.*s' is not known here",
			  (int)(flags + length + 1 + (letter == 'p')), at);
	for (size_t i = 0; i <= flags; i++) {
		if (i < flags && at[i] != '*')
			continue;
		if (!left->count--)
			c_fail_at(unit, unit->token[-1].span, "this format needs more arguments");

		struct c_value value = *left->items++;

		vec_push_in(unit->arena, out,
			    i < flags	  ? c_convert(unit, value, &type_int).node :
			    is_ip	  ? c_call(unit, "__c_ip_text", c_scalar(unit, value)) :
			    letter == 's' ? c_text(unit, value) :
					    c_convert(unit, value, &integer).node);
	}
	/* The kernel pads a pointer, and gives it no prefix. */
	*format = arena_printf(unit->arena, "%s%.*s%s%c", *format, (int)flags, at,
			       letter == 'p' && !is_ip && flags == 1 ? "016" : "",
			       is_ip	     ? 's' :
			       letter == 'p' ? 'x' :
					       letter);
	return at + flags + length + (is_ip ? 3 : 1);
}

static const struct node *call_formatter(struct c_unit *unit, const char *name,
					 struct c_values arguments)
{
	const char *format = "", *at;
	struct c_nodes out = {};

	if (!arguments.count || arguments.items->node->kind != NODE_STRING)
		c_fail_at(unit, unit->token[-1].span, "a format must be a string literal here");
	at = arguments.items++->node->text;
	arguments.count--;
	vec_push_in(unit->arena, &out, NULL);
	while (*at) {
		size_t plain = starts_with(at, "%%") ? 2 : strcspn(at, "%");

		format = arena_printf(unit->arena, "%s%.*s", format, (int)plain, at);
		at = plain ? at + plain : convert(unit, at, &arguments, &format, &out);
	}
	out.items[0] = c_string(unit, format);
	return c_named(c_node_of(unit, NODE_CALL, out.items, out.count), name);
}

static void check_count(struct c_unit *unit, const char *name, const struct type *type,
			size_t count)
{
	if (count != type->members.count)
		c_fail_at(unit, unit->token[-1].span, "%s() takes %zu arguments, not %zu", name,
			  type->members.count, count);
}

static bool is_named(const struct type *type, const char *name)
{
	return type->kind == CTYPE_TYPEDEF && streq(type->name, name);
}

static struct c_value call_tapset(struct c_unit *unit, const struct c_symbol *function,
				  struct c_values arguments)
{
	const struct type *result = function->type->target;
	struct c_nodes nodes = {};
	bool is_own = false;

	check_count(unit, function->name, function->type, arguments.count);
	for (size_t i = 0; i < arguments.count; i++) {
		const struct type *type = function->type->members.items[i].type;
		struct c_value value = arguments.items[i];

		if (!is_named(type, "stp_text"))
			value = c_convert(unit, value, type);
		is_own |= !is_named(type, "stp_text") && value.is_own;
		vec_push_in(unit->arena, &nodes,
			    is_named(type, "stp_text")	? c_text(unit, value) :
			    is_named(type, "stp_place") ? c_writable(unit, value) :
							  value.node);
	}
	return (struct c_value){ is_named(result, "stp_text") ? VALUE_TEXT : VALUE_NUMBER, result,
				 c_named(c_node_of(unit, NODE_CALL, nodes.items, nodes.count),
					 function->name + strlen(TAPSET_PREFIX)),
				 .is_own = is_own && type_strip(result)->kind == CTYPE_POINTER };
}

/* The prelude's tokens have no place in the script, so they borrow that of the call. */
static const struct c_token *placed_tokens(struct c_unit *unit, const struct c_symbol *symbol)
{
	const struct c_token *end = symbol->tokens;
	struct c_tokens copy = {};

	if (symbol->tokens->span.source)
		return symbol->tokens;
	while (!c_token_is(end, "{"))
		end++;
	end = c_skip(end);
	for (const struct c_token *token = symbol->tokens; token <= end; token++) {
		struct c_token placed = *token;

		placed.span = unit->token[-1].span;
		placed.kind = token == end ? C_END : placed.kind;
		vec_push_in(unit->arena, &copy, placed);
	}
	return copy.items;
}

static void take_parameters(struct c_unit *unit, const struct type *type,
			    const struct c_values *arguments, struct function *function)
{
	for (size_t i = 0; i < type->members.count; i++) {
		const struct member *parameter = &type->members.items[i];
		struct c_value given = c_number_value(parameter->type, c_local(unit, "given"));

		given.is_own = arguments->items[i].is_own || arguments->items[i].kind == VALUE_TEXT;
		vec_push_in(unit->arena, &function->parameters,
			    (struct parameter){ function->span, given.node->text, TYPE_LONG });
		vec_push_in(unit->arena, &unit->function->prologue,
			    c_node(unit, NODE_EVALUATE,
				   c_assign(unit,
					    c_new_variable(unit, parameter->name ?: "",
							   parameter->type),
					    given)
					   .node));
	}
}

static struct c_instance *compile(struct c_unit *unit, struct c_symbol *symbol,
				  const struct c_values *arguments)
{
	struct c_instance *instance = arena_new(unit->arena, struct c_instance);
	struct function *function = arena_new(unit->arena, struct function);
	struct c_function *own = arena_new(unit->arena, struct c_function),
			  *caller = unit->function;
	const struct c_token *call = unit->token, *body;
	struct c_symbol *scope = unit->symbols;
	const char *name;

	if (symbol->is_compiling)
		c_fail_at(unit, call[-1].span,
			  "%s() calls itself, which C cannot here; a script's function can",
			  symbol->name);
	symbol->is_compiling = true;
	unit->token = placed_tokens(unit, symbol);
	unit->symbols = unit->file_symbols;
	instance->name = c_local(unit, symbol->name)->text;
	instance->type = c_declarator(unit, c_specifiers(unit).type, &name);
	if (instance->type->kind != CTYPE_FUNCTION)
		c_expect(unit, ";");
	body = unit->token;
	c_expect(unit, "{");
	unit->token = call;
	check_count(unit, symbol->name, instance->type, arguments->count);
	unit->token = body + 1;
	own->result = instance->type->target;
	*function = (struct function){ body->span, instance->name, .type = TYPE_LONG };
	c_begin_function(unit, own, body);
	take_parameters(unit, instance->type, arguments, function);
	function->body = c_function_body(unit);
	c_expect(unit, "}");
	vec_push_in(unit->arena, &unit->script->functions, function);

	instance->returns_own = own->returns_own;
	symbol->is_compiling = false;
	unit->function = caller;
	unit->symbols = scope;
	unit->token = call;
	return instance;
}

static struct c_value call_own(struct c_unit *unit, struct c_symbol *symbol,
			       struct c_values arguments)
{
	u64 key = (uintptr_t)symbol;
	struct c_instance *instance;
	struct c_nodes nodes = {};

	vec_for_each(argument, &arguments)
		key = hash_number(key, argument->is_own || argument->kind == VALUE_TEXT);
	instance = map_get_number(&unit->instances, key) ?: compile(unit, symbol, &arguments);
	*map_put_number(&unit->instances, key) = instance;
	for (size_t i = 0; i < arguments.count; i++)
		vec_push_in(
			unit->arena, &nodes,
			c_convert(unit, arguments.items[i], instance->type->members.items[i].type)
				.node);
	return (struct c_value){ VALUE_NUMBER, instance->type->target,
				 c_named(c_node_of(unit, NODE_CALL, nodes.items, nodes.count),
					 instance->name),
				 .is_own = instance->returns_own };
}

/* All that is asked for is set aside when the script is compiled. */
static struct c_value allocate(struct c_unit *unit)
{
	struct c_value memory;

	c_expect(unit, "(");
	memory = c_read(unit, c_allocate(unit, c_array_of(unit, &type_char, c_constant(unit))));
	c_expect(unit, ")");
	return memory;
}

struct c_value c_call_function(struct c_unit *unit, const char *name)
{
	struct c_symbol *symbol = c_look_up(unit, name);

	if (streq(name, "__allocate"))
		return allocate(unit);
	if (streq(name, "__format"))
		return (struct c_value){ VALUE_TEXT, type_pointer_to(unit->arena, &type_char),
					 .node = call_formatter(unit, "sprintf",
								read_arguments(unit)) };
	if (symbol && symbol->kind == C_FUNCTION && unit->script)
		return call_own(unit, symbol, read_arguments(unit));
	if (symbol && symbol->kind == C_PROTOTYPE && starts_with(name, TAPSET_PREFIX))
		return call_tapset(unit, symbol, read_arguments(unit));
	c_fail_at(unit, unit->token[-1].span,
		  "%s() is not among the functions that embedded C can call%s%s\n"
		  "A handler cannot run the kernel's code. If it only reads, write it as a static "
		  "function.",
		  name, unit->broken ? "; earlier, " : "", unit->broken ?: "");
}
