#include "debuginfo/type/btf.h"

#include <fcntl.h>
#include <linux/btf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"

enum {
	KIND_LIMIT = BTF_KIND_ENUM64 + 1,
	DEPTH_LIMIT = 128,

	/* Indexing the names of a kind costs about as much as this many searches through them. */
	SCANS_BEFORE_INDEX = 6,
};

/* The named records of one kind. Positions count from 1, so that 0 ends a chain. */
struct name_list {
	VEC(u32) ids;
	unsigned scans;
	u32 mask, *heads, *next;
};

struct btf_file {
	struct type_source source; /* first, so that a source is its file */
	struct arena arena;
	struct btf_file *base;

	void *mapping;
	size_t mapping_size;
	struct text bytes; /* if they could not be mapped */

	const char *records, *strings;
	u32 records_size, strings_size;
	u32 first_id, first_string; /* a module's numbers continue the kernel's */
	VEC(u32) offsets;	    /* of each record */
	struct name_list named[KIND_LIMIT];
	struct map types;
};

static const char *string_at(const struct btf_file *btf, u32 offset)
{
	if (offset < btf->first_string)
		btf = btf->base;
	offset -= btf->first_string;
	return offset < btf->strings_size ? btf->strings + offset : "";
}

static const char *name_at(const struct btf_file *btf, u32 offset)
{
	const char *name = string_at(btf, offset);

	return *name ? name : NULL;
}

/* NULL for void, and for an id that is out of range. */
static const struct btf_type *record_of(const struct btf_file *btf, u32 id)
{
	if (id < btf->first_id && btf->base)
		btf = btf->base;
	if (id < btf->first_id || id - btf->first_id >= btf->offsets.count)
		return NULL;
	return (const void *)(btf->records + btf->offsets.items[id - btf->first_id]);
}

static bool scan_records(struct btf_file *btf, struct error *error)
{
	/* What follows a record: a fixed part, and a part for each of its `vlen` items. */
	static const struct {
		u8 fixed, each;
	} tails[KIND_LIMIT] = {
		[BTF_KIND_INT] = { sizeof(u32), 0 },
		[BTF_KIND_ARRAY] = { sizeof(struct btf_array), 0 },
		[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_UNION] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param) },
		[BTF_KIND_VAR] = { sizeof(struct btf_var), 0 },
		[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo) },
		[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag), 0 },
		[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64) },
	};
	u64 offset = 0;

	while (offset + sizeof(struct btf_type) <= btf->records_size) {
		const struct btf_type *record = (const void *)(btf->records + offset);
		u32 kind = BTF_INFO_KIND(record->info);

		if (kind == BTF_KIND_UNKN || kind >= KIND_LIMIT)
			return fail(error, "its BTF has a record of the unknown kind %u", kind);

		u32 list = kind == BTF_KIND_ENUM64 ? BTF_KIND_ENUM : kind;

		/* An enum with no name still has enumerators to be found. */
		if (record->name_off || list == BTF_KIND_ENUM)
			vec_push(&btf->named[list].ids, btf->first_id + btf->offsets.count);
		vec_push(&btf->offsets, offset);
		offset += sizeof(*record) + tails[kind].fixed +
			  (u64)tails[kind].each * BTF_INFO_VLEN(record->info);
	}
	return offset == btf->records_size || fail(error, "its BTF ends inside a record");
}

static const char *record_name(const struct btf_file *btf, u32 id)
{
	return string_at(btf, record_of(btf, id)->name_off);
}

static void index_names(struct btf_file *btf, struct name_list *list)
{
	list->mask = round_up_to_power_of_two(list->ids.count) - 1;
	list->heads = arena_array(&btf->arena, u32, list->mask + 1);
	list->next = arena_array(&btf->arena, u32, list->ids.count + 1);
	for (u32 position = list->ids.count; position; position--) {
		const char *name = record_name(btf, list->ids.items[position - 1]);
		u32 *head = &list->heads[hash_string(0, name) & list->mask];

		list->next[position] = *head;
		*head = position;
	}
}

/* The id of the next record called @name, or 0. *@position starts as 0. */
static u32 next_named(struct btf_file *btf, u32 kind, const char *name, u32 *position)
{
	struct name_list *list = &btf->named[kind];

	if (!*position && !list->heads && ++list->scans > SCANS_BEFORE_INDEX)
		index_names(btf, list);
	for (;;) {
		if (!list->heads)
			*position = *position < list->ids.count ? *position + 1 : 0;
		else if (*position)
			*position = list->next[*position];
		else
			*position = list->heads[hash_string(0, name) & list->mask];
		if (!*position)
			return 0;

		u32 id = list->ids.items[*position - 1];
		const char *candidate = record_name(btf, id);

		if (*candidate == *name && streq(candidate, name))
			return id;
	}
}

