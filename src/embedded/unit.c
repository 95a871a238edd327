/* The C of one script: what it has at file scope, and each function and expression that uses it. */
#include "embedded/c.h"

extern const char c_prelude[];

/* Runs @work, and returns false if that fails. */
static bool attempt(struct c_unit *unit, void (*work)(struct c_unit *unit, void *data), void *data)
{
	jmp_buf failure, *outer = unit->failure;
	bool has_failed = false;

	unit->failure = &failure;
	unit->depth = 0;
	if (setjmp(failure))
		has_failed = true;
	else
		work(unit, data);
	unit->failure = outer;
	return !has_failed;
}

static void read_file_declaration(struct c_unit *unit, UNUSED void *data)
{
	const struct c_token *start = unit->token;
	struct c_specifiers specifiers = c_specifiers(unit);

	while (!c_accept(unit, ";")) {
		const char *name;
		const struct type *type = c_declarator(unit, specifiers.type, &name);
		struct type *alias = arena_new(unit->arena, struct type);

		if (!name)
			c_expect_name(unit);
		*alias = (struct type){ CTYPE_TYPEDEF, name, .target = type };
		if (specifiers.is_typedef)
			c_declare(unit, name, C_TYPE, alias);
		else if (type->kind != CTYPE_FUNCTION)
			c_declare(unit, name, C_DEFERRED, type)->tokens = start;
		else if (!c_look_up(unit, name))
			c_declare(unit, name, C_PROTOTYPE, type);
		while (unit->token->kind && !c_sees(unit, ",") && !c_sees(unit, ";"))
			unit->token = c_skip(unit->token);
		if (!c_sees(unit, ";"))
			c_expect(unit, ",");
	}
}

/* A function is only skimmed, so that one which is never called may hold anything. */
static void read_file_scope(struct c_unit *unit, const struct c_token *token)
{
	while (token->kind) {
		const struct c_token *start = token, *name = NULL, *before = NULL;

		for (; token->kind && !c_token_is(token, ";") && !(c_token_is(token, "{") && name);
		     token = c_skip(token)) {
			name = c_token_is(token, "(") && before &&
					       !c_token_is(before, "__attribute__") ?
				       before :
				       NULL;
			before = token;
		}
		unit->token = start;
		if (name && c_token_is(token, "{"))
			c_declare(unit, name->text, C_FUNCTION, NULL)->tokens = start;
		else if (token > start && !attempt(unit, read_file_declaration, NULL))
			unit->broken = unit->broken ?: unit->error;
		token = c_skip(token);
	}
	unit->file_symbols = unit->symbols;
}

static void read_prelude(struct c_unit *unit, UNUSED void *data)
{
	const struct parse_environment *environment = unit->host->environment;
	const char *version = environment_fact(environment, "kernel_v") ?: "0",
		   *machine = environment_fact(environment, "arch") ?: "";
	unsigned long code = 0;
	const char *text;

	for (int part = 0; part < 3; part++) {
		char *end;

		code = code << 8 | MIN(strtoul(version, NULL, 10), 255);
		strtoul(version, &end, 10);
		version = end + (*end == '.');
	}
	text = arena_printf(
		unit->arena,
		"#define LINUX_VERSION_CODE %lu\n#define MAXSTRINGLEN %u\n#define %s 1\n%s", code,
		unit->host->string_size, streq(machine, "arm64") ? "__aarch64__" : "__x86_64__",
		c_prelude);
	read_file_scope(unit, c_preprocess(unit, c_tokenize(unit, text, strlen(text),
							    (struct span){}, false)));
}

static void begin_unit(struct c_unit *unit, const struct embedded_host *host, struct script *script)
{
	struct arena *arena = host->environment->arena;

	*unit = (struct c_unit){ host, arena, script, .macros.arena = arena,
				 .instances.arena = arena };
	if (!attempt(unit, read_prelude, NULL) || unit->broken)
		BUG("the prelude of embedded C: %s", unit->broken ?: unit->error);
}

static const struct c_token *tokens_of(struct c_unit *unit, const struct node *node)
{
	const struct source *source = node->span.source;
	bool is_in_place = node->text >= source->text && node->text < source->text + source->size;

	return c_preprocess(unit,
			    c_tokenize(unit, node->text, node->number, node->span, is_in_place));
}

static void expect_end(struct c_unit *unit)
{
	if (unit->token->kind)
		c_fail(unit, "%s",
		       unit->token->kind == C_JUNK ? unit->token->text :
						     "the C should have ended before this");
}

/* For a function that does not give its types. */
static enum value_type guess_type(const struct c_token *token, const char *name, const char *member)
{
	enum value_type type = TYPE_UNKNOWN;

	for (const struct c_token *first = token, *before; token->kind; token++) {
		if (!c_token_is(token, name) &&
		    !(token - first > 1 && c_token_is(token - 2, "THIS") &&
		      streq(token->text + (starts_with(token->text, "l_") ? 2 : 0), member)))
			continue;
		for (before = token - (c_token_is(token, name) ? 0 : 2);
		     before > first && c_token_is(before - 1, "(");)
			before--;
		if (before > first &&
		    (streq(before[-1].text, "__stp___c_put") ||
		     streq(before[-1].text, "__stp_strlen") || starts_with(before[-1].text, "str")))
			return TYPE_STRING;
		type = TYPE_LONG;
	}
	return type;
}

