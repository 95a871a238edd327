#include "debuginfo/name/function_name.h"

#include <ctype.h>

enum {
	LENGTH_LIMIT = 4096 /* longer names match only themselves */
};

/* What is known of each position in a name. */
struct position {
	u16 skip;	 /* where the optional text that begins here ends, or 0 */
	bool is_part;	 /* that text is a bracketed part */
	bool is_lenient; /* a literal pattern may not leave it out */
	bool begins;	 /* a component begins here */
};

struct parsed_name {
	const char *text;
	size_t length;
	size_t last;		     /* where the last component begins */
	size_t impl_start, impl_end; /* Rust's <Type as Trait>, if the second is not 0 */
	struct position at[LENGTH_LIMIT + 1];
};

bool function_name_is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

bool function_name_may_be_literal(const char *pattern)
{
	return strpbrk(pattern, "(<[") || strstr(pattern, "operator*=");
}

static bool is_word(char c)
{
	return isalnum((u8)c) || c == '_' || c == '$' || (u8)c >= 0x80;
}

/* A space counts only between words, so "A<B<int> >" is "A<B<int>>". */
static bool is_optional_space(const char *text, size_t at)
{
	return text[at] == ' ' && !(at && is_word(text[at - 1]) && is_word(text[at + 1]));
}

static size_t operator_length(const char *text)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
					     ">>", "->", "<=",	">=",  "<",   ">" };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		size_t length = strlen(signs[i]);

		/* Clang writes an instance of operator< as operator<<int>. */
		if (starts_with(text, signs[i]) &&
		    !(streq(signs[i], "<<") && is_word(text[length])))
			return length;
	}
	if (text[0] != ' ')
		return strspn(text, "+-*/%^&|~!=,\"");
	if (starts_with(text, " new") || starts_with(text, " delete"))
		return strcspn(text, "(<");

	/* A conversion's type may have scopes and arguments of its own. */
	size_t length = 0;

	for (int depth = 0; text[length] && (depth || text[length] != '('); length++)
		depth += (text[length] == '<') - (text[length] == '>');
	return length;
}

/* The end of the operator's name that begins at @at; or @at if there is none. */
static size_t operator_end(const char *text, size_t at)
{
	const size_t word = strlen("operator");

	if (!starts_with(text + at, "operator") || is_word(text[at + word]) ||
	    (at && is_word(text[at - 1])))
		return at;
	return at + word + operator_length(text + at + word);
}

/* The position after the bracket that closes the one at @start; or 0. */
static size_t group_end(const char *text, size_t start)
{
	char open = text[start];
	char close = open == '(' ? ')' : open == '<' ? '>' : open == '[' ? ']' : '}';
	int depth = 0, parentheses = 0;

	for (size_t at = start; text[at]; at++) {
		if (open == '<') {
			/* Comparisons, arrows and the names of operators close nothing. */
			if (operator_end(text, at) > at && text[at + strlen("operator")] != ' ')
				at = operator_end(text, at);
			if (!text[at])
				break;
			parentheses += (text[at] == '(') - (text[at] == ')');
			if (parentheses || (at > start && text[at - 1] == '-'))
				continue;
		}
		depth += (text[at] == open) - (text[at] == close);
		if (!depth)
			return at + 1;
	}
	return 0;
}

static size_t qualifiers_end(const char *text, size_t at)
{
	static const char *const qualifiers[] = { "const", "volatile", "&&", "&" };

	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++) {
		size_t next = at + (text[at] == ' ');

		if (starts_with(text + next, qualifiers[i]))
			at = next + strlen(qualifiers[i]);
	}
	return at;
}

static size_t hidden_scope_length(const char *text)
{
	static const char *const scopes[] = { "(anonymous namespace)::", "__cxx11::", "__1::" };

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		if (starts_with(text, scopes[i]))
			return strlen(scopes[i]);
	}
	return 0;
}

/* In a glob, these brackets are still a part of the name. */
static bool is_plain_bracket(const char *text)
{
	return starts_with(text, "[]") || starts_with(text, "[abi:") ||
	       starts_with(text, "[clone ") || starts_with(text, "[...]");
}

/* Lets a pattern name the types between brackets without their scopes. */
static void mark_inner_scopes(struct parsed_name *name, size_t start, size_t end)
{
	for (size_t at = start + 1, word = at; at < end; at++) {
		if (at > word && starts_with(name->text + at, "::"))
			name->at[word] = (struct position){ .skip = at + 2, .is_lenient = true };
		if (!is_word(name->text[at]))
			word = at + 1;
	}
}

