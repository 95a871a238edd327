/* The conditions of `%( ... %? ... %)`. */
#include "syntax/preprocess.h"

enum operand_kind {
	OPERAND_NUMBER,
	OPERAND_STRING,
	OPERAND_VERSION, /* a fact that is ordered as versions are */
	OPERAND_WORD,	 /* a fact that can only match or not */
	OPERAND_SETTING, /* a fact that is a string or a number, as the other side is */
};

struct comparand {
	enum operand_kind kind;
	struct span span;
	const char *text;
	s64 number;
};

static const struct comparison {
	const char *symbol;
	bool if_less, if_equal, if_greater;
} comparisons[] = {
	{ "==", false, true, false }, { "!=", true, false, true }, { "<", true, false, false },
	{ "<=", true, true, false },  { ">", false, false, true }, { ">=", false, true, true },
};

/* Whatever else the environment knows, such as guru_mode, compares as a setting. */
static enum operand_kind fact_kind(const char *name)
{
	if (streq(name, "kernel_v") || streq(name, "kernel_vr") || streq(name, "systemtap_v"))
		return OPERAND_VERSION;
	if (streq(name, "arch") || streq(name, "runtime") || streq(name, "systemtap_privilege"))
		return OPERAND_WORD;
	return OPERAND_SETTING;
}

static void read_fact(struct preprocessor *preprocessor, const char *name,
		      struct comparand *operand)
{
	const struct parse_environment *environment = preprocessor->environment;
	const char *value = environment_fact(environment, name);

	if (!value && !starts_with(name, "CONFIG_"))
		preprocessor_fail(preprocessor, operand->span,
				  "a condition cannot test '%s'\n"
				  "it can test kernel_v, kernel_vr, arch, systemtap_v, runtime, "
				  "systemtap_privilege, guru_mode, CONFIG_ names and literals",
				  name);
	operand->kind = fact_kind(name);
	operand->text = arena_strdup(environment->arena, value ?: "");
	operand->number = strtoll(operand->text, NULL, 0);
}

static struct comparand read_operand(struct preprocessor *preprocessor)
{
	struct token token = preprocessor_next_expanded(preprocessor);
	bool negative = token_is(&token, "-");

	if (negative)
		token = preprocessor_next_expanded(preprocessor);

	struct comparand operand = { OPERAND_NUMBER, token.span, token.text, token.number };

	if (token.kind == TOKEN_NUMBER)
		operand.number = negative ? (s64)(0 - (u64)token.number) : token.number;
	else if (token.kind == TOKEN_STRING && !negative)
		operand.kind = OPERAND_STRING;
	else if (token.kind == TOKEN_NAME && !negative)
		read_fact(preprocessor, token.text, &operand);
	else
		preprocessor_expected(preprocessor, "a name, a string or a number to compare",
				      &token);
	return operand;
}

static const struct comparison *read_comparison(struct preprocessor *preprocessor)
{
	struct token token = preprocessor_next_expanded(preprocessor);

	for (size_t i = 0; i < ARRAY_SIZE(comparisons); i++)
		if (token_is(&token, comparisons[i].symbol))
			return &comparisons[i];
	preprocessor_expected(preprocessor, "one of == != < <= > >=", &token);
	return &comparisons[0];
}

/* Below, at or above zero, as @left is to @right. */
static int order(struct preprocessor *preprocessor, const struct comparand *left,
		 const struct comparand *right, bool only_equality)
{
	bool left_fits_number = left->kind == OPERAND_NUMBER || left->kind == OPERAND_SETTING;

	if (left_fits_number && right->kind == OPERAND_NUMBER)
		return (left->number > right->number) - (left->number < right->number);
	if (left->kind == OPERAND_NUMBER || right->kind == OPERAND_NUMBER)
		preprocessor_fail(preprocessor, right->span,
				  "this condition compares a string with a number");
	if (left->kind == OPERAND_STRING)
		return strcmp(left->text, right->text);
	if (only_equality && right->kind == OPERAND_STRING)
		return !glob_matches(right->text, left->text);
	if (!only_equality && left->kind == OPERAND_WORD)
		preprocessor_fail(preprocessor, left->span,
				  "this can only be compared by == or !=");
	else if (!only_equality && is_glob(right->text))
		preprocessor_fail(preprocessor, right->span, "a wildcard needs == or !=");
	return strverscmp(left->text, right->text);
}

static bool evaluate_comparison(struct preprocessor *preprocessor)
{
	struct comparand left = read_operand(preprocessor);
	const struct comparison *comparison = read_comparison(preprocessor);
	struct comparand right = read_operand(preprocessor);
	int sign =
		order(preprocessor, &left, &right, comparison->if_less == comparison->if_greater);

	if (!sign)
		return comparison->if_equal;
	return sign < 0 ? comparison->if_less : comparison->if_greater;
}

bool condition_evaluate(struct preprocessor *preprocessor)
{
	bool any = false, all = true;

	for (;;) {
		all &= evaluate_comparison(preprocessor);

		struct token token = preprocessor_next_expanded(preprocessor);

		if (token_is(&token, "||")) {
			any |= all;
			all = true;
		} else if (!token_is(&token, "&&")) {
			if (!token_is(&token, "%?"))
				preprocessor_expected(preprocessor, "'%?', '&&' or '||'", &token);
			return any || all;
		}
	}
}