/* Declares one of the function's arguments, or its result, with a first value. */
static struct c_value share(struct c_unit *unit, const char *name, enum value_type type,
			    const struct node *value)
{
	const struct node *size = c_number(unit, unit->host->string_size);
	struct c_value variable = c_new_variable(
		unit, name,
		type == TYPE_STRING ? c_array_of(unit, &type_char, size->number) : &type_long);

	vec_push_in(
		unit->arena, &unit->function->prologue,
		c_node(unit, NODE_EVALUATE,
		       type == TYPE_STRING ?
			       c_call(unit, "__c_put", variable.node, size, value) :
			       c_assign(unit, variable, c_number_value(&type_long, value)).node));
	return variable;
}

static void define_return(struct c_unit *unit, enum value_type type)
{
	const char *text =
		type == TYPE_STRING ?
			"#define __set_result(value) strlcpy(STAP_RETVALUE, value, MAXSTRINGLEN)" :
			"#define __set_result(value) STAP_RETVALUE = (long)(value)";

	c_preprocess(unit, c_tokenize(unit, text, strlen(text), (struct span){}, false));
}

static const struct node *translate_function(struct c_unit *unit, const struct embedded_use *use)
{
	struct c_function *own = arena_new(unit->arena, struct c_function);
	struct function *function = use->function;
	enum value_type type = function->type;
	struct c_value result;

	define_return(unit, type);
	unit->token = tokens_of(unit, use->node);
	own->is_of_script = true;
	c_begin_function(unit, own, unit->token);
	vec_for_each(parameter, &function->parameters) {
		const char *name = arena_printf(unit->arena, "STAP_ARG_%s", parameter->name);
		enum value_type guess = guess_type(unit->token, name, parameter->name);

		if (guess)
			share(unit, name, parameter->type = parameter->type ?: guess,
			      c_named(c_node_of(unit, NODE_NAME, NULL, 0), parameter->name));
	}
	if ((type = type ?: guess_type(unit->token, "STAP_RETVALUE", "__retvalue"))) {
		result = share(unit, "STAP_RETVALUE", type,
			       type == TYPE_STRING ? c_string(unit, "") : c_number(unit, 0));
		own->own_result =
			type == TYPE_STRING ? c_text(unit, result) : c_scalar(unit, result);
	}
	return c_function_body(unit);
}

static const struct node *translate_expression(struct c_unit *unit, const struct node *node)
{
	struct c_value value;

	unit->token = tokens_of(unit, node);
	value = c_expression(unit);
	if (value.kind == VALUE_TEXT ||
	    memmem(node->text, node->number, "/* string */", strlen("/* string */")))
		return c_text(unit, value);
	return c_scalar(unit, value);
}

/* The parser has left room for three children. */
static void replace(struct c_unit *unit, struct node *node, const struct node *with)
{
	if (with->count > 3)
		with = with->kind == NODE_CALL && streq(with->text, "sprintf") ?
			       c_call(unit, "sprint", with) :
			       c_call(unit, "__c_then", c_number(unit, 0), with);
	memcpy(node, with, sizeof(*node) + with->count * sizeof(*node->children));
}

static void translate(struct c_unit *unit, void *data)
{
	const struct embedded_use *use = data;

	if (use->is_at_file_scope) {
		read_file_scope(unit, tokens_of(unit, use->node));
		return;
	}
	replace(unit, use->node,
		use->function ? translate_function(unit, use) :
				translate_expression(unit, use->node));
	expect_end(unit);
}

static void refuse(struct c_unit *unit, void *data)
{
	const struct embedded_use *use = data;
	const struct c_token place = { .span = unit->error_span.source ? unit->error_span :
									 use->node->span };
	const struct node *refusal, *result = NULL;

	unit->token = &place;
	unit->work = 0;
	refusal = c_named(c_node(unit, NODE_AT, c_string(unit, unit->error)), "refused");
	if (use->function && use->function->type == TYPE_STRING)
		result = c_string(unit, "");
	if (use->function)
		refusal = c_node(unit, NODE_BLOCK, c_node(unit, NODE_EVALUATE, refusal),
				 c_node(unit, NODE_RETURN, result ?: c_number(unit, 0)));
	replace(unit, use->node, refusal);
	unit->token = NULL;
}

u32 embedded_translate(const struct embedded_host *host, struct script *script)
{
	struct c_unit unit;
	u32 memory = 0;

	begin_unit(&unit, host, script);
	for (int round = 0; round < 2; round++) {
		vec_for_each(use, &script->embedded) {
			/* As in SystemTap, all that is at file scope comes first. */
			if (use->is_at_file_scope == round)
				continue;
			for (struct c_symbol *symbol = unit.symbols = unit.file_symbols; symbol;
			     symbol = symbol->outer)
				symbol->is_compiling = false;
			unit.instances = (struct map){ .arena = unit.arena };
			unit.function = NULL;
			unit.memory = 0;
			if (attempt(&unit, translate, use))
				memory = MAX(memory, unit.memory);
			else if (use->is_at_file_scope)
				semantic_error(unit.error_span, "%s", unit.error);
			else
				attempt(&unit, refuse, use);
		}
	}
	script->embedded.count = 0;
	return memory;
}

struct constant_request {
	const char *text;
	s64 value;
};

static void evaluate(struct c_unit *unit, void *data)
{
	struct constant_request *request = data;

	unit->token = c_preprocess(unit, c_tokenize(unit, request->text, strlen(request->text),
						    (struct span){}, false));
	request->value = c_constant(unit);
	expect_end(unit);
}

bool embedded_constant(const struct embedded_host *host, const char *text, s64 *value,
		       struct error *error)
{
	struct constant_request request = { text, 0 };
	struct c_unit unit;

	begin_unit(&unit, host, NULL);
	if (!attempt(&unit, evaluate, &request))
		return fail(error, "%.*s", (int)strcspn(unit.error, "\n"), unit.error);
	*value = request.value;
	return true;
}
