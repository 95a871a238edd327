#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "embedded/c.h"

enum {
	DEPTH_LIMIT = 200
};

static const char *const symbols[] = { "...", "<<=", ">>=", "->", "++", "--", "<<", ">>",
				       "<=",  ">=",  "==",  "!=", "&&", "||", "+=", "-=",
				       "*=",  "/=",  "%=",  "&=", "|=", "^=", "##" };

void c_fail_at(struct c_unit *unit, struct span span, const char *format, ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	unit->error = arena_strdup(unit->arena, message);
	unit->error_span = span;
	longjmp(*unit->failure, 1);
}

static const char *skip_space(const char *at, const char *end, struct c_token *token)
{
	for (const char *close; at < end; token->is_spaced = true) {
		if (at[0] == '\\' && at[1] == '\n')
			at += 2;
		else if (at[0] == '/' && at[1] == '*')
			at = (close = memmem(at + 2, MAX(end - at - 2, 0), "*/", 2)) ? close + 2 :
										       end;
		else if (at[0] == '/' && at[1] == '/')
			at = memchr(at, '\n', end - at) ?: end;
		else if (isspace((u8)*at))
			token->begins_line |= *at++ == '\n';
		else
			break;
	}
	return MIN(at, end);
}

static const char *scan_escape(const char *at, char *byte)
{
	static const char letters[] = "abefnrtv", bytes[] = "\a\b\033\f\n\r\t\v";
	const char *letter = *at ? strchr(letters, *at) : NULL;
	char *end;

	if (*at == 'x' && isxdigit((u8)at[1])) {
		*byte = (char)strtoul(at + 1, &end, 16);
		return end;
	}
	if (*at < '0' || *at > '7') {
		*byte = letter ? bytes[letter - letters] : *at;
		return at + 1;
	}
	*byte = 0;
	for (int i = 0; i < 3 && *at >= '0' && *at <= '7'; i++)
		*byte = (char)(*byte * 8 + *at++ - '0');
	return at;
}

static const char *scan_quoted(struct c_unit *unit, const char *at, const char *end,
			       struct c_token *token)
{
	AUTO_TEXT struct text text = {};
	char quote = *at++, byte;

	while (at < end && *at != quote && *at != '\n') {
		if (at[0] == '\\' && at[1] == '\n') {
			at += 2;
			continue;
		}
		byte = *at++;
		if (byte == '\\' && at < end)
			at = scan_escape(at, &byte);
		text_add_char(&text, byte);
	}
	if (at >= end || *at != quote || (quote == '\'' && text.length != 1)) {
		token->kind = C_JUNK;
		token->text = "this quotation is not closed as it should be";
		return MIN(at, end);
	}
	token->kind = quote == '"' ? C_STRING : C_NUMBER;
	token->text = arena_copy(unit->arena, text_string(&text), text.length + 1);
	token->number = quote == '"' ? (s64)text.length : (s8)token->text[0];
	token->type = &type_int;
	return at + 1;
}

static void read_number(struct c_token *token)
{
	char *suffix;
	u64 value = strtoull(token->text, &suffix, 0);
	bool is_unsigned = strpbrk(suffix, "uU"), is_decimal = token->text[0] != '0';

	token->kind = suffix[strspn(suffix, "uUlL")] ? C_JUNK : C_NUMBER;
	token->number = (s64)value;
	if (token->kind == C_JUNK)
		token->text = "only whole numbers can be used";
	else if (strpbrk(suffix, "lL") ||
		 value > (is_unsigned || !is_decimal ? UINT32_MAX : INT32_MAX))
		token->type = is_unsigned || value > INT64_MAX ? &type_unsigned_long : &type_long;
	else
		token->type = is_unsigned || value > INT32_MAX ? &type_unsigned : &type_int;
}

static const char *scan(struct c_unit *unit, const char *at, const char *end, struct c_token *token)
{
	size_t length = 0;

	if (*at == '"' || *at == '\'')
		return scan_quoted(unit, at, end, token);
	while (at + length < end && (isalnum((u8)at[length]) || at[length] == '_' ||
				     (isdigit((u8)*at) && at[length] == '.')))
		length++;
	token->kind = length ? C_NAME : C_SYMBOL;
	for (size_t i = 0; !length && i < ARRAY_SIZE(symbols); i++)
		if (starts_with(at, symbols[i]) && at + strlen(symbols[i]) <= end)
			length = strlen(symbols[i]);
	token->text = arena_strndup(unit->arena, at, length ?: 1);
	if (isdigit((u8)*at))
		read_number(token);
	return at + (length ?: 1);
}

struct c_tokens c_tokenize(struct c_unit *unit, const char *text, size_t size, struct span span,
			   bool is_in_place)
{
	const char *end = text + size;
	struct c_tokens tokens = {};

	for (const char *at = text;;) {
		struct c_token token = { .begins_line = at == text, .text = "", .span = span };
		const char *start = at = skip_space(at, end, &token);

		if (at < end)
			at = scan(unit, at, end, &token);
		if (is_in_place) {
			token.span.offset = start - span.source->text;
			token.span.length = MAX(at - start, 1);
		}
		token.begins_line |= start == end;
		vec_push_in(unit->arena, &tokens, token);
		if (start == end)
			return tokens;
	}
}

struct c_token c_number_token(const struct c_token *at, s64 number)
{
	return (struct c_token){ C_NUMBER, .text = "0", .number = number, .span = at->span,
				 .type = number == (s32)number ? &type_int : &type_long };
}

bool c_accept(struct c_unit *unit, const char *text)
{
	bool is_there = c_sees(unit, text);

	unit->token += is_there;
	return is_there;
}

static _Noreturn void fail_to_see(struct c_unit *unit, const char *what)
{
	if (unit->token->kind == C_JUNK)
		c_fail(unit, "%s", unit->token->text);
	c_fail(unit, "expected %s, saw %s%s%s", what, unit->token->kind ? "'" : "the end of the C",
	       unit->token->text, unit->token->kind ? "'" : "");
}

void c_expect(struct c_unit *unit, const char *text)
{
	if (!c_accept(unit, text))
		fail_to_see(unit, arena_printf(unit->arena, "'%s'", text));
}

const char *c_expect_name(struct c_unit *unit)
{
	if (unit->token->kind != C_NAME)
		fail_to_see(unit, "a name");
	return unit->token++->text;
}

const struct c_token *c_skip(const struct c_token *token)
{
	for (long depth = 0; token->kind;) {
		if (token->kind == C_SYMBOL)
			depth += (strchr("([{", token->text[0]) != NULL) -
				 (strchr(")]}", token->text[0]) != NULL);
		token++;
		if (depth <= 0)
			break;
	}
	return token;
}

void c_enter(struct c_unit *unit)
{
	if (++unit->depth > DEPTH_LIMIT)
		c_fail(unit, "this C nests more than %d deep", DEPTH_LIMIT);
}

void c_leave(struct c_unit *unit)
{
	unit->depth--;
}
