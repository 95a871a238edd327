/* Finds where a member has gone, for scripts that were written for an older version of a struct. */
#include "provider/place/private.h"

enum {
	NESTING_LIMIT = 3,
	VISIT_LIMIT = 2000, /* structs; damaged debug info can make one contain itself */
};

static const struct moved_member {
	const char *type, *name, *ways;
} moved_members[] = {
#define MOVED(type, name, ways) { #type, #name, ways },
#include "provider/place/moved.def"
#undef MOVED
};

static bool has_way(const struct type *type, const char *way)
{
	AUTO_FREE char *steps = xstrdup(way);
	struct member member = { .type = type };
	char *rest;

	for (char *step = strtok_r(steps, "->", &rest); step; step = strtok_r(NULL, "->", &rest)) {
		type = type_strip(member.type);
		if (!type_find_member(type->kind == CTYPE_POINTER ? type->target : type, step,
				      &member))
			return false;
	}
	return true;
}

/* If @type has one of the @ways, which spaces separate, adds the first such to @found. */
static bool try_ways(const struct type *type, const char *ways, struct text *found)
{
	AUTO_FREE char *list = xstrdup(ways);

	for (char *rest = list; rest;) {
		const char *way = strsep(&rest, " ");

		if (has_way(type, way)) {
			text_printf(found, "->%s", way);
			return true;
		}
	}
	return false;
}

static bool find_listed(const struct type *type, const char *name, struct text *found)
{
	for (size_t i = 0; type->name && i < ARRAY_SIZE(moved_members); i++)
		if (streq(moved_members[i].type, type->name) && streq(moved_members[i].name, name))
			return try_ways(type, moved_members[i].ways, found);
	return false;
}

/* The kernel hides a member behind underscores, and has macros for those that all sockets share. */
static bool find_respelt(const struct type *type, const char *name, struct text *found)
{
	AUTO_TEXT struct text ways = {};

	text_printf(&ways, "__%s _%s", name, name);
	if (starts_with(name, "sk_"))
		text_printf(&ways, " __sk_common->skc_%s", name + strlen("sk_"));
	return try_ways(type, text_string(&ways), found);
}

struct nested_search {
	const char *name;
	struct text *found;
	unsigned visits;
};

/* Looks in the structs that lie exactly @depth named members inside @type, which @way leads to. */
static void find_nested(struct nested_search *search, const struct type *type, const char *way,
			unsigned depth)
{
	type = type_complete(type);
	if ((type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION) ||
	    search->visits++ > VISIT_LIMIT)
		return;
	if (!depth) {
		if (type_find_member(type, search->name, &(struct member){}))
			text_printf(search->found, "%s%s->%s", search->found->length ? " or " : "",
				    way, search->name);
		return;
	}
	vec_for_each(member, type_members(type)) {
		AUTO_FREE char *further =
			member->name ? xasprintf("%s->%s", way, member->name) : NULL;

		find_nested(search, member->type, further ?: way, depth - (further != NULL));
	}
}

void advise_moved_member(const struct type *type, const char *name, struct error *error)
{
	AUTO_TEXT struct text found = {};
	struct nested_search search = { name, .found = &found };

	if (find_listed(type, name, &found) || find_respelt(type, name, &found)) {
		error_append(error, "\nin its place there is %s", found.bytes);
		return;
	}
	for (unsigned depth = 1; depth <= NESTING_LIMIT && !found.length; depth++)
		find_nested(&search, type, "", depth);
	if (found.length)
		error_append(error, "\nit is in a nested struct: %s", found.bytes);
}
