#include "debuginfo/type/standard.h"

#include <fnmatch.h>

enum {
	VISIT_LIMIT = 1000 /* of types; damaged debug info can make one contain itself */
};

/* Libraries put their types in inline namespaces such as std::__cxx11 and std::__1. */
#define STD(name) "std::?(__+([a-z0-9])::)" name "<*>"
#define SIZED(name) "std::?(__+([a-z0-9])::)" name "<*,*>"
#define NARROW(name) "std::?(__+([a-z0-9])::)" name "<char?(8_t)[,>]*"
#define STRING_IN(namespace)                                                                       \
	namespace "::basic_string<char, " namespace "::char_traits<char>, " namespace "::"         \
										      "allocator<" \
										      "char> >"

/*
 * .name is an extended glob. .members has a path for each offset of the storage, with `|` between
 * the forms that it has had, or else the offset itself. The first row that fits is used.
 */
static const struct layout {
	const char *name;
	enum standard_kind kind;
	enum standard_storage storage;
	const char *members;
	u64 size; /* where it may only be declared */
} layouts[] = {
	/* clang leaves out the definition of std::string, which the library itself instantiates. */
	{ "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
	  STANDARD_TEXT, STORAGE_COUNTED, "0 8", 32 },
	{ NARROW("basic_string"), STANDARD_TEXT, STORAGE_COUNTED,
	  "_M_dataplus._M_p _M_string_length", 0 },
	{ STRING_IN("std"), STANDARD_TEXT, STORAGE_PREFIXED, "0", 8 },
	{ STRING_IN("std::__1"), STANDARD_TEXT, STORAGE_SMALL, "0", 24 },
	{ NARROW("basic_string_view"), STANDARD_TEXT, STORAGE_COUNTED,
	  "_M_str|__data|__data_ _M_len|__size|__size_", 0 },

	{ STD("vector"), STANDARD_SEQUENCE, STORAGE_BOUNDED_BITS,
	  "_M_impl._M_start._M_p _M_impl._M_finish._M_p _M_impl._M_finish._M_offset", 0 },
	{ STD("vector"), STANDARD_SEQUENCE, STORAGE_COUNTED_BITS, "__begin_ __size_", 0 },
	{ STD("vector"), STANDARD_SEQUENCE, STORAGE_BOUNDED,
	  "_M_impl._M_start|__begin_ _M_impl._M_finish|__end_", 0 },
	{ SIZED("array"), STANDARD_SEQUENCE, STORAGE_INLINE, "_M_elems|__elems_", 0 },
	{ STD("span"), STANDARD_SEQUENCE, STORAGE_COUNTED,
	  "_M_ptr|__data|__data_ _M_extent._M_extent_value|__size|__size_", 0 },
	{ SIZED("span"), STANDARD_SEQUENCE, STORAGE_FIXED, "_M_ptr|__data|__data_", 0 },
	{ STD("initializer_list"), STANDARD_SEQUENCE, STORAGE_COUNTED,
	  "_M_array|__begin_ _M_len|__size_", 0 },
	{ STD("deque"), STANDARD_SEQUENCE, STORAGE_BOUNDED_BLOCKS,
	  "_M_impl._M_start._M_cur _M_impl._M_finish._M_cur", 0 },
	{ STD("deque"), STANDARD_SEQUENCE, STORAGE_COUNTED_BLOCKS,
	  "__map_.__begin_ __start_ __size_", 0 },
	{ STD("list"), STANDARD_SEQUENCE, STORAGE_CIRCLE,
	  "_M_impl._M_node|__end_ _M_impl._M_node._M_next|__end_.__next_", 0 },
	{ STD("forward_list"), STANDARD_SEQUENCE, STORAGE_CHAIN, "_M_impl._M_head|__before_begin_",
	  0 },
	{ STD("optional"), STANDARD_OPTIONAL, STORAGE_FLAGGED,
	  "_M_payload._M_payload|__val_ _M_payload._M_engaged|__engaged_", 0 },

#define RUST_TEXT "@(str|std::path::Path|std::ffi::os_str::OsStr)"
#define RUST_VEC(path) path "buf.ptr|" path "buf.inner.ptr " path "len"
#define RUST_RING "buf.ptr|buf.inner.ptr buf.cap|buf.inner.cap "
	{ "@(&|&mut |alloc::boxed::Box<)" RUST_TEXT "?(,*)", STANDARD_TEXT, STORAGE_COUNTED,
	  "data_ptr length", 0 },
	{ "alloc::string::String", STANDARD_TEXT, STORAGE_COUNTED, RUST_VEC("vec."), 0 },
	{ "std::ffi::os_str::OsString", STANDARD_TEXT, STORAGE_COUNTED, RUST_VEC("inner.inner."),
	  0 },
	{ "std::path::PathBuf", STANDARD_TEXT, STORAGE_COUNTED, RUST_VEC("inner.inner.inner."), 0 },
	{ "@(&|&mut |alloc::boxed::Box<)\\[*", STANDARD_SEQUENCE, STORAGE_COUNTED,
	  "data_ptr length", 0 },
	{ "alloc::vec::Vec<*>", STANDARD_SEQUENCE, STORAGE_COUNTED, RUST_VEC(""), 0 },
	{ "alloc::collections::vec_deque::VecDeque<*>", STANDARD_SEQUENCE, STORAGE_RING,
	  RUST_RING "head len", 0 },
	{ "alloc::collections::vec_deque::VecDeque<*>", STANDARD_SEQUENCE, STORAGE_BOUNDED_RING,
	  RUST_RING "tail head", 0 },

	{ GO_STRING_NAME, STANDARD_TEXT, STORAGE_COUNTED, "str len", 0 },
	{ GO_SLICE_NAME, STANDARD_SEQUENCE, STORAGE_COUNTED, "array len", 0 },
};

