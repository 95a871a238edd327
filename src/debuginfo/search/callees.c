/* Narrows functions down to their labels, or to the calls that they make. */
#include "base/diag.h"
#include "base/near.h"
#include "debuginfo/search/search.h"

/* Whether @site is the first one seen in its copy of a function. A duplicated copy has several. */
static bool is_new_copy(struct map *seen, const struct code_site *site)
{
	return site->body && map_add_number(seen, (uintptr_t)site->scope->function);
}

/* Whether @scope is part of @function, or of its tail if that was inlined back into it. */
static bool is_part_of(const struct code_scope *scope, const struct code_scope *function)
{
	scope = scope->function;
	while (scope != function && scope->is_tail && scope->parent)
		scope = scope->parent->function;
	return scope == function;
}

static void add_labels(const struct code_site *function, const struct code_scope *scope,
		       struct near *near, struct code_sites *sites)
{
	Dwarf_Die die = scope->die;
	Dwarf_Addr address;

	die_for_each_child(child, &die) {
		const char *name = dwarf_tag(child) == DW_TAG_label ? dwarf_diename(child) : NULL;

		if (!name || dwarf_lowpc(child, &address) ||
		    !ranges_contain(&function->body->function->ranges, address))
			continue;
		near_offer(near, name);
		if (!glob_matches(near->wanted, name))
			continue;
		struct code_site *site =
			code_site_inside(function->body, scope->function, address, 0);

		site->label = name;
		site->line = (int)die_number(child, DW_AT_decl_line, site->line);
		vec_push(sites, site);
	}
}

bool code_search_labels(struct code_search *search, struct error *error)
{
	AUTO_VEC struct code_sites functions = search->found;
	struct near near = { .wanted = search->query->label };
	CLEANUP(map_free) struct map seen = {};

	search->found = (struct code_sites){};
	vec_for_each(function, &functions) {
		if (!is_new_copy(&seen, *function))
			continue;
		vec_for_each(scope, &(*function)->body->scopes) {
			if (is_part_of(*scope, (*function)->scope->function))
				add_labels(*function, *scope, &near, &search->found);
		}
	}
	return search->found.count ||
	       fail(error, "%s has no code at a label that matches %s%s", search->query->function,
		    near.wanted, near_advice(&near));
}

/*
 * A callee's probe sits on the call instruction, where its parameters are already in place. So it
 * needs no test of who called, and calls from elsewhere cost nothing.
 */
static struct code_site *site_of_call(const struct code_site *caller,
				      const struct instruction *instruction)
{
	struct object *object = caller->object;

	if (instruction->kind != INSTRUCTION_CALL &&
	    (instruction->kind != INSTRUCTION_JUMP ||
	     ranges_contain(&caller->body->function->ranges, instruction->target)))
		return NULL;
	if (!is_part_of(body_scope_at(caller->body, instruction->address, NULL),
			caller->scope->function))
		return NULL;

	struct body *body = body_at(object, instruction->target);

	if (!body || body->function->entry != instruction->target || body->function->is_tail ||
	    body->unit->language == LANGUAGE_ASSEMBLY)
		return NULL;
	struct code_site *site = code_site_inside(body, body->function, instruction->target, 0);

	site->scope = body->function;
	site->address = instruction->address;
	site->moment = instruction->kind == INSTRUCTION_CALL ? MOMENT_CALLING : MOMENT_ENTRY;
	return site;
}

static void add_inlined_callees(const struct code_site *caller, struct code_sites *sites)
{
	AUTO_VEC struct code_sites copies = {};

	vec_for_each(each, &caller->body->scopes) {
		const struct code_scope *scope = *each;

		if (scope != scope->function || !scope->parent ||
		    !is_part_of(scope->parent, caller->scope->function))
			continue;
		copies.count = 0;
		code_search_inlines(caller->body, scope, &copies);
		vec_for_each(copy, &copies) {
			if ((*copy)->scope->function == scope)
				vec_push(sites, *copy);
		}
	}
}

static void add_callees(const struct code_site *caller, struct code_sites *sites)
{
	const struct flow *flow = body_flow(caller->body);
	size_t first = sites->count;

	for (size_t i = 0; flow && i < flow->instructions.count; i++) {
		struct code_site *site = site_of_call(caller, &flow->instructions.items[i]);

		if (site)
			vec_push(sites, site);
	}
	add_inlined_callees(caller, sites);
	for (size_t i = first; i < sites->count; i++)
		sites->items[i]->caller = caller->caller ?: caller;
}

static void warn_of_depth(const struct code_search *search)
{
	vec_for_each(site, &search->found) {
		const struct body *named = (*site)->caller->body;

		if (!ranges_contain(&named->function->ranges, (*site)->address)) {
			report_warning_to(
				search->query->diagnostics,
				"a call that a callee of %s makes, as to %s, is seen whoever "
				"called that callee",
				(*site)->caller->function, (*site)->function);
			return;
		}
	}
}

bool code_search_callees(struct code_search *search, struct error *error)
{
	const struct code_query *query = search->query;
	AUTO_VEC struct code_sites all = search->found;
	struct near near = { .wanted = query->callee };
	size_t functions = all.count, next = 0;
	CLEANUP(map_free) struct map seen = {};

	for (unsigned depth = 0; depth < MAX(query->callee_depth, 1) && next < all.count; depth++) {
		for (size_t end = all.count; next < end; next++) {
			if (is_new_copy(&seen, all.items[next]))
				add_callees(all.items[next], &all);
		}
	}
	search->found = (struct code_sites){};
	for (size_t i = functions; i < all.count; i++) {
		near_offer(&near, all.items[i]->function);
		if (glob_matches(query->callee, all.items[i]->function))
			vec_push(&search->found, all.items[i]);
	}
	warn_of_depth(search);
	return search->found.count ||
	       fail(error, "%s makes no direct call to a function of %s that matches %s%s",
		    query->function, object_name(search->object), query->callee,
		    near_advice(&near));
}