/* Parses the bracketed group that opens at @at, and returns the position after it. */
static size_t parse_group(struct parsed_name *name, size_t at)
{
	const char *text = name->text;
	size_t close = group_end(text, at), end = close;

	/* After a bracket that is never closed, the rest is plain text. */
	if (!close)
		return name->length;
	mark_inner_scopes(name, at, close);
	if (text[at] == '{')
		return end;
	if (text[at] == '<' && name->at[at].begins) {
		name->impl_start = at;
		return name->impl_end = end;
	}
	if (text[at] == '(' && (end = qualifiers_end(text, close)) > close)
		name->at[close] = (struct position){ .skip = end, .is_lenient = true };
	name->at[at].skip = end;
	name->at[at].is_part = true;
	return end;
}

static size_t parse_next(struct parsed_name *name, size_t at, bool is_glob)
{
	const char *here = name->text + at;

	if (name->at[at].begins && hidden_scope_length(here)) {
		name->last = name->at[at].skip = at + hidden_scope_length(here);
		name->at[name->last].begins = true;
		return name->last;
	}
	if (name->at[at].begins && operator_end(name->text, at) > at)
		return operator_end(name->text, at);
	/* Rust writes an instance as f::<T>. */
	if (starts_with(here, "::<") && !starts_with(here, "::<impl "))
		return name->at[at].skip = at + 2;
	if (starts_with(here, "::")) {
		name->at[at + 2].begins = true;
		return name->last = at + 2;
	}
	/* Go writes a method as main.(*T).Method. */
	if (!strchr("(<[{", *here) || (*here == '(' && at && here[-1] == '.') ||
	    (*here == '[' && is_glob && !is_plain_bracket(here)))
		return at + 1;
	return parse_group(name, at);
}

static bool parse(struct parsed_name *name, const char *text, bool is_glob)
{
	name->text = text;
	name->length = strnlen(text, LENGTH_LIMIT + 1);
	name->last = name->impl_start = name->impl_end = 0;
	if (name->length > LENGTH_LIMIT)
		return false;
	for (size_t at = 0; at <= name->length; at++)
		name->at[at] =
			(struct position){ .skip = is_optional_space(text, at) ? at + 1 : 0 };
	name->at[0].begins = true;
	for (size_t at = 0; at < name->length;)
		at = parse_next(name, at, is_glob);
	return true;
}

void function_name_add_base(struct text *base, const char *name, bool is_glob)
{
	struct parsed_name parsed;

	if (!strpbrk(name, ":(<[ ") || !parse(&parsed, name, is_glob)) {
		text_add_string(base, name);
		return;
	}
	for (size_t at = parsed.last; at < parsed.length;) {
		if (parsed.at[at].skip && !parsed.at[at].is_lenient)
			at = parsed.at[at].skip;
		else
			text_add_char(base, name[at++]);
	}
}

/* The length of the bracket expression that @pattern begins with, or 0. */
static size_t class_length(const char *pattern)
{
	if (pattern[0] != '[' || is_plain_bracket(pattern))
		return 0;

	const char *at = pattern + 1 + (pattern[1] == '!' || pattern[1] == '^');

	for (at += *at == ']'; *at && *at != ']'; at++) {
		if (starts_with(at, "[:") && strstr(at, ":]"))
			at = strstr(at, ":]") + 1;
	}
	return *at ? at + 1 - pattern : 0;
}

/* Adds to @reached the positions reached by skipping optional text, or by a star's matching. */
static void spread(const struct parsed_name *name, bool *reached, bool is_star, unsigned how)
{
	for (size_t at = 0; at < name->length; at++) {
		const struct position *position = &name->at[at];

		if (!reached[at])
			continue;
		if (position->skip && !(position->is_lenient && how & NAME_LITERAL))
			reached[position->skip] = true;
		if (is_optional_space(name->text, at) ||
		    (is_star && (!position->is_part || how & NAME_STAR_ENTERS)))
			reached[at + 1] = true;
	}
}

