#include "syntax/preprocess.h"

void preprocessor_start(struct preprocessor *preprocessor, struct parse_environment *environment,
			const struct source *source, bool only_warns)
{
	*preprocessor = (struct preprocessor){
		.environment = environment,
		.lexer = { environment->arena, source, source->text },
		.macros = { .arena = environment->arena },
		.only_warns = only_warns,
	};
}

void preprocessor_finish(struct preprocessor *preprocessor)
{
	vec_for_each(insertion, &preprocessor->insertions)
		vec_free(&insertion->tokens);
	vec_free(&preprocessor->insertions);
	vec_free(&preprocessor->conditionals);
}

void preprocessor_fail(struct preprocessor *preprocessor, struct span span, const char *format, ...)
{
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	if (preprocessor->failed)
		return;
	preprocessor->failed = true;
	if (preprocessor->only_warns)
		diag_warning(span, "skipping tapset %s: %s", preprocessor->lexer.source->name,
			     text_string(&message));
	else
		parse_error(span, "%s", text_string(&message));
}

void preprocessor_expected(struct preprocessor *preprocessor, const char *what,
			   const struct token *token)
{
	if (token->kind == TOKEN_JUNK)
		preprocessor_fail(preprocessor, token->span, "%s", token->text);
	else if (!preprocessor->failed)
		preprocessor_fail(preprocessor, token->span, "expected %s, saw %s", what,
				  token_describe(preprocessor->environment->arena, token));
}

/*
 * An insertion is popped only once it has been read past. So a macro that ends by calling itself
 * still nests, and meets the depth limit.
 */
static struct token next_raw(struct preprocessor *preprocessor)
{
	if (preprocessor->failed)
		return (struct token){ .kind = TOKEN_END, .text = "" };
	while (preprocessor->insertions.count) {
		struct insertion *top = vec_last(&preprocessor->insertions);

		if (top->next < top->tokens.count)
			return top->tokens.items[top->next++];
		vec_free(&top->tokens);
		preprocessor->insertions.count--;
	}
	return lexer_next(&preprocessor->lexer);
}

/* Opens an insertion for insert() to fill. */
static void begin_insertion(struct preprocessor *preprocessor, const struct token *cause)
{
	if (preprocessor->insertions.count >= MACRO_DEPTH_LIMIT)
		preprocessor_fail(preprocessor, cause->span,
				  "macros nest more than %d deep, the limit; does one use itself?",
				  MACRO_DEPTH_LIMIT);
	vec_push(&preprocessor->insertions, (struct insertion){});
}

/* Every copy is counted, which bounds both time and memory. False once a limit is passed. */
static bool count_copy(struct preprocessor *preprocessor, const struct token *cause, size_t bytes)
{
	preprocessor->copied_bytes += bytes;
	if (++preprocessor->copied_tokens > MACRO_TOKEN_LIMIT)
		preprocessor_fail(preprocessor, cause->span,
				  "macros and arguments take more than %d tokens, the limit",
				  MACRO_TOKEN_LIMIT);
	if (preprocessor->copied_bytes > SCRIPT_SIZE_LIMIT)
		preprocessor_fail(
			preprocessor, cause->span,
			"macros and arguments expand past the limit on a script's size, %d MiB",
			SCRIPT_SIZE_LIMIT >> 20);
	return !preprocessor->failed;
}

static void insert(struct preprocessor *preprocessor, const struct token *cause, struct token token)
{
	struct tokens *tokens = &vec_last(&preprocessor->insertions)->tokens;
	size_t length = token.kind == TOKEN_STRING ? (size_t)token.number : strlen(token.text);

	if (!tokens->count)
		token.spaced = cause->spaced;
	if (count_copy(preprocessor, cause, length + token.doc_length))
		vec_push(tokens, token);
}

/* The value of `$1`, `@1`, `$#` or `@#`, or NULL after an error. */
static const char *argument_value(struct preprocessor *preprocessor, const struct token *token)
{
	struct parse_environment *environment = preprocessor->environment;
	size_t count = environment->arguments.count;

	if (token->text[1] == '#') {
		environment->arguments_used = ~0ULL;
		return arena_printf(environment->arena, "%zu", count);
	}

	u64 position = strtoull(token->text + 1, NULL, 10);

	if (!position || position > count) {
		preprocessor_fail(preprocessor, token->span,
				  "command line argument %.20s is out of range: %zu %s given",
				  token->text, count, count == 1 ? "was" : "were");
		return NULL;
	}
	if (position <= 64)
		environment->arguments_used |= 1ULL << (position - 1);
	return environment->arguments.items[position - 1];
}

