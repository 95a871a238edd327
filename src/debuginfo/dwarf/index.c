#include "debuginfo/dwarf/index.h"

#include <sys/stat.h>

#include "base/diag.h"
#include "debuginfo/dwarf/cache.h"
#include "debuginfo/dwarf/name_table.h"
#include "debuginfo/name/function_name.h"

enum {
	FORMAT_VERSION = 2,
	CACHED_FROM_SIZE = 4 << 20, /* less DWARF than this is scanned in a few milliseconds */
	SAMPLE_SIZE = 4096,
	ORIGIN_SLOTS = 1024
};

/* A unit is stored as the offset of its first DIE, above these flags. */
enum {
	UNIT_IS_SHARED = 1, /* in the file that dwz made */
	UNIT_IS_OLD_TYPE = 2,
	UNIT_FLAG_BITS = 2
};

struct index {
	Dwarf *dwarf;
	void *block;
	struct name_table table;
	char *gap;
};

struct builder {
	struct index *index;
	struct name_table_draft draft;
	struct scan_records records;
	Dwarf_Die root;
	VEC(const char *) prefixes; /* of each record in the unit: its qualified name, once known */

	/* A kernel defines each type a thousand times. These caches save repeated look-ups. */
	u8 *kinds_by_string;
	size_t string_count;
	struct {
		u32 unit, origin;
		struct draft_name *name, *base;
	} origins[ORIGIN_SLOTS];
};

static const char *record_name(struct builder *builder, const struct scan_record *record)
{
	Dwarf_Die die;

	return unit_die(&builder->root, record->die, &die) ? dwarf_diename(&die) : NULL;
}

static struct name_entry make_entry(const struct builder *builder, enum scan_kind kind, u32 die,
				    bool is_nested)
{
	return (struct name_entry){ builder->draft.units.count - 1, kind, is_nested, die };
}

/* The name of a template's instance without its arguments; NULL for any other function. */
static const char *base_of(struct builder *builder, const char *name)
{
	AUTO_TEXT struct text base = {};

	if (!strpbrk(name, "<[ "))
		return NULL;
	function_name_add_base(&base, name, false);
	if (!base.length || streq(base.bytes, name))
		return NULL;

	const struct draft_name *known = map_get(&builder->draft.by_text, base.bytes);

	return known ? known->text : arena_strdup(&builder->draft.arena, base.bytes);
}

static void add_inline_once(struct builder *builder, struct draft_name *name, u32 function)
{
	u64 place = (u64)builder->draft.units.count << 32 | function;

	if (name->last_seen != place)
		name_table_add(&builder->draft, name,
			       make_entry(builder, SCAN_INLINE, function, false));
	name->last_seen = place;
}

static void add_inline(struct builder *builder, const struct scan_record *record)
{
	typeof(&builder->origins[0]) slot = &builder->origins[record->origin % ORIGIN_SLOTS];
	u32 unit = builder->draft.units.count;

	if (record->parent == SCAN_NO_PARENT ||
	    builder->records.items[record->parent].kind != SCAN_FUNCTION)
		return;
	if (!record->origin || slot->origin != record->origin || slot->unit != unit) {
		const char *text = record_name(builder, record);

		if (!text)
			return;
		slot->unit = unit;
		slot->origin = record->origin;
		slot->name = name_table_intern(&builder->draft, text);
		text = base_of(builder, text);
		slot->base = text ? name_table_intern(&builder->draft, text) : NULL;
	}
	add_inline_once(builder, slot->name, builder->records.items[record->parent].die);
	if (slot->base)
		add_inline_once(builder, slot->base, builder->records.items[record->parent].die);
}

static void add_named(struct builder *builder, const char *text, struct name_entry entry)
{
	struct draft_name *name = name_table_intern(&builder->draft, text);
	u32 bit = 1U << (2 * entry.kind + entry.is_nested);

	if (entry.kind >= SCAN_STRUCT && entry.kind != SCAN_CODELESS && name->kinds_seen & bit)
		return;
	name->kinds_seen |= bit;
	name_table_add(&builder->draft, name, entry);
}

/* The qualified name of a record. A parent precedes its children, so the recursion ends. */
static const char *qualify(struct builder *builder, s32 number)
{
	const struct scan_record *record = &builder->records.items[number];

	while (builder->prefixes.count <= (size_t)number)
		vec_push(&builder->prefixes, NULL);
	if (!builder->prefixes.items[number]) {
		const char *outer =
			record->parent == SCAN_NO_PARENT ? "" : qualify(builder, record->parent);
		const char *name = record_name(builder, record);

		builder->prefixes.items[number] =
			!name	  ? outer :
			!outer[0] ? name :
				    arena_printf(&builder->draft.arena, "%s::%s", outer, name);
	}
	return builder->prefixes.items[number];
}