/* Moves each position past one character: @literal, or one that @glob matches. */
static bool step(const struct parsed_name *name, bool *reached, char literal, const char *glob,
		 unsigned how)
{
	bool any = false;

	for (size_t at = name->length; at > 0; at--) {
		const char character[] = { name->text[at - 1], 0 };

		reached[at] = reached[at - 1] &&
			      (glob ? (!name->at[at - 1].is_part || how & NAME_STAR_ENTERS) &&
					       glob_matches(glob, character) :
				      character[0] == literal);
		any |= reached[at];
	}
	reached[0] = false;
	return any;
}

/* Tracks all possible matches at once, so each character of the pattern takes one pass. */
static bool matches_from(const char *pattern, const struct parsed_name *name, size_t first,
			 size_t last, unsigned how)
{
	bool reached[LENGTH_LIMIT + 1], is_glob = !(how & NAME_LITERAL);

	for (size_t at = 0; at <= name->length; at++)
		reached[at] = at >= first && at <= last && name->at[at].begins;
	for (size_t i = 0; pattern[i]; i++) {
		size_t length = !is_glob ? 0 : pattern[i] == '?' ? 1 : class_length(pattern + i);
		AUTO_FREE char *glob = length ? xasprintf("%.*s", (int)length, pattern + i) : NULL;
		bool is_star = is_glob && pattern[i] == '*';

		spread(name, reached, is_star, how);
		if (is_star || is_optional_space(pattern, i))
			continue;
		i += length ? length - 1 : is_glob && pattern[i] == '\\' && pattern[i + 1];
		if (!step(name, reached, pattern[i], glob, how))
			return false;
	}
	spread(name, reached, false, how);
	return reached[name->length];
}

static bool matches(const char *pattern, const struct parsed_name *name, unsigned how)
{
	bool is_rooted = starts_with(pattern, "::");
	struct parsed_name parsed;

	if (!matches_from(pattern + (is_rooted ? 2 : 0), name, 0, is_rooted ? 0 : name->last, how))
		return false;
	return how & (NAME_LITERAL | NAME_STAR_JOINS) || !parse(&parsed, pattern, true) ||
	       matches_from(pattern + parsed.last, name, name->last, name->last, how);
}

/* Matches "Scope::method", where the scope is the type or trait from @start to @end. */
static bool matches_under(const char *pattern, const struct parsed_name *name, size_t start,
			  size_t end, unsigned how)
{
	AUTO_FREE char *text = xasprintf("%.*s%s", (int)(end - start), name->text + start,
					 name->text + name->impl_end);
	struct parsed_name shorter;

	return parse(&shorter, text, false) && matches(pattern, &shorter, how);
}

/* The forms are <Type>, <Type as Trait>, <impl Type> and <impl Trait for Type>. */
static bool matches_impl(const char *pattern, const struct parsed_name *name, unsigned how)
{
	const char *text = name->text;
	size_t start = name->impl_start + 1, end = name->impl_end - 1;

	start += starts_with(text + start, "impl ") ? strlen("impl ") : 0;
	for (size_t at = start; at < end; at++) {
		size_t word = starts_with(text + at, " as ")  ? strlen(" as ") :
			      starts_with(text + at, " for ") ? strlen(" for ") :
								0;

		if (word)
			return matches_under(pattern, name, start, at, how) ||
			       matches_under(pattern, name, at + word, end, how);
		if (text[at] == '<')
			at = (group_end(text, at) ?: end) - 1;
	}
	return matches_under(pattern, name, start, end, how);
}

bool function_name_matches(const char *pattern, const char *name, unsigned how)
{
	struct parsed_name parsed;

	if (streq(pattern, name))
		return true;
	return parse(&parsed, name, false) &&
	       (matches(pattern, &parsed, how) ||
		(parsed.impl_end && matches_impl(pattern, &parsed, how)));
}

size_t symbol_stem_length(const char *name)
{
	static const char *const additions[] = { "isra", "constprop", "part",	    "cold",
						 "llvm", "lto_priv",  "localalias", "__uniq" };

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		size_t length = strcspn(dot + 1, ".");

		for (size_t i = 0; i < ARRAY_SIZE(additions); i++) {
			if (length == strlen(additions[i]) && starts_with(dot + 1, additions[i]))
				return dot - name;
		}
	}
	return strlen(name);
}

bool symbol_is_fragment(const char *name)
{
	const char *additions = name + symbol_stem_length(name);

	return strstr(additions, ".cold") || strstr(additions, ".part.");
}

bool symbol_is_prefix(const char *name)
{
	return starts_with(name, "__pfx_") || starts_with(name, "__cfi_");
}