static void paste_argument(struct preprocessor *preprocessor, const struct token *use)
{
	struct arena *arena = preprocessor->environment->arena;
	const char *value = argument_value(preprocessor, use);

	if (!value || !count_copy(preprocessor, use, strlen(value)))
		return;
	if (use->text[0] == '$' && !preprocessor->insertions.count) {
		/* The value is pasted as text, so `$1_suffix` is one name. */
		const char *suffix = lexer_take_word(&preprocessor->lexer);

		if (*suffix)
			value = arena_printf(arena, "%s%s", value, suffix);
	}
	begin_insertion(preprocessor, use);
	if (use->text[0] == '@') {
		insert(preprocessor, use,
		       (struct token){ .kind = TOKEN_STRING,
				       .span = use->span,
				       .text = value,
				       .number = (s64)strlen(value) });
		return;
	}

	struct source source = { .text = value };
	struct lexer lexer = { arena, &source, value };

	while (!preprocessor->failed) {
		struct token token = lexer_next(&lexer);

		if (token.kind == TOKEN_END)
			break;
		if (token.kind == TOKEN_ARGUMENT)
			preprocessor_fail(preprocessor, use->span,
					  "the value of %s may not itself use an argument",
					  use->text);
		if (token.kind == TOKEN_JUNK)
			token.text = arena_printf(
				arena,
				"%s\n%s is pasted as script text; @%s is its value as a string",
				token.text, use->text, use->text + 1);
		token.span = use->span;
		insert(preprocessor, use, token);
	}
}

/* Returns the token after the parameters. */
static struct token read_parameters(struct preprocessor *preprocessor, struct macro *macro)
{
	struct token token = next_raw(preprocessor);

	if (!token_is(&token, "("))
		return token;
	do {
		token = next_raw(preprocessor);
		if (token.kind != TOKEN_NAME && token.kind != TOKEN_KEYWORD) {
			preprocessor_expected(preprocessor, "a parameter's name", &token);
		} else if (map_get(&macro->parameters, token.text)) {
			preprocessor_fail(preprocessor, token.span, "parameter '%s' is named twice",
					  token.text);
		} else {
			size_t *position = arena_new(macro->parameters.arena, size_t);

			*position = macro->parameters.count;
			*map_put(&macro->parameters, token.text) = position;
		}
		token = next_raw(preprocessor);
	} while (token_is(&token, ","));
	if (!token_is(&token, ")"))
		preprocessor_expected(preprocessor, "',' or ')'", &token);
	return next_raw(preprocessor);
}

static void define_macro(struct preprocessor *preprocessor)
{
	struct arena *arena = preprocessor->environment->arena;
	struct token name = next_raw(preprocessor);
	struct macro *macro = arena_new(arena, struct macro);

	*macro = (struct macro){ .span = name.span, .parameters = { .arena = arena } };
	if ((name.kind != TOKEN_NAME && name.kind != TOKEN_KEYWORD) || streq(name.text, "define"))
		preprocessor_expected(preprocessor, "a name for the macro", &name);
	else if (map_get(&preprocessor->macros, name.text))
		preprocessor_fail(preprocessor, name.span, "macro @%s is already defined",
				  name.text);

	struct token open = read_parameters(preprocessor, macro);

	if (!token_is(&open, "%("))
		preprocessor_expected(preprocessor, "'%(' to begin the macro's body", &open);
	for (size_t depth = 1;;) {
		struct token token = next_raw(preprocessor);

		if (token.kind == TOKEN_END) {
			preprocessor_fail(preprocessor, open.span,
					  "this macro's body has no closing %%)");
			return;
		}
		depth += token_is(&token, "%(");
		if (token_is(&token, "%)") && !--depth)
			break;
		if (count_copy(preprocessor, &name, 0))
			vec_push_in(arena, &macro->body, token);
	}
	*map_put(&preprocessor->macros, name.text) = macro;
}

struct macro_arguments {
	struct tokens tokens;
	VEC(size_t) starts; /* of each argument among the tokens, and then their end */
};

static void macro_arguments_free(struct macro_arguments *arguments)
{
	vec_free(&arguments->tokens);
	vec_free(&arguments->starts);
}

static void read_arguments(struct preprocessor *preprocessor, const struct token *use,
			   size_t wanted, struct macro_arguments *arguments)
{
	struct token token = next_raw(preprocessor);

	if (!token_is(&token, "("))
		preprocessor_expected(preprocessor, "'(' and the macro's arguments", &token);
	vec_push(&arguments->starts, 0);
	for (size_t depth = 1; depth && !preprocessor->failed;) {
		token = next_raw(preprocessor);
		depth += token_is(&token, "(") || token_is(&token, "[");
		depth -= token_is(&token, ")") || (token_is(&token, "]") && depth > 1);
		if (token.kind == TOKEN_END)
			preprocessor_fail(preprocessor, use->span,
					  "the arguments of macro @%s have no closing )",
					  use->text);
		else if (!depth || (depth == 1 && token_is(&token, ",")))
			vec_push(&arguments->starts, arguments->tokens.count);
		else if (count_copy(preprocessor, use, 0))
			vec_push(&arguments->tokens, token);
	}
	if (arguments->starts.count - 1 != wanted)
		preprocessor_fail(preprocessor, use->span,
				  "macro @%s takes %zu argument%s, not %zu", use->text, wanted,
				  wanted == 1 ? "" : "s", arguments->starts.count - 1);
}

