/* What a file holds at its top level: globals, functions, probes and aliases. */
#include "syntax/parser.h"

static s64 parse_number(struct parser *parser, const char *what)
{
	if (parser->token.kind == TOKEN_STRING)
		parser_expected(parser, what);
	return parse_literal(parser)->number;
}

const struct node *parse_embedded(struct parser *parser, struct embedded_use use)
{
	struct token token = parser_take(parser);

	use.node = node_new(parser->arena, NODE_EMBEDDED, token.span, 3);
	use.node->count = 0;
	use.node->text = token.text;
	use.node->number = token.number;
	vec_push_in(parser->arena, &parser->script->embedded, use);
	return use.node;
}

static struct global *parse_global(struct parser *parser, bool is_private)
{
	struct global *global = arena_new(parser->arena, struct global);
	struct token name = parser_expect_name(parser, "a global's name");

	*global = (struct global){ .span = name.span, .name = name.text, .is_private = is_private };
	global->wraps = parser_accept(parser, "%");
	if (parser_accept(parser, "[")) {
		struct span span = parser->token.span;

		global->size = parse_number(parser, "the array's size");
		if (global->size <= 0 || global->size > INT32_MAX)
			parser_fail(parser, span, "array size out of range: it is from 1 to %d",
				    INT32_MAX);
		parser_expect(parser, "]");
	}
	if (parser_sees(parser, "=") && (global->wraps || global->size))
		parser_fail(parser, parser->token.span,
			    "only a scalar global can have an initial value");
	if (parser_accept(parser, "="))
		global->initial = parse_literal(parser);
	return global;
}

/* What follows a colon. */
static enum value_type parse_type(struct parser *parser)
{
	if (parser_accept(parser, "string"))
		return TYPE_STRING;
	if (!parser_accept(parser, "long"))
		parser_expected(parser, "'long' or 'string'");
	return TYPE_LONG;
}

static void parse_parameters(struct parser *parser, struct function *function)
{
	parser_expect(parser, "(");
	if (parser_accept(parser, ")"))
		return;
	do {
		struct token name = parser_expect_name(parser, "a parameter's name");
		struct parameter parameter = { .span = name.span, .name = name.text };

		if (parser_accept(parser, ":"))
			parameter.type = parse_type(parser);
		vec_push_in(parser->arena, &function->parameters, parameter);
	} while (parser_accept(parser, ","));
	if (!parser_accept(parser, ")"))
		parser_expected(parser, "',' or ')'");
}

static struct function *parse_function(struct parser *parser, const struct token *first)
{
	struct function *function = arena_new(parser->arena, struct function);
	struct token name = parser_expect_name(parser, "a function's name");

	function->span = name.span;
	function->name = name.text;
	function->doc = token_doc(parser->arena, first);
	function->is_private = token_is(first, "private");
	if (parser_accept(parser, ":"))
		function->type = parse_type(parser);
	parse_parameters(parser, function);
	function->priority = parser->in_tapset;
	if (parser_accept(parser, ":"))
		function->priority = parse_number(parser, "a priority");
	parser->may_return = true;
	function->body =
		parser->token.kind == TOKEN_C ?
			parse_embedded(parser, (struct embedded_use){ .function = function }) :
			parse_block(parser);
	parser->may_return = false;
	return function;
}

/* Makes names of the points that were read before an `=` or `+=`. */
static void take_as_names(struct parser *parser, struct probe *alias)
{
	vec_for_each(name, &alias->points) {
		if (name->optional || name->condition)
			parser_fail(parser, name->span,
				    "an alias's name cannot have '?', '!' or a condition");
		vec_push_in(parser->arena, &alias->names, *name);
	}
	alias->points.count = 0;
}

static struct probe *parse_probe(struct parser *parser, const struct token *first)
{
	struct probe *probe = arena_new(parser->arena, struct probe);
	bool is_epilogue = false;

	probe->span = first->span;
	probe->doc = token_doc(parser->arena, first);
	parse_points(parser, &probe->points);
	while (parser_sees(parser, "=") || parser_sees(parser, "+=")) {
		is_epilogue = parser_sees(parser, "+=");
		parser_take(parser);
		take_as_names(parser, probe);
		parse_points(parser, &probe->points);
	}
	if (!parser_sees(parser, "{"))
		parser_expected(parser, "',' or '{' after the probe point");
	if (!is_epilogue)
		probe->body = parse_block(parser);
	if (is_epilogue || (probe->names.count && parser_accept(parser, ",")))
		probe->epilogue = parse_block(parser);
	return probe;
}

static void parse_definition(struct parser *parser, struct script *script)
{
	struct token first = parser->token;
	bool is_private = parser_accept(parser, "private");

	if (parser_accept(parser, "function")) {
		vec_push_in(parser->arena, &script->functions, parse_function(parser, &first));
	} else if (parser_accept(parser, "global") || is_private) {
		do
			vec_push_in(parser->arena, &script->globals,
				    parse_global(parser, is_private));
		while (parser_accept(parser, ","));
	} else if (parser_accept(parser, "probe")) {
		struct probe *probe = parse_probe(parser, &first);

		vec_push_in(parser->arena, probe->names.count ? &script->aliases : &script->probes,
			    probe);
	} else if (parser->token.kind == TOKEN_C) {
		parse_embedded(parser, (struct embedded_use){ .is_at_file_scope = true });
	} else if (!parser_accept(parser, ";")) {
		parser_expected(parser, "'probe', 'global', 'private' or 'function'");
	}
}

static const struct script *parse_file(struct parse_environment *environment,
				       const struct source *source, bool in_tapset, bool only_warns)
{
	struct parser parser = { .arena = environment->arena, .in_tapset = in_tapset };
	struct script *script = arena_new(parser.arena, struct script);

	parser.script = script;
	script->source = source;
	preprocessor_start(&parser.preprocessor, environment, source, only_warns);
	parser_take(&parser);
	while (!parser_at_end(&parser))
		parse_definition(&parser, script);
	preprocessor_finish(&parser.preprocessor);
	vec_free(&parser.pending);
	return parser.preprocessor.failed ? NULL : script;
}

const struct script *parse_script(struct parse_environment *environment,
				  const struct source *source)
{
	if (environment->library)
		library_exclude(environment->library, source);
	return parse_file(environment, source, false, false);
}

const struct script *parse_tapset(struct parse_environment *environment,
				  const struct source *source, bool only_warns)
{
	return parse_file(environment, source, true, only_warns);
}
