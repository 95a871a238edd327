/* The regular-expression compiler and the native build of its machine, against the C library's. */
#include "syntax/regex.h"

#include <regex.h>

#include "runtime/platform.h"
#include "unit.h"

/* Where this test puts things in its heap. The work space is last, and ends with the heap. */
enum {
	STRING_SIZE = 512,
	SUBJECT = HEAP_ZEROS,
	RESULT = SUBJECT + STRING_PLACE(STRING_SIZE),
	STATE = RESULT + STRING_PLACE(STRING_SIZE),
	PROGRAM = STATE + REGEX_STATE_SIZE(STRING_SIZE),
};

static struct runtime runtime;
static ref work;

static int free_heap(void **state UNUSED)
{
	free(runtime.heap);
	runtime.heap = NULL;
	return 0;
}

static void load(const char *pattern)
{
	AUTO_TEXT struct text program = {};
	struct error error;
	size_t work_size;

	if (!regex_compile(pattern, STRING_SIZE, &program, &work_size, &error))
		fail_msg("%s: %s", pattern, error.text);
	free_heap(NULL);
	current_runtime = &runtime;
	work = ROUND_UP(PROGRAM + program.length, 8);
	runtime.heap = xcalloc(work + work_size, 1);
	memcpy(heap_at(PROGRAM), program.bytes, program.length);
	memset(heap_at(work), 0xa5, work_size);
}

static bool matches(const char *subject)
{
	struct string *string = heap_at(SUBJECT);

	string->length = strlen(subject);
	memcpy(string->text, subject, string->length + 1);

	u64 matched = rt_regex_match(PROGRAM, SUBJECT, work, STATE);

	assert_int_equal(rt_regex_match(PROGRAM, SUBJECT, work, 0), matched);
	assert_int_equal(rt_regex_group_count(STATE) != 0, matched);
	memset(string->text, '?', string->length); /* the state has its own copy */
	return matched;
}

static const char *group(u64 number)
{
	const struct string *string = heap_at(RESULT);

	rt_regex_group(RESULT, STATE, number);
	assert_int_equal(string->length, strlen(string->text));
	return string->text;
}

static void finds_groups(void **state UNUSED)
{
	/* A pattern, a subject, and each group followed by a slash; or NULL for no match. */
	static const char *const cases[][3] = {
		{ "str(ing)", "an example string", "string/ing/" },
		{ "", "abc", "/" },
		{ "$", "abc", "/" },
		{ "^$", "", "/" },
		{ "^b", "ab", NULL },
		{ "a$", "a\n", NULL },
		{ "^a|c$", "bac", "c/" },
		{ "a|ab|abc", "xabcd", "abc/" },
		{ "b+|ab", "abbb", "ab/" },
		{ "abcd|c", "abcd", "abcd/" },
		{ "a|(b)", "a", "a//" },
		{ "(a*)(a*)", "aaa", "aaa/aaa//" },
		{ "(a|b)*c", "abbac", "abbac/a/" },
		{ "(a*)*b", "aab", "aab/aa/" },
		{ "(?:ab)+(c)", "ababc", "ababc/c/" },
		{ "a{2}b{1,}c{,2}d{1,2}", "aaabbcddd", "aabbcdd/" },
		{ "(a){0}b", "ab", "b//" },
		{ "[]a-c-]+", "x]b-y", "]b-/" },
		{ "[^[:digit:][:space:]]+", "1 ab\t", "ab/" },
		{ "[a\\]]+", "x]a", "]a/" },
		{ "\\.\\*\\\\\\t", "a.*\\\t", ".*\\\t/" },
		{ "(\\d+)\\s(\\w+)\\W", "a 12 b_3!", "12 b_3!/12/b_3/" },
		{ "a.b", "a\nb", "a\nb/" },
		{ "a.", "a", NULL },
		{ "a[^b]", "a", NULL },
		{ "a)", "(a)", "a)/" },
		{ "caf\xc3\xa9[\x80-\xff]", "caf\xc3\xa9\xff", "caf\xc3\xa9\xff/" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text groups = {};

		load(cases[i][0]);
		if (matches(cases[i][1]) != (cases[i][2] != NULL))
			fail_msg("%s on %s", cases[i][0], cases[i][1]);
		for (u64 number = 0; number < rt_regex_group_count(STATE); number++)
			text_printf(&groups, "%s/", group(number));
		assert_string_equal(text_string(&groups), cases[i][2] ?: "");
	}
}

static void forgets_groups_after_a_failure(void **state UNUSED)
{
	load("(a)");
	assert_true(matches("a"));
	assert_string_equal(group(2), "");
	assert_string_equal(group(-1), "");
	assert_false(matches("b"));
	assert_string_equal(group(1), "");
}

static void is_refused(const char *pattern, size_t string_size, const char *why)
{
	AUTO_TEXT struct text program = {};
	struct error error;
	size_t work_size;

	assert_false(regex_compile(pattern, string_size, &program, &work_size, &error));
	if (!strstr(error.text, why))
		fail_msg("%.60s: %s", pattern, error.text);
}

static void refuses_bad_patterns(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "*a", "character 1: there is nothing to repeat" },
		{ "a|+", "character 3: there is nothing to repeat" },
		{ "^*", "anchor" },
		{ "a(b", "character 2: this ( has no closing" },
		{ "[a", "no closing ]" },
		{ "[]", "no closing ]" },
		{ "[z-a]", "backwards" },
		{ "[[:foo:]]", "unknown character class" },
		{ "a{2", "expected {N}" },
		{ "a{}", "expected {N}" },
		{ "a{3,2}", "larger" },
		{ "a\\", "backslash" },
		{ "(a)\\1", "back-references" },
		{ "\\bword", "unknown escape" },
		{ "a{99999999999999999999}", "too large" },
		{ "((a{100}){100}){100}", "too large" },
		{ "()()()()()()()()()()()()()()()()()()()()()()()()()()()()()()()()", "31 groups" },
	};
	AUTO_TEXT struct text deep = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		is_refused(cases[i][0], STRING_SIZE, cases[i][1]);
	is_refused("a{1000}", STRING_SIZE_LIMIT, "the limit is 340 instructions");
	for (int i = 0; i < 1000; i++)
		text_add_string(&deep, "(?:");
	is_refused(text_string(&deep), STRING_SIZE, "nest");
}