static bool was_seen(struct builder *builder, const struct scan_record *record)
{
	if (!record->name || record->name > builder->string_count)
		return false;
	u8 *kinds = &builder->kinds_by_string[record->name - 1];
	bool seen = *kinds & INDEX_KIND(record->kind);

	*kinds |= INDEX_KIND(record->kind);
	return seen;
}

static void add_record(struct builder *builder, s32 number, bool has_main_strings)
{
	const struct scan_record *record = &builder->records.items[number], *target = record;

	if (record->kind == SCAN_INLINE) {
		add_inline(builder, record);
		return;
	}
	if (record->kind == SCAN_ENUMERATOR && record->parent != SCAN_NO_PARENT)
		target = &builder->records.items[record->parent];
	bool is_function = record->kind == SCAN_FUNCTION || record->kind == SCAN_CODELESS;
	bool is_nested = target->parent != SCAN_NO_PARENT && !is_function;

	if (record->kind == SCAN_NAMESPACE ||
	    (!is_nested && has_main_strings && was_seen(builder, record)))
		return;
	const char *text = record_name(builder, record);

	if (!text)
		return;
	add_named(builder, text, make_entry(builder, record->kind, target->die, is_nested));

	const char *base = is_function ? base_of(builder, text) : NULL;

	if (base)
		add_named(builder, base, make_entry(builder, record->kind, target->die, false));
	if (is_nested && record->kind != SCAN_ENUMERATOR && !streq(qualify(builder, number), text))
		add_named(builder, qualify(builder, number),
			  make_entry(builder, record->kind, target->die, false));
}

static void note_gap(struct index *index, Dwarf_Die *root, bool is_missing)
{
	Dwarf_Attribute name;

	if (index->gap)
		return;
	if (is_missing && (dwarf_attr(root, DW_AT_dwo_name, &name) ||
			   dwarf_attr(root, DW_AT_GNU_dwo_name, &name)))
		index->gap = xasprintf("the split debug info %s is missing or from another build",
				       dwarf_formstring(&name) ?: "");
	else
		index->gap = xasprintf("the debug info of %s is damaged",
				       dwarf_diename(root) ?: "a unit");
}

static void add_units(struct builder *builder, Dwarf *dwarf, unsigned flags)
{
	Dwarf_Die root, split;
	Dwarf_Half version;
	u8 type;

	for (Dwarf_CU *unit = NULL;
	     builder->draft.units.count < NAME_TABLE_UNIT_LIMIT &&
	     dwarf_get_units(dwarf, unit, &unit, &version, &type, &root, &split) == 0;) {
		if (!root.addr)
			continue;
		if (type == DW_UT_skeleton && !split.addr) {
			note_gap(builder->index, &root, true);
			continue;
		}
		vec_push(&builder->draft.units,
			 dwarf_dieoffset(&root) << UNIT_FLAG_BITS | flags |
				 (version < 5 && type == DW_UT_type ? UNIT_IS_OLD_TYPE : 0));
		builder->root = type == DW_UT_skeleton ? split : root;
		builder->prefixes.count = 0;
		if (!unit_scan(&builder->root, &builder->records))
			note_gap(builder->index, &builder->root, false);
		for (size_t i = 0; i < builder->records.count; i++)
			add_record(builder, (s32)i, !flags && type != DW_UT_skeleton);
	}
}

static void *build(struct index *index, size_t *size)
{
	AUTO_FREE struct builder *builder = xcalloc(1, sizeof(*builder));

	builder->index = index;
	builder->string_count = dwarf_section(index->dwarf, ".debug_str").size;
	builder->kinds_by_string = xcalloc(builder->string_count + 1, 1);
	add_units(builder, index->dwarf, 0);
	if (dwarf_getalt(index->dwarf))
		add_units(builder, dwarf_getalt(index->dwarf), UNIT_IS_SHARED);
	free(builder->kinds_by_string);
	vec_free(&builder->records);
	vec_free(&builder->prefixes);
	return name_table_finish(&builder->draft, size);
}

/* One build ID can go with different DWARF: before and after dwz, or with its paths rewritten. */
static u64 fingerprint(struct bytes info)
{
	u64 hash = hash_number(FORMAT_VERSION, info.size);

	return hash_bytes(hash_bytes(hash, info.start, SAMPLE_SIZE),
			  info.start + info.size - SAMPLE_SIZE, SAMPLE_SIZE);
}

