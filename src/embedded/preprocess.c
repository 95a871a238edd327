/* Macros and conditionals. #include does nothing: the names that headers give are always known. */
#include "embedded/c.h"

enum {
	WORK_LIMIT = 1000000 /* tokens */
};

struct c_macro {
	bool has_parameters, is_variadic, is_expanding;
	struct names parameters;
	struct c_tokens body;
};

struct c_conditional {
	bool is_active, was_taken;
};

struct arguments VEC_OF(struct c_tokens);

static struct c_tokens expand(struct c_unit *unit, const struct c_token *tokens, size_t count);

static void add(struct c_unit *unit, struct c_tokens *tokens, struct c_token token)
{
	if (++unit->work > WORK_LIMIT)
		c_fail_at(unit, token.span, "this C is over %d tokens once its macros are expanded",
			  WORK_LIMIT);
	vec_push_in(unit->arena, tokens, token);
}

/* The kernel's configuration is a macro for each option that is built in. */
static const char *configured(const struct c_unit *unit, const char *name)
{
	const char *value = starts_with(name, "CONFIG_") ?
				    environment_fact(unit->host->environment, name) :
				    NULL;

	return value && *value && !streq(value, "n") && !streq(value, "m") ? value : NULL;
}

/* The next token of @input, which is a stack. */
static struct c_token *peek(struct c_unit *unit, struct c_tokens *input)
{
	for (struct c_macro *macro; input->count && vec_last(input)->kind == C_END_OF_MACRO;
	     input->count--)
		if ((macro = map_get(&unit->macros, vec_last(input)->text)))
			macro->is_expanding = false;
	return input->count ? vec_last(input) : NULL;
}

static struct arguments take_arguments(struct c_unit *unit, const struct c_macro *macro,
				       const struct c_token *use, struct c_tokens *input)
{
	struct arguments arguments = {};
	long depth = 0;

	vec_push_in(unit->arena, &arguments, (struct c_tokens){});
	for (input->count--;; input->count--) {
		const struct c_token *token = peek(unit, input);

		if (!token)
			c_fail_at(unit, use->span, "the arguments of %s are not closed", use->text);
		depth += c_token_is(token, "(") - c_token_is(token, ")");
		if (depth < 0)
			break;
		if (!depth && c_token_is(token, ",") &&
		    !(macro->is_variadic && arguments.count == macro->parameters.count))
			vec_push_in(unit->arena, &arguments, (struct c_tokens){});
		else
			add(unit, vec_last(&arguments), *token);
	}
	input->count--;
	if (macro->is_variadic && arguments.count + 1 == macro->parameters.count)
		vec_push_in(unit->arena, &arguments, (struct c_tokens){});
	if (arguments.count != MAX(macro->parameters.count, 1))
		c_fail_at(unit, use->span, "%s takes %zu arguments", use->text,
			  macro->parameters.count);
	return arguments;
}

static const struct c_tokens *argument_for(const struct c_macro *macro,
					   const struct arguments *arguments,
					   const struct c_token *token)
{
	for (size_t i = 0; token->kind == C_NAME && i < macro->parameters.count; i++)
		if (streq(macro->parameters.items[i], token->text))
			return &arguments->items[i];
	return NULL;
}

static struct c_token quote(struct c_unit *unit, const struct c_tokens *tokens, struct span span)
{
	AUTO_TEXT struct text text = {};

	vec_for_each(token, tokens)
		text_printf(&text, "%s%s", token->is_spaced && text.length ? " " : "", token->text);
	return (struct c_token){ C_STRING, .text = arena_strdup(unit->arena, text_string(&text)),
				 .number = (s64)text.length, .span = span };
}

/* Before an empty variable list, `, ##` drops the comma. */
static void paste(struct c_unit *unit, struct c_tokens *out, struct c_tokens next)
{
	bool is_after_comma = out->count && c_token_is(vec_last(out), ",");
	bool joins = out->count && next.count && !is_after_comma;

	if (is_after_comma && !next.count)
		out->count--;
	if (joins) {
		struct c_token *last = vec_last(out);
		const char *text =
			arena_printf(unit->arena, "%.200s%.200s", last->text, next.items[0].text);

		*last = c_tokenize(unit, text, strlen(text), last->span, false).items[0];
		out->count -= !last->kind;
	}
	for (size_t i = joins; i < next.count; i++)
		add(unit, out, next.items[i]);
}