static bool follow_path(const struct type *type, char *path, struct member *found)
{
	*found = (struct member){ .type = type };
	while (path) {
		u64 outer = found->bit_offset;

		if (!type_find_member(found->type, strsep(&path, "."), found))
			return false;
		found->bit_offset += outer;
	}
	return true;
}

static bool find_offset(const struct type *type, char *forms, struct member *found)
{
	if (*forms >= '0' && *forms <= '9') {
		*found = (struct member){ .type = &type_void,
					  .bit_offset = 8 * strtoul(forms, NULL, 10) };
		return true;
	}
	while (forms)
		if (follow_path(type, strsep(&forms, "|"), found))
			return true;
	return false;
}

/* Sets the offsets, and gives the type of what is at the first; or NULL if the row does not fit. */
static const struct type *find_offsets(const struct type *type, const struct layout *layout,
				       struct standard_type *standard)
{
	AUTO_FREE char *paths = xstrdup(layout->members);
	const struct type *first = NULL;
	u64 *offset = standard->offsets;

	for (char *rest = paths; rest;) {
		struct member member;

		if (!find_offset(type, strsep(&rest, " "), &member))
			return NULL;
		*offset++ = member.bit_offset / 8;
		first = first ?: type_strip(member.type);
	}
	return first;
}

static u64 size_of(const struct type *type)
{
	if (!type_complete(type)->is_declaration)
		return type_size(type);

	const char *name = type_full_name(type);

	for (size_t i = 0; name && i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].size && fnmatch(layouts[i].name, name, FNM_EXTMATCH) == 0)
			return layouts[i].size;
	return 0;
}

static u64 alignment_of(const struct type *type, unsigned *visits)
{
	type = type_complete(type);
	if (++*visits > VISIT_LIMIT)
		return 1;
	if (type->kind == CTYPE_ARRAY)
		return type->is_vector ? type_size(type) : alignment_of(type->target, visits);
	if (type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION)
		return type->alignment ?: type->size >> type->is_complex;

	u64 alignment = type->alignment;

	vec_for_each(member, type_members(type)) {
		u64 own = member->alignment ?: alignment_of(member->type, visits);

		alignment = MAX(alignment, own);
	}
	return alignment;
}

/* A list's node holds its element after its links, at the element's own alignment. */
static u64 offset_in_node(const struct type *element, u64 links)
{
	u64 alignment = alignment_of(element, &(unsigned){ 0 }) ?: 1;

	return (links * sizeof(u64) + alignment - 1) / alignment * alignment;
}

static const struct type *find_element(const struct type *type, const struct type *first,
				       const struct standard_type *standard)
{
	static const struct type bit = {
		.kind = CTYPE_INTEGER, .name = "bool", .size = 1, .is_boolean = true
	};

	if (standard->kind == STANDARD_TEXT)
		return &type_char;
	if (standard->storage == STORAGE_COUNTED_BITS || standard->storage == STORAGE_BOUNDED_BITS)
		return &bit;
	return type_first_argument(type) ?:
		       first->kind == CTYPE_POINTER && standard->storage != STORAGE_COUNTED_BLOCKS ?
		       first->target :
		       NULL;
}

static bool fits(const struct type *type, const char *name, const struct layout *layout,
		 struct standard_type *standard)
{
	*standard = (struct standard_type){ .kind = layout->kind, .storage = layout->storage };

	const struct type *first = find_offsets(type, layout, standard);

	if (!first || !(standard->element = find_element(type, first, standard)))
		return false;

	u64 size = standard->stride = size_of(standard->element);

	switch (layout->storage) {
	case STORAGE_INLINE: /* an empty std::array has something else there */
		standard->count =
			first->kind == CTYPE_ARRAY ? strtoull(strrchr(name, ',') + 1, NULL, 10) : 0;
		break;
	case STORAGE_FIXED:
		standard->count = strtoull(strrchr(name, ',') + 1, NULL, 10);
		break;
	case STORAGE_COUNTED_BLOCKS:
		standard->count = size && size < 256 ? 4096 / size : 16;
		break;
	case STORAGE_BOUNDED_BLOCKS:
		standard->count = size && size < 512 ? 512 / size : 1;
		break;
	case STORAGE_CIRCLE:
	case STORAGE_CHAIN:
		standard->stride = offset_in_node(standard->element,
						  layout->storage == STORAGE_CIRCLE ? 2 : 1);
		break;
	default:
		break;
	}
	/* Rust and Go have types of no size. An element that is only declared has an unknown one.
	 */
	return size || !type_complete(standard->element)->is_declaration;
}

bool type_find_standard(const struct type *type, struct standard_type *standard)
{
	const char *name = type_full_name(type);

	if (name && streq(name, SIZED_ARRAY_NAME)) {
		type = type_strip(type);
		*standard = (struct standard_type){ STANDARD_SEQUENCE, STORAGE_INLINE,
						    .count = type->count, .element = type->target,
						    .stride = type_size(type->target) };
		return true;
	}
	for (size_t i = 0; name && i < ARRAY_SIZE(layouts); i++)
		if (fnmatch(layouts[i].name, name, FNM_EXTMATCH) == 0 &&
		    fits(type, name, &layouts[i], standard))
			return true;
	return false;
}
