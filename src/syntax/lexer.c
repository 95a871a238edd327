#include "syntax/lexer.h"

#include <ctype.h>
#include <errno.h>

static const char *const keywords[] = {
	"break",    "catch",  "continue", "delete", "else",  "for",   "foreach",
	"function", "global", "if",	  "in",	    "limit", "long",  "next",
	"private",  "probe",  "return",	  "string", "try",   "while",
};

/* The first that matches is taken, so each comes before those that it begins with. */
static const char *const symbols[] = {
	"(",  ")",  ",",  "{",	"}",  "[",  "]",   ";",	  ".=", ".",  "==", "=~",  "=",	  "->",
	"--", "-=", "-",  "++", "+=", "+",  "<<<", "<<=", "<<", "<=", "<",  ">>>", ">>=", ">>",
	">=", ">",  "!=", "!~", "!",  "&&", "&=",  "&",	  "||", "|=", "|",  "*=",  "*",	  "/=",
	"/",  "^=", "^",  "%(", "%)", "%?", "%:",  "%=",  "%",	"?",  ":",  "~",
};

static bool is_word_character(char c)
{
	return (u8)c < 0x80 && (isalnum(c) || c == '_');
}

static const char *skip_word(const char *at)
{
	while (is_word_character(*at))
		at++;
	return at;
}

static const char *skip_name(const char *at)
{
	while (is_word_character(*at) || *at == '$')
		at++;
	return at;
}

/* The length of the multi-byte UTF-8 character at @at, or 0 if there is none. */
static unsigned decode_utf8(const char *at, u32 *character)
{
	u8 first = at[0];

	if (first < 0xc2 || first > 0xf4)
		return 0;

	unsigned length = 2 + (first >= 0xe0) + (first >= 0xf0);

	*character = first & (0x7f >> length);
	for (unsigned i = 1; i < length; i++) {
		if (((u8)at[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | ((u8)at[i] & 0x3f);
	}
	return length;
}

/* Unicode's spaces, and the invisible marks that come along with text from a web page. */
static bool is_wide_space(u32 c)
{
	return c == 0x85 || c == 0xa0 || c == 0xad || c == 0x1680 || (c >= 0x2000 && c <= 0x200f) ||
	       c == 0x2028 || c == 0x2029 || c == 0x202f || c == 0x205f || c == 0x2060 ||
	       c == 0x3000 || c == 0xfeff;
}

static unsigned space_length(const char *at)
{
	u32 character;

	if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
		return 1;

	unsigned length = decode_utf8(at, &character);

	return length && is_wide_space(character) ? length : 0;
}

/* Stops at a comment that has no end. */
static const char *skip_blanks(const char *at, struct token *token)
{
	for (;;) {
		unsigned length = space_length(at);
		const char *end;

		if (length) {
			at += length;
		} else if (at[0] == '#' || (at[0] == '/' && at[1] == '/')) {
			at = strchrnul(at, '\n');
		} else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/"))) {
			token->doc = at[2] == '*' && end > at + 2 ? at + 3 : NULL;
			token->doc_length = token->doc ? end - token->doc : 0;
			at = end + 2;
		} else {
			return at;
		}
	}
}

static void set_junk(struct token *token, const char *message)
{
	token->kind = TOKEN_JUNK;
	token->text = message;
}

/* Each of the scan functions fills in @token from lexer->at, and returns where it ends. */

static const char *scan_text(struct lexer *lexer, struct token *token, enum token_kind kind,
			     const char *start, const char *end)
{
	token->kind = kind;
	token->text = arena_strndup(lexer->arena, start, end - start);
	return end;
}

static const char *scan_name(struct lexer *lexer, struct token *token)
{
	const char *at = lexer->at, *end = skip_name(at);
	size_t length = end - at;

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (keywords[i][0] == at[0] && !strncmp(keywords[i], at, length) &&
		    !keywords[i][length]) {
			token->kind = TOKEN_KEYWORD;
			token->text = keywords[i];
			return end;
		}
	}
	return scan_text(lexer, token, TOKEN_NAME, at, end);
}

static const char *scan_number(struct lexer *lexer, struct token *token)
{
	const char *end = scan_text(lexer, token, TOKEN_NUMBER, lexer->at, skip_word(lexer->at));
	char *parsed;

	errno = 0;
	token->number = (s64)strtoull(token->text, &parsed, 0);
	if (*parsed)
		set_junk(token, arena_printf(lexer->arena, "invalid number '%.40s'", token->text));
	else if (errno)
		set_junk(token, "number out of range: it does not fit in 64 bits");
	return end;
}

static int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : 16;
}

static const char *decode_digits(const char *at, int base, int most, char *out)
{
	int value = 0;

	for (; most && digit_value(*at) < base; most--)
		value = value * base + digit_value(*at++);
	*out = (char)value;
	return at;
}

/* @at follows a backslash. As in SystemTap, an unknown escape stands for its letter. */
static const char *decode_escape(const char *at, char *out)
{
	static const char letters[] = "abfnrtv", values[] = "\a\b\f\n\r\t\v";
	const char *letter = strchr(letters, *at);

	if (digit_value(*at) < 8)
		return decode_digits(at, 8, 3, out);
	if (*at == 'x' && digit_value(at[1]) < 16)
		return decode_digits(at + 1, 16, 2, out);
	*out = *(letter ? &values[letter - letters] : at);
	return at + 1;
}

/* A web page shows a run of spaces as no-break spaces and then a plain one. */
static bool is_pasted_space(const char *at)
{
	const char *end = at;

	while (starts_with(end, "\u00a0"))
		end += strlen("\u00a0");
	return end > at && *end == ' ';
}