static const struct type *type_of(struct btf_file *btf, u32 id, unsigned depth);

static bool has_user_tag(const struct btf_file *btf, u32 id)
{
	const struct btf_type *record = record_of(btf, id);

	return record && BTF_INFO_KIND(record->info) == BTF_KIND_TYPE_TAG &&
	       streq(string_at(btf, record->name_off), "user");
}

static void describe_integer(struct type *type, const struct btf_type *record)
{
	u32 encoding = BTF_INT_ENCODING(*(const u32 *)(record + 1));

	type->is_signed = encoding & BTF_INT_SIGNED;
	type->is_character = record->size == 1 && !(encoding & BTF_INT_BOOL);
}

static bool enum_is_signed(const struct btf_type *record)
{
	return BTF_INFO_KFLAG(record->info);
}

static const struct type *make_type(struct btf_file *btf, u32 id, const struct btf_type *record,
				    unsigned depth)
{
	static const enum type_kind kinds[KIND_LIMIT] = {
		[BTF_KIND_INT] = CTYPE_INTEGER,	      [BTF_KIND_PTR] = CTYPE_POINTER,
		[BTF_KIND_ARRAY] = CTYPE_ARRAY,	      [BTF_KIND_STRUCT] = CTYPE_STRUCT,
		[BTF_KIND_UNION] = CTYPE_UNION,	      [BTF_KIND_ENUM] = CTYPE_ENUM,
		[BTF_KIND_FWD] = CTYPE_STRUCT,	      [BTF_KIND_TYPEDEF] = CTYPE_TYPEDEF,
		[BTF_KIND_VOLATILE] = CTYPE_VOLATILE, [BTF_KIND_CONST] = CTYPE_CONST,
		[BTF_KIND_RESTRICT] = CTYPE_RESTRICT, [BTF_KIND_FUNC_PROTO] = CTYPE_FUNCTION,
		[BTF_KIND_FLOAT] = CTYPE_FLOAT,	      [BTF_KIND_ENUM64] = CTYPE_ENUM,
	};
	u32 kind = BTF_INFO_KIND(record->info);

	if (kind == BTF_KIND_TYPE_TAG || kind == BTF_KIND_FUNC)
		return type_of(btf, record->type, depth + 1);

	struct type *type = type_new(&btf->source, kinds[kind], id);
	const struct btf_array *array = (const void *)(record + 1);

	type->name = name_at(btf, record->name_off);
	switch (kind) {
	case BTF_KIND_INT:
		describe_integer(type, record);
		type->size = record->size;
		break;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		type->is_signed = enum_is_signed(record);
		type->size = record->size;
		break;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_FLOAT:
		type->size = record->size;
		break;
	case BTF_KIND_FWD:
		type->kind = BTF_INFO_KFLAG(record->info) ? CTYPE_UNION : CTYPE_STRUCT;
		type->is_declaration = true;
		break;
	case BTF_KIND_ARRAY:
		type->count = array->nelems;
		type->target = type_of(btf, array->type, depth + 1);
		break;
	case BTF_KIND_PTR:
		type->size = sizeof(u64);
		type->is_user = has_user_tag(btf, record->type);
		/* fall through */
	default:
		type->target = type_of(btf, record->type, depth + 1);
	}
	return type;
}

static const struct type *type_of(struct btf_file *btf, u32 id, unsigned depth)
{
	if (id < btf->first_id && btf->base)
		btf = btf->base;

	const struct btf_type *record = record_of(btf, id);

	if (!record || depth > DEPTH_LIMIT)
		return &type_void;

	const struct type *type = map_get_number(&btf->types, id);

	if (!type) {
		type = make_type(btf, id, record, depth);
		*map_put_number(&btf->types, id) = (void *)type;
	}
	return type;
}

static struct member read_field(struct btf_file *btf, const struct btf_type *record, u32 index)
{
	const struct btf_member *field = (const struct btf_member *)(record + 1) + index;
	const struct btf_type *integer = record_of(btf, field->type);
	struct member member = {
		.name = name_at(btf, field->name_off),
		.type = type_of(btf, field->type, 0),
		.bit_offset = field->offset,
	};

