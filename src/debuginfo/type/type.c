#include "debuginfo/type/type.h"

enum {
	/* Damaged debug info can make a type contain itself. No real one nests this deeply. */
	DEPTH_LIMIT = 64,
	MEMBER_VISIT_LIMIT = 1 << 20,
	FALLBACK_LIMIT = 4,
};

#define INTEGER(text, bytes, signedness)                                                           \
	{                                                                                          \
		.kind = CTYPE_INTEGER, .name = (text), .size = (bytes), .is_signed = (signedness), \
		.is_character = (bytes) == 1                                                       \
	}

const struct type type_void = { .kind = CTYPE_VOID, .name = "void" };
const struct type type_char = INTEGER("char", 1, (char)-1 < 0);
const struct type type_int = INTEGER("int", 4, true);
const struct type type_unsigned = INTEGER("unsigned int", 4, false);
const struct type type_long = INTEGER("long int", 8, true);
const struct type type_unsigned_long = INTEGER("long unsigned int", 8, false);

struct type *type_new(struct type_source *source, enum type_kind kind, u64 key)
{
	struct type *type = arena_new(source->arena, struct type);

	*type = (struct type){ .kind = kind, .source = source, .key = key, .target = &type_void };
	return type;
}

const struct type *type_pointer_to(struct arena *arena, const struct type *target)
{
	struct type *type = arena_new(arena, struct type);

	*type = (struct type){ .kind = CTYPE_POINTER, .size = sizeof(u64), .target = target };
	return type;
}

const struct type *type_strip(const struct type *type)
{
	for (unsigned depth = 0; type && depth < DEPTH_LIMIT; depth++) {
		if (type->kind < CTYPE_TYPEDEF)
			return type;
		type = type->target;
	}
	return &type_void;
}

/* A walk over a source and its fallbacks, which opens each only on reaching it. */
struct chain {
	struct type_source *seen[FALLBACK_LIMIT];
	size_t count;
};

static struct type_source *chain_next(struct chain *chain, struct type_source *source)
{
	if (!source->fallback || chain->count == FALLBACK_LIMIT)
		return NULL;
	chain->seen[chain->count++] = source;

	struct type_source *next = source->fallback(source->fallback_data);

	for (size_t i = 0; i < chain->count; i++)
		if (chain->seen[i] == next)
			return NULL;
	return next;
}

const struct type *type_complete(const struct type *type)
{
	type = type_strip(type);
	if (!type->is_declaration || !type->name || !type->source)
		return type;

	/* A type that has a source lives in its arena, and this only fills a cache. */
	struct type *declared = (struct type *)type;
	struct chain chain = {};

	if (type->is_sought)
		return type->definition ?: type;

	const char *name =
		type->source->qualify ? type->source->qualify(type->source, type) : type->name;

	for (struct type_source *source = type->source; source;
	     source = chain_next(&chain, source)) {
		declared->definition = source->find(source, type->kind, name);
		if (declared->definition)
			break;
	}
	declared->is_sought = true;
	return type->definition ?: type;
}

u64 type_size(const struct type *type)
{
	u64 count = 1;

	for (unsigned depth = 0; depth < DEPTH_LIMIT; depth++) {
		type = type_complete(type);
		if (type->kind != CTYPE_ARRAY)
			return count * type->size;
		count *= type->count;
		type = type->target;
	}
	return 0;
}

const struct members *type_members(const struct type *type)
{
	type = type_complete(type);

	bool has_members = type->kind == CTYPE_STRUCT || type->kind == CTYPE_UNION ||
			   type->kind == CTYPE_ENUM || type->kind == CTYPE_FUNCTION;

	if (has_members && type->source && !type->is_filled && !type->is_declaration) {
		struct type *filling = (struct type *)type;

		filling->is_filled = true;
		type->source->fill(type->source, filling);
	}
	return &type->members;
}

const struct variants *type_variants(const struct type *type)
{
	type_members(type);
	return type_complete(type)->variants;
}

const struct type *type_first_argument(const struct type *type)
{
	type_members(type);
	return type_complete(type)->first_argument;
}

const char *type_full_name(const struct type *type)
{
	type = type_complete(type);
	return type->source && type->source->full_name ?
		       type->source->full_name(type->source, type) :
		       NULL;
}

/* A search of every named member, which ends at .wanted or else offers them all to .near. */
struct member_search {
	const char *wanted;
	struct near *near;
	struct member found;
	unsigned visits;
};

static bool search_members(struct member_search *search, const struct type *type, u64 bit_offset,
			   unsigned depth)
{
	type = type_complete(type);
	if ((type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION) || depth == DEPTH_LIMIT ||
	    ++search->visits > MEMBER_VISIT_LIMIT)
		return false;

	const struct members *members = type_members(type);

	/* A class's own members hide those of its bases. */
	vec_for_each(member, members) {
		if (member->name && search->near)
			near_offer(search->near, member->name);
		if (member->name && search->wanted && streq(member->name, search->wanted)) {
			search->found = *member;
			search->found.bit_offset += bit_offset;
			return true;
		}
	}
	vec_for_each(member, members)
		if (!member->name && (!member->virtual_slot || search->near) &&
		    search_members(search, member->type, bit_offset + member->bit_offset,
				   depth + 1))
			return true;
	return false;
}

