/* The BTF reader, against libbpf's reading of the running kernel, and on damaged input. */
#include "debuginfo/type/btf.h"

#include <bpf/btf.h>

#include "base/map.h"
#include "unit.h"

static const char kernel_path[] = "/sys/kernel/btf/vmlinux";

static void check_members(const struct btf *theirs, const struct btf_type *record,
			  const struct type *type)
{
	const struct members *members = type_members(type);

	assert_int_equal(members->count, btf_vlen(record));
	for (u32 i = 0; i < members->count; i++) {
		const struct btf_member *expected = &btf_members(record)[i];

		assert_string_equal(members->items[i].name ?: "",
				    btf__name_by_offset(theirs, expected->name_off));
		assert_int_equal(members->items[i].bit_offset, btf_member_bit_offset(record, i));
		assert_int_equal(members->items[i].bit_size, btf_member_bitfield_size(record, i));
		assert_int_equal(type_size(members->items[i].type),
				 btf__resolve_size(theirs, expected->type));
	}
}

static void every_struct_agrees_with_libbpf(UNUSED void **state)
{
	struct error error;
	struct btf_file *ours = btf_open(kernel_path, NULL, &error);
	struct btf *theirs = btf__parse_raw(kernel_path);
	size_t compared = 0;

	if (!ours)
		fail_msg("%s", error.text);
	assert_non_null(theirs);
	for (u32 id = 1; id < btf__type_cnt(theirs); id++) {
		const struct btf_type *record = btf__type_by_id(theirs, id);
		struct type_source *source = btf_types(ours);

		if (!btf_is_struct(record) || !record->name_off)
			continue;

		const struct type *type = source->find(
			source, CTYPE_STRUCT, btf__name_by_offset(theirs, record->name_off));

		assert_in_range(type->key, 1, id);
		if (type->key == id) {
			check_members(theirs, record, type);
			compared++;
		}
	}
	assert_true(compared > 1000);
	btf__free(theirs);
	btf_close(ours);
}

/*
 * struct outer { int first; union { const char *text; unsigned bits : 3; }; struct later *next; }
 */
static struct btf *make_base(void)
{
	struct btf *btf = btf__new_empty();
	int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	int text = btf__add_ptr(btf, btf__add_const(btf, btf__add_int(btf, "char", 1, 0)));
	int next = btf__add_ptr(btf, btf__add_fwd(btf, "later", BTF_FWD_STRUCT));
	int inner = btf__add_union(btf, NULL, 8);

	btf__add_field(btf, "text", text, 0, 0);
	btf__add_field(btf, "bits", number, 0, 3);
	btf__add_struct(btf, "outer", 24);
	btf__add_field(btf, "first", number, 0, 0);
	btf__add_field(btf, NULL, inner, 64, 0);
	btf__add_field(btf, "next", next, 128, 0);
	btf__add_enum(btf, NULL, 4);
	btf__add_enum_value(btf, "BELOW", -2);
	return btf;
}

static struct btf_file *reopen(struct btf *btf, struct btf_file *base)
{
	struct error error;
	u32 size;
	const void *bytes = btf__raw_data(btf, &size);

	return btf_open_bytes(bytes, size, base, &error);
}

static struct type_source *give(void *source)
{
	return source;
}

static void modules_and_fallbacks_complete_types(UNUSED void **state)
{
	struct btf *made = make_base(), *split = btf__new_empty_split(made);
	int prototype = btf__add_func_proto(split, 1);

	btf__add_func_param(split, "count", 1);
	btf__add_func(split, "work", BTF_FUNC_GLOBAL, prototype);
	btf__add_struct(split, "later", 4);
	btf__add_field(split, "first", 1, 0, 0);
	btf__add_typedef(split, "opaque", btf__add_fwd(split, "nowhere", BTF_FWD_STRUCT));

	struct btf_file *base = reopen(made, NULL), *module = reopen(split, base);
	const struct type *outer = type_find_here(btf_types(module), "outer");
	AUTO_TEXT struct text text = {};
	struct member member;
	s64 value;

	assert_true(type_find_member(outer, "text", &member));
	assert_int_equal(member.bit_offset, 64);
	type_describe(member.type, &text);
	assert_string_equal(text_string(&text), "char const*");
	assert_true(btf_types(module)->find_enumerator(btf_types(module), "BELOW", &value));
	assert_int_equal(value, -2);
	assert_string_equal(type_members(btf_function(module, "work"))->items[0].name, "count");
	assert_null(btf_function(base, "work"));

	/* The two name each other, and a search still ends. */
	btf_types(base)->fallback = btf_types(module)->fallback = give;
	btf_types(base)->fallback_data = btf_types(module);
	btf_types(module)->fallback_data = btf_types(base);
	assert_true(type_find_member(outer, "next", &member));
	assert_int_equal(type_size(member.type->target), 4);
	assert_null(type_find_here(btf_types(base), "struct nowhere"));
	assert_true(type_complete(type_find_here(btf_types(module), "opaque"))->is_declaration);

	btf_close(module);
	btf_close(base);
	btf__free(split);
	btf__free(made);
}

static void damage_is_survived(UNUSED void **state)
{
	struct btf *made = make_base();
	u32 size, refused = 0, found = 0;
	const void *bytes = btf__raw_data(made, &size);
	AUTO_FREE u8 *copy = xmalloc(size);

	for (u64 round = 0; round < 20000; round++) {
		u64 random = hash_number(1, round);
		AUTO_TEXT struct text text = {};
		struct error error;

		memcpy(copy, bytes, size);
		copy[random % size] = random >> 32 & (round % 2 ? 0xff : 7);

		struct btf_file *btf = btf_open_bytes(copy, size - (round % 16 == 0), NULL, &error);
		const struct type *outer = btf ? type_find_here(btf_types(btf), "outer") : NULL;
		struct member member;

		refused += !btf;
		if (outer && type_find_member(outer, "text", &member)) {
			type_describe(member.type, &text);
			found += type_size(member.type) == 8;
		}
		btf_close(btf);
	}
	assert_true(refused > 1000 && found > 1000);
	btf__free(made);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_struct_agrees_with_libbpf),
		cmocka_unit_test(modules_and_fallbacks_complete_types),
		cmocka_unit_test(damage_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