static struct c_tokens substitute(struct c_unit *unit, const struct c_macro *macro,
				  const struct arguments *arguments, struct span span)
{
	const struct c_token *body = macro->body.items;
	struct c_tokens out = {};

	for (size_t i = 0; i < macro->body.count; i++) {
		const struct c_token *next = i + 1 < macro->body.count ? &body[i + 1] : NULL;
		const struct c_tokens *own = argument_for(macro, arguments, &body[i]);
		const struct c_tokens *following =
			next ? argument_for(macro, arguments, next) : NULL;
		struct c_token token = body[i];

		token.span = span;
		if (following && c_token_is(&token, "#")) {
			add(unit, &out, quote(unit, following, span));
			i++;
		} else if (next && c_token_is(&token, "##")) {
			token = body[++i];
			token.span = span;
			paste(unit, &out,
			      following ? *following : (struct c_tokens){ &token, 1, 1 });
		} else if (own) {
			struct c_tokens value = next && c_token_is(next, "##") ?
							*own :
							expand(unit, own->items, own->count);

			vec_for_each(each, &value)
				add(unit, &out, *each);
		} else {
			add(unit, &out, token);
		}
	}
	return out;
}

static void push_all(struct c_unit *unit, struct c_tokens *input, const struct c_token *tokens,
		     size_t count)
{
	while (count--)
		add(unit, input, tokens[count]);
}

static struct c_tokens expand(struct c_unit *unit, const struct c_token *tokens, size_t count)
{
	struct c_tokens input = {}, out = {};

	c_enter(unit);
	push_all(unit, &input, tokens, count);
	while (peek(unit, &input)) {
		struct c_token token = input.items[--input.count];
		bool is_name = token.kind == C_NAME && !token.is_final;
		struct c_macro *macro = is_name ? map_get(&unit->macros, token.text) : NULL;
		const char *setting = is_name && !macro ? configured(unit, token.text) : NULL;
		struct arguments arguments = {};
		struct c_tokens body;

		if (setting)
			token = c_number_token(
				&token, streq(setting, "y") ? 1 : (s64)strtoull(setting, NULL, 0));
		token.is_final |= macro && macro->is_expanding;
		if (!macro || token.is_final ||
		    (macro->has_parameters &&
		     !(peek(unit, &input) && c_token_is(vec_last(&input), "(")))) {
			add(unit, &out, token);
			continue;
		}
		if (macro->has_parameters)
			arguments = take_arguments(unit, macro, &token, &input);
		body = substitute(unit, macro, &arguments, token.span);
		macro->is_expanding = true;
		token.kind = C_END_OF_MACRO;
		add(unit, &input, token);
		push_all(unit, &input, body.items, body.count);
	}
	c_leave(unit);
	return out;
}

static void define(struct c_unit *unit, const struct c_token *end)
{
	struct c_macro *macro = arena_new(unit->arena, struct c_macro);
	const char *name = c_expect_name(unit);

	macro->has_parameters = unit->token < end && !unit->token->is_spaced && c_accept(unit, "(");
	while (macro->has_parameters && !c_accept(unit, ")")) {
		const char *parameter = c_sees(unit, "...") ? "__VA_ARGS__" : c_expect_name(unit);

		vec_push_in(unit->arena, &macro->parameters, parameter);
		macro->is_variadic = c_accept(unit, "...");
		c_accept(unit, ",");
	}
	while (unit->token < end)
		add(unit, &macro->body, *unit->token++);
	*map_put(&unit->macros, name) = macro;
}

static bool is_defined(const struct c_unit *unit, const char *name)
{
	s64 value;

	return map_get(&unit->macros, name) || configured(unit, name) ||
	       c_find_constant(name, &value);
}