static const char *scan_string(struct lexer *lexer, struct token *token)
{
	const char *at = lexer->at + 1, *end = at;

	while (*end && *end != '"' && *end != '\n')
		end += end[0] == '\\' && end[1] ? 2 : 1;
	if (*end != '"') {
		set_junk(token, "this string has no closing quote on its line");
		return end;
	}

	char *text = arena_alloc(lexer->arena, end - at + 1), *out = text;

	while (at < end) {
		if (is_pasted_space(at)) {
			for (; *at != ' '; at += strlen("\u00a0"))
				*out++ = ' ';
		} else if (at[0] != '\\') {
			*out++ = *at++;
		} else if (at[1] == '\n') {
			at += 2;
		} else {
			at = decode_escape(at + 1, out++);
		}
	}
	token->kind = TOKEN_STRING;
	token->text = text;
	token->number = out - text;
	return end + 1;
}

static const char *scan_embedded_c(struct lexer *lexer, struct token *token)
{
	const char *end = strstr(lexer->at + 2, "%}");

	if (!end) {
		set_junk(token, "this embedded C has no closing %}");
		return strchr(lexer->at, 0);
	}
	token->kind = TOKEN_C;
	token->text = lexer->at + 2;
	token->number = end - token->text;
	return end + 2;
}

static const char *stray_advice(u32 c)
{
	if (c == '\'' || c == '`')
		return "\nstrings are written between double quotes";
	if ((c >= 0x2018 && c <= 0x201f) || c == 0xab || c == 0xbb || c == 0x2033)
		return "\nthis is a typographic quote: write strings between plain \" marks";
	if ((c >= 0x2010 && c <= 0x2015) || c == 0x2212)
		return "\nthis is a typographic dash: write a plain -";
	return "";
}

static const char *scan_stray(struct lexer *lexer, struct token *token)
{
	u8 byte = *lexer->at;
	u32 character = byte;
	unsigned length = byte < 0x80 ? 1 : decode_utf8(lexer->at, &character);

	if (!length)
		set_junk(token,
			 arena_printf(lexer->arena,
				      "byte 0x%02x is not UTF-8; save the script as UTF-8", byte));
	else if (byte > ' ' && byte < 0x7f)
		set_junk(token, arena_printf(lexer->arena, "unexpected character %c%s", byte,
					     stray_advice(byte)));
	else
		set_junk(token, arena_printf(lexer->arena, "unexpected character U+%04X%s",
					     character, stray_advice(character)));
	return lexer->at + MAX(length, 1);
}

static const char *scan(struct lexer *lexer, struct token *token)
{
	const char *at = lexer->at;

	if (!at[0])
		return at;
	if ((at[0] == '$' || at[0] == '@') && (at[1] == '#' || digit_value(at[1]) < 10))
		return scan_text(lexer, token, TOKEN_ARGUMENT, at,
				 at[1] == '#' ? at + 2 : at + 1 + strspn(at + 1, "0123456789"));
	if (digit_value(at[0]) < 10)
		return scan_number(lexer, token);
	if (is_word_character(at[0]) || at[0] == '$')
		return scan_name(lexer, token);
	if (at[0] == '@' && is_word_character(at[1]))
		return scan_text(lexer, token, TOKEN_AT, at + 1, skip_word(at + 1));
	if (at[0] == '"')
		return scan_string(lexer, token);
	if (at[0] == '%' && at[1] == '{')
		return scan_embedded_c(lexer, token);
	if (at[0] == '/' && at[1] == '*') {
		set_junk(token, "this comment has no closing */");
		return strchr(at, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		if (symbols[i][0] == at[0] && starts_with(at, symbols[i])) {
			token->kind = TOKEN_SYMBOL;
			token->text = symbols[i];
			return at + strlen(symbols[i]);
		}
	}
	return scan_stray(lexer, token);
}

struct token lexer_next(struct lexer *lexer)
{
	struct token token = { .kind = TOKEN_END, .text = "" };
	const char *start = skip_blanks(lexer->at, &token);

	token.spaced = start != lexer->at;
	lexer->at = start;
	lexer->at = scan(lexer, &token);
	token.span = (struct span){ lexer->source, start - lexer->source->text, lexer->at - start };
	return token;
}

const char *lexer_take_word(struct lexer *lexer)
{
	const char *start = lexer->at;

	lexer->at = skip_word(start);
	return arena_strndup(lexer->arena, start, lexer->at - start);
}

const char *token_describe(struct arena *arena, const struct token *token)
{
	switch (token->kind) {
	case TOKEN_END:
		return "the end of the script";
	case TOKEN_STRING:
		return "a string";
	case TOKEN_C:
		return "embedded C";
	case TOKEN_KEYWORD:
		return arena_printf(arena, "the keyword '%s'", token->text);
	case TOKEN_AT:
		return arena_printf(arena, "'@%.60s'", token->text);
	default:
		return arena_printf(arena, "'%.60s'", token->text);
	}
}

const char *token_doc(struct arena *arena, const struct token *token)
{
	if (!token->doc)
		return NULL;

	const char *at = token->doc, *end = at + token->doc_length;
	char *text = arena_alloc(arena, end - at + 2), *out = text;

	while (at < end) {
		at += strspn(at, " \t");
		if (at < end && *at == '*')
			at += at[1] == ' ' ? 2 : 1;
		while (at < end && *at != '\n')
			*out++ = *at++;
		if (out > text)
			*out++ = '\n';
		at++;
	}
	while (out > text && strchr(" \t\n", out[-1]))
		out--;
	*out = 0;
	return text;
}