static void expand_macro(struct preprocessor *preprocessor, const struct macro *macro,
			 const struct token *use)
{
	CLEANUP(macro_arguments_free) struct macro_arguments arguments = {};
	size_t serial = preprocessor->copied_tokens;

	if (macro->parameters.count)
		read_arguments(preprocessor, use, macro->parameters.count, &arguments);
	begin_insertion(preprocessor, use);
	for (size_t i = 0; i < macro->body.count && !preprocessor->failed; i++) {
		struct token token = macro->body.items[i];
		const size_t *position =
			token.kind == TOKEN_AT ? map_get(&macro->parameters, token.text) : NULL;

		if (!position || !arguments.starts.items) {
			token.in_builtin_macro |= token.span.source->builtin;
			/* What a library's macro makes belongs to the file that uses it. */
			if (token.span.source != preprocessor->lexer.source)
				token.span = use->span;
			/* A macro's own locals are renamed to be unique at each use. */
			if (token.kind == TOKEN_NAME && starts_with(token.text, "__own_"))
				token.text = arena_printf(preprocessor->environment->arena,
							  "%s_%zu", token.text, serial);
			insert(preprocessor, use, token);
			continue;
		}

		const size_t *bounds = &arguments.starts.items[*position];

		count_copy(preprocessor, use, strlen(token.text)); /* even for an empty argument */
		for (size_t at = bounds[0]; at < bounds[1] && !preprocessor->failed; at++) {
			struct token given = arguments.tokens.items[at];

			if (at == bounds[0])
				given.spaced = token.spaced;
			insert(preprocessor, use, given);
		}
	}
}

static const struct macro *find_macro(struct preprocessor *preprocessor, const char *name)
{
	struct library *library = preprocessor->environment->library;
	const struct macro *macro = map_get(&preprocessor->macros, name);

	return macro || !library ? macro : library_macro(library, name);
}

struct token preprocessor_next_expanded(struct preprocessor *preprocessor)
{
	for (;;) {
		struct token token = next_raw(preprocessor);
		const struct macro *macro;

		if (token.kind == TOKEN_JUNK)
			preprocessor_fail(preprocessor, token.span, "%s", token.text);
		else if (token.kind == TOKEN_ARGUMENT)
			paste_argument(preprocessor, &token);
		else if (token.kind == TOKEN_AT && streq(token.text, "define"))
			define_macro(preprocessor);
		else if (token.kind == TOKEN_AT && (macro = find_macro(preprocessor, token.text)))
			expand_macro(preprocessor, macro, &token);
		else
			return token;
	}
}

/* Acts on the `%:` or `%)` that ends a branch of the innermost conditional. */
static void end_branch(struct preprocessor *preprocessor, const struct token *token)
{
	if (!preprocessor->conditionals.count)
		preprocessor_fail(preprocessor, token->span, "%s has no %%( before it",
				  token->text);
	else if (token_is(token, "%)"))
		preprocessor->conditionals.count--;
	else if (vec_last(&preprocessor->conditionals)->in_else)
		preprocessor_expected(preprocessor, "'%)'", token);
	else
		vec_last(&preprocessor->conditionals)->in_else = true;
}

static void skip_branch(struct preprocessor *preprocessor)
{
	for (size_t depth = 0;;) {
		struct token token = next_raw(preprocessor);

		if (token.kind == TOKEN_END)
			return;
		if (!depth && (token_is(&token, "%:") || token_is(&token, "%)"))) {
			end_branch(preprocessor, &token);
			return;
		}
		depth += token_is(&token, "%(");
		depth -= token_is(&token, "%)");
	}
}

struct token preprocessor_next(struct preprocessor *preprocessor)
{
	for (;;) {
		struct token token = preprocessor_next_expanded(preprocessor);

		if (token_is(&token, "%(")) {
			vec_push(&preprocessor->conditionals,
				 (struct conditional){ .span = token.span });
			if (!condition_evaluate(preprocessor))
				skip_branch(preprocessor);
		} else if (token_is(&token, "%:")) {
			end_branch(preprocessor, &token);
			skip_branch(preprocessor);
		} else if (token_is(&token, "%)")) {
			end_branch(preprocessor, &token);
		} else {
			if (token.kind == TOKEN_END && preprocessor->conditionals.count)
				preprocessor_fail(preprocessor,
						  vec_last(&preprocessor->conditionals)->span,
						  "this conditional has no closing %%)");
			return token;
		}
	}
}

bool parse_macros(struct parse_environment *environment, const struct source *source,
		  bool only_warns, struct map *macros)
{
	CLEANUP(preprocessor_finish) struct preprocessor preprocessor;

	preprocessor_start(&preprocessor, environment, source, only_warns);

	struct token token = preprocessor_next(&preprocessor);

	if (token.kind != TOKEN_END)
		preprocessor_expected(&preprocessor, "only @define in a .stpm file", &token);
	if (preprocessor.failed)
		return false;
	map_for_each(entry, &preprocessor.macros)
		if (!map_get(macros, entry->name))
			*map_put(macros, entry->name) = entry->value;
	return true;
}