static bool is_true(struct c_unit *unit, const struct c_token *end)
{
	struct c_tokens tokens = {};
	struct c_token last = { .text = "", .span = unit->token->span };
	s64 value;

	while (unit->token < end) {
		struct c_token token = *unit->token++;
		bool is_enabled = c_token_is(&token, "IS_ENABLED");

		if (is_enabled || c_token_is(&token, "defined")) {
			bool has_parentheses = c_accept(unit, "(");
			const char *name = c_expect_name(unit),
				   *setting = environment_fact(unit->host->environment, name);

			token = c_number_token(
				&token, is_defined(unit, name) ||
						(is_enabled && setting && streq(setting, "m")));
			if (has_parentheses)
				c_expect(unit, ")");
		}
		add(unit, &tokens, token);
	}
	tokens = expand(unit, tokens.items, tokens.count);
	vec_for_each(token, &tokens)
		if (token->kind == C_NAME)
			*token = c_number_token(token,
						c_find_constant(token->text, &value) ? value : 0);
	add(unit, &tokens, last);
	unit->token = tokens.items;
	return c_constant(unit);
}

struct conditionals VEC_OF(struct c_conditional);

/* Returns whether the directive is one of these. */
static bool follow_conditional(struct c_unit *unit, struct conditionals *open, const char *name,
			       const struct c_token *end)
{
	bool begins = streq(name, "if") || streq(name, "ifdef") || streq(name, "ifndef");
	struct c_conditional *last;

	if (!begins && !streq(name, "elif") && !streq(name, "else") && !streq(name, "endif"))
		return false;
	if (begins)
		vec_push_in(unit->arena, open,
			    (struct c_conditional){ .was_taken = !vec_last(open)->is_active });
	if (open->count == 1)
		c_fail_at(unit, unit->token[-1].span, "#%s has no #if", name);
	last = vec_last(open);
	if (streq(name, "endif"))
		open->count--;
	else if (last->was_taken || streq(name, "else"))
		last->is_active = !last->was_taken;
	else if (ends_with(name, "def"))
		last->is_active = is_defined(unit, c_expect_name(unit)) == streq(name, "ifdef");
	else
		last->is_active = is_true(unit, end);
	last->was_taken |= last->is_active;
	return true;
}

static void follow_directive(struct c_unit *unit, struct conditionals *open,
			     const struct c_token *end)
{
	const struct c_token *name = unit->token++;

	if (name == end || follow_conditional(unit, open, name->text, end) ||
	    !vec_last(open)->is_active)
		return;
	if (c_token_is(name, "define"))
		define(unit, end);
	else if (c_token_is(name, "undef"))
		*map_put(&unit->macros, c_expect_name(unit)) = NULL;
	else if (c_token_is(name, "error"))
		c_fail_at(unit, name->span, "#error %s",
			  unit->token < end ? unit->token->text : "");
}

const struct c_token *c_preprocess(struct c_unit *unit, struct c_tokens tokens)
{
	struct conditionals open = {};
	struct c_tokens text = {}, out = {};

	map_for_each(entry, &unit->macros)
		if (entry->value)
			((struct c_macro *)entry->value)->is_expanding = false;
	vec_push_in(unit->arena, &open, (struct c_conditional){ true, true });
	for (const struct c_token *token = unit->token = tokens.items, *end;; token = end) {
		bool is_directive = token->begins_line && c_token_is(token, "#");

		for (end = token + (token->kind != C_END); !end->begins_line;)
			end++;
		/* A conditional may lie among a macro's arguments, so text is expanded late. */
		if (!token->kind || (is_directive && (c_token_is(token + 1, "define") ||
						      c_token_is(token + 1, "undef")))) {
			text = expand(unit, text.items, text.count);
			vec_for_each(each, &text)
				add(unit, &out, *each);
			text = (struct c_tokens){};
		}
		if (!token->kind)
			break;
		unit->token = token + 1;
		if (is_directive)
			follow_directive(unit, &open, end);
		while (!is_directive && vec_last(&open)->is_active && token < end)
			add(unit, &text, *token++);
	}
	if (open.count > 1)
		c_fail_at(unit, vec_last(&tokens)->span, "an #if has no #endif");
	add(unit, &out, *vec_last(&tokens));
	return out.items;
}