	if (BTF_INFO_KFLAG(record->info)) {
		member.bit_offset = BTF_MEMBER_BIT_OFFSET(field->offset);
		member.bit_size = BTF_MEMBER_BITFIELD_SIZE(field->offset);
	} else if (integer && BTF_INFO_KIND(integer->info) == BTF_KIND_INT) {
		/* The older encoding gives each bit-field an integer type of its own. */
		u32 encoding = *(const u32 *)(integer + 1);

		member.bit_offset += BTF_INT_OFFSET(encoding);
		if (BTF_INT_BITS(encoding) != integer->size * 8)
			member.bit_size = BTF_INT_BITS(encoding);
	}
	return member;
}

static struct member read_enumerator(const struct btf_file *btf, const struct btf_type *record,
				     u32 index)
{
	const struct btf_enum *narrow = (const struct btf_enum *)(record + 1);
	const struct btf_enum64 *wide = (const struct btf_enum64 *)(record + 1);
	struct member member = { .type = &type_long };

	if (BTF_INFO_KIND(record->info) == BTF_KIND_ENUM64) {
		member.name = string_at(btf, wide[index].name_off);
		member.value = (s64)((u64)wide[index].val_hi32 << 32 | wide[index].val_lo32);
	} else {
		member.name = string_at(btf, narrow[index].name_off);
		member.value = enum_is_signed(record) ? (s64)narrow[index].val :
							(s64)(u32)narrow[index].val;
	}
	return member;
}

static void fill(struct type_source *source, struct type *type)
{
	struct btf_file *btf = (struct btf_file *)source;
	const struct btf_type *record = record_of(btf, type->key);
	const struct btf_param *parameters = (const void *)(record + 1);

	for (u32 i = 0; i < BTF_INFO_VLEN(record->info); i++) {
		struct member member = {};

		if (type->kind == CTYPE_ENUM) {
			member = read_enumerator(btf, record, i);
		} else if (type->kind != CTYPE_FUNCTION) {
			member = read_field(btf, record, i);
		} else if (parameters[i].type) {
			member.name = name_at(btf, parameters[i].name_off);
			member.type = type_of(btf, parameters[i].type, 0);
		} else {
			break; /* the `...` */
		}
		vec_push_in(&btf->arena, &type->members, member);
	}
}

static const struct type *find_here(struct btf_file *btf, u32 kind, const char *name)
{
	u32 position = 0, id = next_named(btf, kind, name, &position);

	return id ? type_of(btf, id, 0) : NULL;
}

static const struct type *find(struct type_source *source, enum type_kind kind, const char *name)
{
	static const u32 kinds[] = {
		[CTYPE_STRUCT] = BTF_KIND_STRUCT,
		[CTYPE_UNION] = BTF_KIND_UNION,
		[CTYPE_ENUM] = BTF_KIND_ENUM,
		[CTYPE_TYPEDEF] = BTF_KIND_TYPEDEF,
	};

	for (struct btf_file *btf = (struct btf_file *)source; btf; btf = btf->base) {
		const struct type *type = find_here(btf, kinds[kind], name);

		if (!type && kind == CTYPE_TYPEDEF)
			type = find_here(btf, BTF_KIND_INT, name);
		if (type)
			return type;
	}
	return NULL;
}

static bool find_enumerator(struct type_source *source, const char *name, s64 *value)
{
	for (const struct btf_file *btf = (struct btf_file *)source; btf; btf = btf->base) {
		vec_for_each(id, &btf->named[BTF_KIND_ENUM].ids) {
			const struct btf_type *record = record_of(btf, *id);

			for (u32 i = 0; i < BTF_INFO_VLEN(record->info); i++) {
				struct member enumerator = read_enumerator(btf, record, i);

				if (streq(enumerator.name, name)) {
					*value = enumerator.value;
					return true;
				}
			}
		}
	}
	return false;
}

static void offer(struct type_source *source, struct near *near)
{
	static const u32 kinds[] = { BTF_KIND_STRUCT, BTF_KIND_UNION, BTF_KIND_TYPEDEF };

	for (const struct btf_file *btf = (struct btf_file *)source; btf; btf = btf->base)
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			vec_for_each(id, &btf->named[kinds[i]].ids)
				near_offer(near, record_name(btf, *id));
}

