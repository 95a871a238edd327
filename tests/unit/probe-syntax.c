#include <limits.h>

#include "event/filter.h"
#include "event/table.h"
#include "unit.h"

static struct arena arena;

static void assert_same(const char *actual, const char *expected)
{
	assert_string_equal(actual ?: "(none)", expected ?: "(none)");
}

static struct event_spec parse(const char *text)
{
	struct event_spec spec;
	struct error error;

	if (!event_spec_parse(&arena, text, &spec, &error))
		fail_msg("%s", error.text);
	return spec;
}

static void points(void **state UNUSED)
{
	static const struct {
		const char *text, *function, *file;
		enum event_point_kind kind;
		u64 number;
	} rows[] = {
		{ "vfs_*", "vfs_*", NULL, EVENT_AT_ENTRY, 0 },
		{ "f:0", "f", NULL, EVENT_AT_ENTRY, 0 },
		{ "e=f@a.c:12", "f", "a.c", EVENT_AT_LINE, 12 },
		{ "g:e=f:12@a.c", "f", "a.c", EVENT_AT_LINE, 12 },
		{ "fs/open.c:7", NULL, "fs/open.c", EVENT_AT_LINE, 7 },
		{ "@Makefile:7", NULL, "Makefile", EVENT_AT_LINE, 7 },
		{ "a\\+b.c:4", NULL, "a+b.c", EVENT_AT_LINE, 4 },
		{ "net/http.Get:3", "net/http.Get", NULL, EVENT_AT_LINE, 3 },
		{ "f.isra.0+0x10", "f.isra.0", NULL, EVENT_AT_OFFSET, 16 },
		{ "a::b::f%return", "a::b::f", NULL, EVENT_AT_RETURN, 0 },
		{ "operator\\=\\=", "operator==", NULL, EVENT_AT_ENTRY, 0 },
		{ "f;rq=cpu_rq*", "f", NULL, EVENT_AT_PATTERN, 0 },
		{ "0x1130", NULL, NULL, EVENT_AT_ADDRESS, 0x1130 },
		{ "sdt_libc:setjmp", NULL, NULL, EVENT_AT_MARK, 0 },
		{ "sdt_init:3", "sdt_init", NULL, EVENT_AT_LINE, 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct event_point point = parse(rows[i].text).point;

		assert_int_equal(point.kind, rows[i].kind);
		assert_same(point.function, rows[i].function);
		assert_same(point.file, rows[i].file);
		assert_int_equal(point.line + point.offset, rows[i].number);
	}
}

static void arguments(void **state UNUSED)
{
	struct event_spec spec =
		parse(" g:e=f\tn=a->b[-2].c:b3@5/8@user  -u8(+0(%sp)):x8[4] $vars");
	const struct event_argument *first = spec.arguments.items, *second = first + 1;

	assert_same(spec.group, "g");
	assert_same(spec.name, "e");
	assert_int_equal(spec.arguments.count, 3);
	assert_same(first->name, "n");
	assert_same(first->base, "a");
	assert_same(first->type, "b3@5/8");
	assert_true(first->is_user);
	assert_int_equal(first->steps.count, 3);
	assert_int_equal(first->steps.items[1].index, -2);
	assert_same(first->steps.items[2].member, "c");
	assert_int_equal(second->kind, EVENT_RAW);
	assert_same(second->base, "%sp");
	assert_same(second->type, "x8[4]");
	assert_int_equal(second[1].kind, EVENT_VARIABLES);
}

static void mistakes(void **state UNUSED)
{
	static const char *const rows[][2] = {
		{ "", "names no function" },
		{ "1st=f", "will not do for an event" },
		{ "f:", "number should follow" },
		{ "f:99999999999", "number should follow" },
		{ "f:3+4", "'+4' is left over" },
		{ "f%ret", "only 'return'" },
		{ "a.c", "needs a line" },
		{ "f@", "name should follow" },
		{ "f a->", "member's name is missing" },
		{ "f a[i]", "must be a number" },
		{ "f a:u24", "no type 'u24'" },
		{ "f a:b9@0/8", "no type" },
		{ "f a:x8[65]", "1 to 64 elements" },
		{ "f +8(%sp", "brackets" },
		{ "f n=", "no value" },
		{ "f n=$vars", "takes no name" },
	};
	struct event_spec spec;
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_false(event_spec_parse(&arena, rows[i][0], &spec, &error));
		if (!strstr(error.text, rows[i][1]))
			fail_msg("%s", error.text);
	}
}

static void ranges(void **state UNUSED)
{
	struct event_range range;
	struct error error;

	assert_true(event_range_parse(&arena, "f@a.c:10+5", &range, &error));
	assert_same(range.file, "a.c");
	assert_int_equal(range.last, 14);
	assert_true(event_range_parse(&arena, "a.c:10", &range, &error));
	assert_same(range.function, NULL);
	assert_int_equal(range.last, INT_MAX);
	assert_false(event_range_parse(&arena, "f:10-9", &range, &error));
	assert_false(event_range_parse(&arena, "f:10+2147483647", &range, &error));
}

static void filters(void **state UNUSED)
{
	struct error error;

	assert_true(event_filter_passes("!foo* & *bar", "fizzbar"));
	assert_false(event_filter_passes("!foo* & *bar", "foobar"));
	assert_true(event_filter_passes("a | b & c", "a"));
	assert_false(event_filter_passes("(a | b) & c", "a"));
	assert_true(event_filter_passes("[!a-c]*", "d"));
	assert_true(event_filter_check(" !( a|b ) ", &error));
	assert_false(event_filter_check("(a", &error));
	assert_false(event_filter_check("a &", &error));
	assert_false(event_filter_check("a b", &error));
}

static void entries(void **state UNUSED)
{
	struct event_entry entry;

	assert_true(
		event_entry_parse(&arena, "r10:g/e nfs:nfs_open+16 a=+0(%di):u8 b=%si", &entry));
	assert_true(entry.is_return && entry.kind == OBJECT_MODULE);
	assert_same(entry.object, "nfs");
	assert_same(entry.symbol, "nfs_open");
	assert_int_equal(entry.offset, 16);
	assert_same(entry.fields.items[1], "b");
	assert_true(event_entry_matches(&entry, "g:*") && event_entry_matches(&entry, "e"));
	assert_false(event_entry_matches(&entry, "g"));
	assert_true(event_entry_parse(&arena, "p:g/e /a:b/c:0x0000000000001130(0x3010)", &entry));
	assert_same(entry.object, "/a:b/c");
	assert_int_equal(entry.offset, 0x1130);
	assert_false(event_entry_parse(&arena, "", &entry));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(points), cmocka_unit_test(arguments), cmocka_unit_test(mistakes),
		cmocka_unit_test(ranges), cmocka_unit_test(filters),   cmocka_unit_test(entries),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	arena_free(&arena);
	return failures;
}
