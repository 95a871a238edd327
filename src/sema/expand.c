/* Follows a probe's points through aliases and wildcards, down to sites. */
#include "sema/compiler.h"
#include "sema/refusals.h"

enum {
	ALIAS_DEPTH_LIMIT = 100,
	SITE_LIMIT = 1000000,

	/* Costs for spend(), in proportion to the time and memory that each takes. */
	POINT_COST = 32,
	DERIVATION_COST = 32,
};

/* One step from a probe towards its sites: a point, and the alias that it names. */
struct route {
	const struct route *outer;
	const struct point *point;
	const struct probe *alias; /* NULL at the last step */
	const char *name;	   /* of the alias, with the point's suffix */
	unsigned depth;
};

struct expansion {
	struct compiler *compiler;
	const struct probe *probe;
	struct derivations *derivations;
	size_t work; /* points and sites so far */

	/* Why the last point failed. */
	struct error error;
	struct span failed_at;
	struct point mismatch; /* if it has components, explain() makes .error from it */
};

static bool expand_points(struct expansion *expansion, const struct points *points,
			  const struct point *suffix, const struct route *outer);

static bool same_argument(const struct component *a, const struct component *b)
{
	if (a->type != b->type)
		return false;
	return a->type == TYPE_STRING ? streq(a->string, b->string) : a->number == b->number;
}

/* A `**` can match dots, so all that is left is matched as one text. */
static bool covers_across(const struct component *wanted, size_t wanted_count,
			  const struct component *given, size_t given_count)
{
	AUTO_TEXT struct text pattern = {};
	AUTO_TEXT struct text name = {};

	for (size_t i = 0; i < wanted_count; i++)
		text_printf(&pattern, ".%s", wanted[i].name);
	for (size_t i = 0; i < given_count; i++)
		text_printf(&name, ".%s", given[i].name);
	return glob_matches(text_string(&pattern), text_string(&name)) &&
	       same_argument(&wanted[wanted_count - 1], &given[given_count - 1]);
}

/* How many of the @wanted components cover all of the @given ones; 0 if they do not. */
static size_t cover(const struct component *wanted, size_t wanted_count,
		    const struct component *given, size_t given_count)
{
	size_t at = 0;

	for (; at < given_count; at++) {
		if (at == wanted_count)
			return 0;
		if (strstr(wanted[at].name, "**") && at + 1 < given_count)
			return covers_across(wanted + at, wanted_count - at, given + at,
					     given_count - at) ?
				       wanted_count :
				       0;
		if (!glob_matches(wanted[at].name, given[at].name) ||
		    !same_argument(&wanted[at], &given[at]))
			return 0;
	}
	return at;
}

static void match_aliases(struct compiler *compiler, const char *first, const struct point *point,
			  struct alias_matches *matches)
{
	const struct definitions *aliases = map_get(&compiler->aliases, first);

	vec_for_each(item, &aliases->all) {
		const struct probe *alias = *item;

		if (!spend(compiler, point->span, alias->names.count))
			return;
		vec_for_each(name, &alias->names) {
			size_t used = cover(point->components.items, point->components.count,
					    name->components.items, name->components.count);

			if (used && streq(name->components.items[0].name, first))
				vec_push(matches, (struct alias_match){ alias, name, used });
		}
	}
}

static bool has_glob(const struct point *point)
{
	vec_for_each(component, &point->components)
		if (is_glob(component->name))
			return true;
	return false;
}

/* The aliases whose name is the longest start of @point that any has. */
static struct alias_matches match_exactly(struct compiler *compiler, const struct point *point)
{
	const struct alias_matches *longest = NULL;
	struct alias_matches matches = {};
	u64 hash = 0;

	vec_for_each(component, &point->components) {
		hash = hash_component(hash, component);
		longest = map_get_number(&compiler->alias_names, hash) ?: longest;
	}
	for (size_t i = 0; longest && i < longest->count; i++)
		vec_push(&matches, longest->items[i]);
	return matches;
}

static struct alias_matches find_matches(struct compiler *compiler, const struct point *point)
{
	if (!point->components.items)
		BUG("a probe point is empty");

	const char *first = point->components.items[0].name;
	struct alias_matches matches = {};
	AUTO_VEC struct names firsts = {};
	const char *stars = strstr(first, "**");

	if (stars)
		first = arena_strndup(compiler->arena, first, stars + 1 - first);
	import_definitions(compiler, DEFINES_ALIAS, first);
	if (!has_glob(point))
		return match_exactly(compiler, point);
	if (is_glob(first)) {
		spend(compiler, point->span, compiler->aliases.count);
		map_for_each(entry, &compiler->aliases)
			if (glob_matches(first, entry->name))
				vec_push(&firsts, entry->name);
		names_sort(&firsts);
	} else if (map_get(&compiler->aliases, first)) {
		vec_push(&firsts, first);
	}
	vec_for_each(name, &firsts)
		match_aliases(compiler, *name, point, &matches);
	return matches;
}