/* Anyone can give a file any build ID, so the owner is part of the key. */
static char *cache_name(const struct object *object)
{
	struct stat status = {};

	fstat(object_descriptor(object), &status);
	return xasprintf("%s.%u.index", build_id_format(object_build_id(object)).digits,
			 status.st_uid);
}

static void load_or_build(struct index *index, struct object *object)
{
	struct bytes info = dwarf_section(index->dwarf, ".debug_info");
	bool is_cached = info.size >= CACHED_FROM_SIZE && object_build_id(object)->size;
	AUTO_FREE char *name = cache_name(object);
	u64 start = monotonic_ns();
	size_t size;

	if (is_cached && (index->block = cache_load(name, fingerprint(info), &size)) &&
	    name_table_open(&index->table, index->block, size)) {
		diag_verbose(2, "read the index of %s from the cache", object_name(object));
		return;
	}
	free(index->block);
	index->block = build(index, &size);
	if (!name_table_open(&index->table, index->block, size))
		BUG("the index of %s is not sound", object_name(object));
	if (is_cached && !index->gap)
		cache_store(name, fingerprint(info), index->block, size);
	diag_verbose(2, "indexed %s in %" PRIu64 " ms", object_name(object),
		     (monotonic_ns() - start) / 1000000);
}

static void destroy_index(void *state)
{
	struct index *index = state;

	free(index->block);
	free(index->gap);
}

struct index *index_open(struct object *object, struct error *error)
{
	void **state = object_state(object, "index", destroy_index);
	Dwarf *dwarf = object_dwarf(object, error);

	if (dwarf && !*state) {
		struct index *index = *state = arena_new(object_arena(object), struct index);

		index->dwarf = dwarf;
		load_or_build(index, object);
	}
	return *state;
}

const char *index_gap(const struct index *index)
{
	return index->gap;
}

static bool find_die(const struct index *index, const struct name_entry *entry, Dwarf_Die *die)
{
	u64 unit = index->table.units[entry->unit], offset = unit >> UNIT_FLAG_BITS;
	Dwarf *dwarf = unit & UNIT_IS_SHARED ? dwarf_getalt(index->dwarf) : index->dwarf;
	Dwarf_Die root, split;
	u8 type;

	if (!(unit & UNIT_IS_OLD_TYPE ? dwarf_offdie_types(dwarf, offset, &root) :
					dwarf_offdie(dwarf, offset, &root)) ||
	    dwarf_cu_info(root.cu, NULL, &type, NULL, &split, NULL, NULL, NULL))
		return false;
	if (type != DW_UT_skeleton)
		return unit_die(&root, entry->die, die);
	return split.addr && unit_die(&split, entry->die, die);
}

static void add_matches(const struct index *index, u32 name, unsigned kinds,
			struct index_matches *matches)
{
	const struct name_table *table = &index->table;
	Dwarf_Die die;

	for (u32 i = table->rows[name].first_entry; i < table->rows[name + 1].first_entry; i++) {
		const struct name_entry *entry = &table->entries[i];

		if (kinds & INDEX_KIND(entry->kind) && find_die(index, entry, &die))
			vec_push(matches,
				 (struct index_match){ entry->kind, die, entry->is_nested });
	}
}

void index_find_name(struct index *index, const char *name, unsigned kinds,
		     struct index_matches *matches)
{
	s64 found = name_table_find(&index->table, name);

	if (found >= 0)
		add_matches(index, found, kinds, matches);
}

void index_find(struct index *index, const char *pattern, unsigned kinds,
		struct index_matches *matches)
{
	const struct name_table *table = &index->table;
	size_t fixed = strcspn(pattern, "*?[\\");

	if (!pattern[fixed]) {
		index_find_name(index, pattern, kinds, matches);
		return;
	}
	for (u32 i = 0; i < table->name_count; i++) {
		const char *name = table->text + table->rows[i].text;

		/* Go has names such as main.(*T).Method, which are not meant as patterns. */
		if (strncmp(name, pattern, fixed) == 0 &&
		    (glob_matches(pattern, name) || streq(pattern, name)))
			add_matches(index, i, kinds, matches);
	}
}

void index_offer(const struct index *index, unsigned kinds, struct near *near)
{
	const struct name_table *table = &index->table;

	for (u32 name = 0; name < table->name_count; name++) {
		for (u32 i = table->rows[name].first_entry; i < table->rows[name + 1].first_entry;
		     i++) {
			if (kinds & INDEX_KIND(table->entries[i].kind)) {
				near_offer(near, table->text + table->rows[name].text);
				break;
			}
		}
	}
}