static bool parse(struct btf_file *btf, const char *bytes, size_t size, struct error *error)
{
	const struct btf_header *header = (const void *)bytes;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC)
		return fail(error, "it is not BTF for this kind of machine");

	u64 records = (u64)header->hdr_len + header->type_off;
	u64 strings = (u64)header->hdr_len + header->str_off;

	if (records % sizeof(u32) || records + header->type_len > size ||
	    strings + header->str_len > size ||
	    (header->str_len && bytes[strings + header->str_len - 1]))
		return fail(error, "its BTF header is damaged");
	btf->records = bytes + records;
	btf->records_size = header->type_len;
	btf->strings = bytes + strings;
	btf->strings_size = header->str_len;
	return scan_records(btf, error);
}

static struct btf_file *create(struct btf_file *base)
{
	struct btf_file *btf = xcalloc(1, sizeof(*btf));

	btf->source = (struct type_source){
		.arena = &btf->arena,
		.fill = fill,
		.find = find,
		.find_enumerator = find_enumerator,
		.offer = offer,
	};
	btf->types.arena = &btf->arena;
	btf->base = base;
	btf->first_id = 1 + (base ? base->offsets.count : 0);
	btf->first_string = base ? base->strings_size : 0;
	return btf;
}

static bool load(struct btf_file *btf, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(error, "cannot open %s", path);

	/* Recent kernels let their own BTF be mapped; the others give it a page at a time. */
	void *mapping = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	bool parsed;

	if (mapping != MAP_FAILED) {
		btf->mapping = mapping;
		btf->mapping_size = status.st_size;
		parsed = parse(btf, mapping, status.st_size, error);
	} else {
		text_extend(&btf->bytes, status.st_size);
		text_truncate(&btf->bytes, 0);
		if (!file_read_descriptor(fd, path, &btf->bytes, error))
			return false;
		parsed = parse(btf, btf->bytes.bytes, btf->bytes.length, error);
	}
	return parsed || fail(error, "cannot use %s: %s", path, error->text);
}

struct btf_file *btf_open(const char *path, struct btf_file *base, struct error *error)
{
	struct btf_file *btf = create(base);

	if (load(btf, path, error))
		return btf;
	btf_close(btf);
	return NULL;
}

struct btf_file *btf_open_bytes(const void *bytes, size_t size, struct btf_file *base,
				struct error *error)
{
	struct btf_file *btf = create(base);

	text_add(&btf->bytes, bytes, size);
	if (parse(btf, btf->bytes.bytes, size, error))
		return btf;
	btf_close(btf);
	return NULL;
}

void btf_close(struct btf_file *btf)
{
	if (!btf)
		return;
	if (btf->mapping)
		munmap(btf->mapping, btf->mapping_size);
	for (size_t i = 0; i < KIND_LIMIT; i++)
		vec_free(&btf->named[i].ids);
	vec_free(&btf->offsets);
	text_free(&btf->bytes);
	arena_free(&btf->arena);
	free(btf);
}

struct type_source *btf_types(struct btf_file *btf)
{
	return &btf->source;
}

const struct type *btf_function(struct btf_file *btf, const char *name)
{
	u32 position = 0, prototype = 0, id;

	while ((id = next_named(btf, BTF_KIND_FUNC, name, &position))) {
		if (prototype && prototype != record_of(btf, id)->type)
			return NULL;
		prototype = record_of(btf, id)->type;
	}

	const struct type *type = type_of(btf, prototype, 0);

	return type->kind == CTYPE_FUNCTION ? type : NULL;
}

u32 btf_function_id(struct btf_file *btf, const char *name)
{
	return next_named(btf, BTF_KIND_FUNC, name, &(u32){ 0 });
}

bool btf_has_function(struct btf_file *btf, const char *name)
{
	return btf_function_id(btf, name) != 0;
}

const struct type *btf_variable(struct btf_file *btf, const char *name)
{
	u32 position = 0, id = next_named(btf, BTF_KIND_VAR, name, &position);

	return id && !next_named(btf, BTF_KIND_VAR, name, &position) ?
		       type_of(btf, record_of(btf, id)->type, 0) :
		       NULL;
}

const struct type *btf_typedef(struct btf_file *btf, const char *name)
{
	return find_here(btf, BTF_KIND_TYPEDEF, name);
}

void btf_list_typedefs(struct btf_file *btf, const char *prefix, struct names *names)
{
	vec_for_each(id, &btf->named[BTF_KIND_TYPEDEF].ids)
		if (starts_with(record_name(btf, *id), prefix))
			vec_push(names, record_name(btf, *id));
}