/* Every instruction runs at every position, and the match is only at the very end. */
static void finishes_the_worst_case(void **state UNUSED)
{
	char subject[STRING_SIZE] = {};

	memset(subject, 'a', STRING_SIZE - 2);
	subject[STRING_SIZE - 2] = 'b';
	load("(a*){680}b");
	assert_true(matches(subject));
	assert_string_equal(group(0), subject);
}

static u64 seed = 1;

static unsigned below(unsigned limit)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 33) % limit;
}

/*
 * With @plain, a group is neither repeated nor has alternatives. Elsewhere the C library's choice
 * of groups is its own. It also mishandles anchors in repeated groups, so none are put there.
 */
static void add_random_pattern(struct text *pattern, unsigned depth, bool plain)
{
	static const char *const atoms[] = { "a", "a", "b", "c", ".", "[ab]", "[^a]" };
	static const char *const repeats[] = { "", "", "", "*", "+", "?", "{2}", "{0,2}", "{2,}" };

	if (!depth && !below(5))
		text_add_char(pattern, '^');
	for (unsigned count = 1 + below(3); count; count--) {
		bool grouped = depth < 2 && !below(3);

		text_add_string(pattern, grouped ? "(" : atoms[below(ARRAY_SIZE(atoms))]);
		if (grouped) {
			add_random_pattern(pattern, depth + 1, plain);
			text_add_char(pattern, ')');
		}
		if (!grouped || !plain)
			text_add_string(pattern, repeats[below(ARRAY_SIZE(repeats))]);
	}
	if (!depth && !below(5))
		text_add_char(pattern, '$');
	if (!plain && !below(4)) {
		text_add_char(pattern, '|');
		add_random_pattern(pattern, depth, plain);
	}
}

static void compare(const regex_t *reference, const char *pattern, size_t groups)
{
	const struct regex_state *result = heap_at(STATE);
	regmatch_t expected[GROUP_LIMIT];
	char subject[12] = {};

	for (unsigned length = below(sizeof(subject)); length; length--)
		subject[length - 1] = "aabc"[below(4)];

	bool found = !regexec(reference, subject, groups, expected, 0);

	if (matches(subject) != found)
		fail_msg("%s on \"%s\" should give %d", pattern, subject, found);
	for (size_t i = 0; found && i < groups; i++)
		if (result->best.bounds[2 * i] != expected[i].rm_so + 1 ||
		    result->best.bounds[2 * i + 1] != expected[i].rm_eo + 1)
			fail_msg("%s on \"%s\": group %zu is wrong", pattern, subject, i);
}

static void agrees_with_regexec(void **state UNUSED)
{
	for (int i = 0; i < 3000; i++) {
		AUTO_TEXT struct text pattern = {};
		bool plain = i % 2;
		regex_t reference;

		add_random_pattern(&pattern, 0, plain);
		assert_int_equal(regcomp(&reference, text_string(&pattern), REG_EXTENDED), 0);
		if (reference.re_nsub < GROUP_LIMIT) {
			load(text_string(&pattern));
			for (int j = 0; j < 20; j++)
				compare(&reference, text_string(&pattern),
					plain ? reference.re_nsub + 1 : 1);
		}
		regfree(&reference);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_groups),
		cmocka_unit_test(forgets_groups_after_a_failure),
		cmocka_unit_test(refuses_bad_patterns),
		cmocka_unit_test(finishes_the_worst_case),
		cmocka_unit_test(agrees_with_regexec),
	};

	return cmocka_run_group_tests(tests, NULL, free_heap);
}