bool type_find_member(const struct type *type, const char *name, struct member *member)
{
	struct member_search search = { .wanted = name };
	bool found = search_members(&search, type, 0, 0);

	*member = search.found;
	return found;
}

/*
 * A member hides those of the same name in the virtual bases below it, by whatever path they are
 * reached. So the right base is the one with the longest chain of classes that have the name.
 * Returns the length of that chain.
 */
static unsigned choose_virtual_base(struct member_search *search, const struct type *type,
				    unsigned depth, struct member *best)
{
	unsigned longest = 0;

	if (depth == DEPTH_LIMIT || ++search->visits > MEMBER_VISIT_LIMIT ||
	    type_complete(type)->kind != CTYPE_STRUCT)
		return 0;
	vec_for_each(member, type_members(type)) {
		struct member base = {};
		unsigned length =
			member->name ? 0 :
				       choose_virtual_base(search, member->type, depth + 1, &base);

		if (member->virtual_slot) {
			length += search_members(search, member->type, 0, 0);
			base = *member;
		} else {
			base.bit_offset += member->bit_offset;
		}
		if (length > longest) {
			longest = length;
			*best = base;
		}
	}
	return longest;
}

bool type_find_virtual_base(const struct type *type, const char *name, struct member *base)
{
	return choose_virtual_base(&(struct member_search){ .wanted = name }, type, 0, base) > 0;
}

void type_offer_members(const struct type *type, struct near *near)
{
	search_members(&(struct member_search){ .near = near }, type, 0, 0);
}

/* The base types under the names that people write, which are not those that compilers record. */
static const struct type *find_base_type(const char *name)
{
	static const struct type others[] = {
		INTEGER("signed char", 1, true),     INTEGER("unsigned char", 1, false),
		INTEGER("short", 2, true),	     INTEGER("short int", 2, true),
		INTEGER("unsigned short", 2, false), INTEGER("short unsigned int", 2, false),
		INTEGER("unsigned", 4, false),	     INTEGER("long", 8, true),
		INTEGER("unsigned long", 8, false),  INTEGER("long long", 8, true),
		INTEGER("long long int", 8, true),   INTEGER("unsigned long long", 8, false),
	};
	static const struct type *const common[] = {
		&type_void, &type_char, &type_int, &type_unsigned, &type_long, &type_unsigned_long,
	};

	for (size_t i = 0; i < ARRAY_SIZE(common); i++)
		if (streq(common[i]->name, name))
			return common[i];
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (streq(others[i].name, name))
			return &others[i];
	return NULL;
}

const struct type *type_find_here(struct type_source *source, const char *name)
{
	static const struct {
		const char *keyword;
		enum type_kind kind;
	} tags[] = {
		{ "struct ", CTYPE_STRUCT },   { "union ", CTYPE_UNION },
		{ "typedef ", CTYPE_TYPEDEF }, { "enum ", CTYPE_ENUM },
		{ "class ", CTYPE_STRUCT },
	};
	const struct type *type = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(tags); i++)
		if (starts_with(name, tags[i].keyword))
			return source->find(source, tags[i].kind, name + strlen(tags[i].keyword));
	for (size_t i = 0; !type && i < ARRAY_SIZE(tags) - 1; i++)
		type = source->find(source, tags[i].kind, name);
	return type ?: find_base_type(name);
}

static void describe(const struct type *type, struct text *text, unsigned depth)
{
	static const char *const keywords[] = {
		[CTYPE_STRUCT] = "struct ",
		[CTYPE_UNION] = "union ",
		[CTYPE_ENUM] = "enum ",
		[CTYPE_RESTRICT] = NULL,
	};
	static const char *const suffixes[] = {
		[CTYPE_POINTER] = "*",		[CTYPE_REFERENCE] = "&",
		[CTYPE_ARRAY] = "[]",		[CTYPE_CONST] = " const",
		[CTYPE_VOLATILE] = " volatile", [CTYPE_RESTRICT] = " restrict",
		[CTYPE_FUNCTION] = "()",
	};

	if (!type || depth == DEPTH_LIMIT) {
		text_add_string(text, "void");
	} else if (suffixes[type->kind]) {
		describe(type->target, text, depth + 1);
		text_add_string(text, suffixes[type->kind]);
	} else {
		text_printf(text, "%s%s", keywords[type->kind] ?: "", type->name ?: "{...}");
	}
}

void type_describe(const struct type *type, struct text *text)
{
	describe(type, text, 0);
}
