/*
 * Lists all the functions of a kernel. A listing names each function once, however many copies it
 * has. So one copy that takes a probe is enough, and no line table or body has to be kept.
 */
#include "debuginfo/search/obstacles.h"
#include "debuginfo/search/search.h"

bool code_search_can_list(const struct code_search *search)
{
	const struct code_query *query = search->query;

	return query->only_names && search->has_dwarf && streq(query->function, "*") &&
	       object_kind(search->object) != OBJECT_PROGRAM && !query->lines.count &&
	       !query->label && !query->callee && !query->is_return;
}

static bool is_listed(const struct code_query *query, const struct body *body,
		      const struct code_scope *scope)
{
	if (scope != scope->function || !scope->name[0] ||
	    (scope->parent ? query->only_calls : query->only_inlines) ||
	    (scope->is_tail && !query->only_calls))
		return false;
	return ranges_contain(&body->function->ranges, scope->entry) &&
	       (!query->file || (scope->file && source_file_matches(query->file, scope->file)));
}

/* @sites has, for each function, the first copy that is not refused; or else the last. */
static void list_body(struct code_search *search, struct body *body, struct map *sites)
{
	map_add_number(&search->entries, body->function->entry);
	vec_for_each(each, &body->scopes) {
		const struct code_scope *scope = *each;

		if (!is_listed(search->query, body, scope))
			continue;

		void **known = map_put_number(sites, scope_identity(scope));
		struct code_site *site = *known;

		if (site && !site->refusal)
			continue;
		if (!site)
			vec_push(&search->found,
				 *known = site =
					 arena_new(object_arena(body->object), struct code_site));

		struct code_site copy = code_site_describe(body, scope, scope->entry, 0);

		copy.moment = scope->parent ? MOMENT_INSIDE : MOMENT_ENTRY;
		obstacles_avoid(&copy);
		*site = copy;
		site->body = NULL;
		site->scope = NULL;
	}
}

void code_search_list(struct code_search *search, struct code_sites *sites)
{
	const struct code_query *query = search->query;
	CLEANUP(map_free) struct map by_function = {};

	for (struct dwarf_unit *unit = NULL; (unit = unit_next(search->object, unit));) {
		if (query->file && !unit_mentions_file(unit, query->file))
			continue;
		unit_find_functions(unit);
		vec_for_each(die, &unit->functions) {
			CLEANUP(arena_free) struct arena arena = {};
			struct body *body = body_read(search->object, die, &arena);

			if (body)
				list_body(search, body, &by_function);
		}
	}

	size_t described = search->found.count;

	if (!query->only_inlines)
		code_search_symbols(search);
	vec_for_each(site, &search->found) {
		if (site >= search->found.items + described)
			obstacles_avoid(*site);
		if (!query->only_exported || (*site)->is_exported)
			vec_push(sites, *site);
	}
}