/* `a.b.return` means the alias of that name where there is one, and not `a.b` with a suffix. */
static bool has_longer_match(const struct alias_match *match, const struct alias_matches *matches)
{
	vec_for_each(other, matches)
		if (other->used > match->used &&
		    cover(other->name->components.items, other->name->components.count,
			  match->name->components.items, match->name->components.count))
			return true;
	return false;
}

static struct point joined(struct arena *arena, const struct point *point,
			   const struct point *suffix)
{
	struct point whole = *point;

	if (!suffix || !suffix->components.count)
		return whole;
	whole.components = (typeof(whole.components)){};
	vec_for_each(component, &point->components)
		vec_push_in(arena, &whole.components, *component);
	vec_for_each(component, &suffix->components)
		vec_push_in(arena, &whole.components, *component);
	return whole;
}

static void note_failure(struct expansion *expansion, const struct point *point)
{
	expansion->failed_at = point->span;
	expansion->mismatch = (struct point){};
}

static bool expand_alias(struct expansion *expansion, const struct alias_match *match,
			 struct route route)
{
	struct point suffix = {};

	suffix.components.items = route.point->components.items + match->used;
	suffix.components.count = route.point->components.count - match->used;

	struct point name = joined(expansion->compiler->arena, match->name, &suffix);

	route.alias = match->alias;
	route.name = point_name(expansion->compiler->options->resolver, &name);
	for (const struct route *outer = route.outer; outer; outer = outer->outer) {
		if (outer->alias == route.alias || route.depth > ALIAS_DEPTH_LIMIT) {
			note_failure(expansion, route.point);
			return fail(&expansion->error, "the alias %s is %s", route.name,
				    outer->alias == route.alias ? "recursive" :
								  "nested too deeply");
		}
	}
	return expand_points(expansion, &match->alias->points, &suffix, &route);
}

static void check_condition(const struct node *node)
{
	if (node->kind == NODE_ASSIGN || node->kind == NODE_POSTFIX)
		semantic_error(node->span, "a probe's condition cannot change a variable");
	for_each_child(child, node)
		check_condition(child);
}

/* `if (condition) ; else next` */
static const struct node *condition_statement(struct arena *arena, const struct node *condition)
{
	struct node *statement = node_new(arena, NODE_IF, condition->span, 3);

	check_condition(condition);
	statement->children[0] = condition;
	statement->children[1] = node_new(arena, NODE_BLOCK, condition->span, 0);
	statement->children[2] = node_new(arena, NODE_NEXT, condition->span, 0);
	return statement;
}

static u64 count_nodes(const struct node *node)
{
	u64 count = 1;

	for_each_child(child, node)
		count += count_nodes(child);
	return count;
}

/* Conditions come first. The innermost alias has the first prologue and the last epilogue. */
static void add_derivation(struct expansion *expansion, const struct route *route,
			   const struct sites *sites)
{
	struct arena *arena = expansion->compiler->arena;
	struct derivation derivation = { .through_alias = route->outer };
	const struct route *steps[ALIAS_DEPTH_LIMIT + 2];
	size_t count = 0;

	for (; route; route = route->outer) {
		steps[count++] = route;
		if (route->point->condition)
			vec_push_in(arena, &derivation.statements,
				    condition_statement(arena, route->point->condition));
	}
	for (size_t i = 1; i < count; i++)
		if (steps[i]->alias->body)
			vec_push_in(arena, &derivation.statements, steps[i]->alias->body);
	if (expansion->probe->body)
		vec_push_in(arena, &derivation.statements, expansion->probe->body);
	for (size_t i = count - 1; i > 0; i--)
		if (steps[i]->alias->epilogue)
			vec_push_in(arena, &derivation.statements, steps[i]->alias->epilogue);
	derivation.span = steps[count - 1]->point->span;
	spend(expansion->compiler, derivation.span, DERIVATION_COST);
	vec_for_each(statement, &derivation.statements)
		spend(expansion->compiler, derivation.span, count_nodes(*statement));
	vec_for_each(site, sites)
		vec_push_in(arena, &derivation.targets,
			    (struct target){ *site, steps[count - 1]->name ?: (*site)->point });
	vec_push_in(arena, expansion->derivations, derivation);
}

static void offer_aliases(struct compiler *compiler, const struct point *point, size_t depth,
			  struct near *near)
{
	const struct definitions *aliases =
		map_get(&compiler->aliases, point->components.items[0].name);

	if (!depth) {
		map_for_each(entry, &compiler->aliases)
			near_offer(near, entry->name);
		library_offer(compiler->options->environment->library, DEFINES_ALIAS, near);
	}
	for (size_t i = 0; depth && aliases && i < aliases->all.count; i++)
		vec_for_each(name, &((const struct probe *)aliases->all.items[i])->names)
			if (name->components.count > depth &&
			    cover(point->components.items, depth, name->components.items, depth))
				near_offer(near, name->components.items[depth].name);
}

/* Made only on demand, since most points that fail are optional. */
static const char *explain(struct expansion *expansion, const struct point *written)
{
	const struct point *point = &expansion->mismatch;

	if (!point->components.count)
		return expansion->error.text;

	const char *name = point_name(expansion->compiler->options->resolver, written);

	if (refusal_of_point(name)) {
		error_set(&expansion->error, 0, "%s is refused: %s", name, refusal_of_point(name));
		return expansion->error.text;
	}
	name = point_name(expansion->compiler->options->resolver, point);
	/* A mismatch is blamed on the last component for which there are alternatives to offer. */
	for (size_t depth = point->components.count + 1; depth--;) {
		bool is_short = depth == point->components.count;
		struct near near = { .wanted =
					     is_short ? "" : point->components.items[depth].name };

		provider_offer(point, depth, &near);
		if (can_advise(expansion->compiler, expansion->compiler->alias_names.count))
			offer_aliases(expansion->compiler, point, depth, &near);
		if (near.count || !depth) {
			error_set(&expansion->error, 0, "probe point mismatch: %s %s%s%s", name,
				  is_short ? "is incomplete" : "goes wrong at ", near.wanted,
				  near_advice(&near));
			break;
		}
	}
	return expansion->error.text;
}

static bool expand_point(struct expansion *expansion, const struct point *point,
			 const struct route *outer)
{
	if (!spend(expansion->compiler, point->span, POINT_COST))
		return false;

	struct route route = { .outer = outer,
			       .point = point,
			       .depth = outer ? outer->depth + 1 : 0 };
	AUTO_VEC struct alias_matches matches = find_matches(expansion->compiler, point);
	bool found = false, has_alias = matches.count;
	struct sites sites = {};
	struct error error;
	size_t most_used = 0;

	vec_for_each(match, &matches)
		most_used = MAX(most_used, match->used);
	vec_for_each(match, &matches) {
		bool has_rival = match->used < most_used;

		if (expansion->work <= SITE_LIMIT &&
		    spend(expansion->compiler, point->span, has_rival ? matches.count / 16 : 0) &&
		    !(has_rival && has_longer_match(match, &matches)))
			found |= expand_alias(expansion, match, route);
	}

	enum resolution resolution =
		provider_resolve(expansion->compiler->options->resolver, point, &sites, &error);

	expansion->work += 1 + sites.count;
	if (expansion->work > SITE_LIMIT) {
		note_failure(expansion, point);
		return fail(&expansion->error, "a probe has more than %d sites", SITE_LIMIT);
	}
	if (resolution == RESOLVED)
		add_derivation(expansion, &route, &sites);
	if (found || resolution == RESOLVED)
		return true;
	if (has_alias)
		return false;
	note_failure(expansion, point);
	if (resolution == RESOLVED_NO_SITE)
		expansion->error = error;
	else
		expansion->mismatch = *point;
	return false;
}

/* An alias fails if a point that it needs does, or if it is left with no point at all. */
static bool expand_points(struct expansion *expansion, const struct points *points,
			  const struct point *suffix, const struct route *outer)
{
	size_t before = expansion->derivations->count;

	vec_for_each(point, points) {
		struct point whole = joined(expansion->compiler->arena, point, suffix);

		if (expand_point(expansion, &whole, outer)) {
			if (point->sufficient)
				break;
		} else if (!point->optional) {
			expansion->derivations->count = before;
			return false;
		}
	}
	return expansion->derivations->count > before;
}

void expand_probe(struct compiler *compiler, const struct probe *probe,
		  struct derivations *derivations)
{
	struct expansion expansion = { .compiler = compiler,
				       .probe = probe,
				       .derivations = derivations };

	vec_for_each(point, &probe->points) {
		if (expand_point(&expansion, point, NULL)) {
			if (point->sufficient)
				break;
		} else if (compiler->is_too_large) {
			break;
		} else if (point->optional && expansion.work <= SITE_LIMIT) {
			if (compiler->diagnostics->verbosity)
				diag_verbose(1, "Left out an optional probe point: %s",
					     explain(&expansion, point));
		} else {
			semantic_error(point->span, "%s", explain(&expansion, point));
			if (expansion.failed_at.source != point->span.source ||
			    expansion.failed_at.offset != point->span.offset)
				diag_note(expansion.failed_at, "through the alias");
		}
	}
	if (compiler->is_too_large)
		derivations->count = 0;
}
