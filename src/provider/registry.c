/* The table of providers, and the matching of probe points against their forms. */
#include "provider/provider.h"

static const struct provider *const providers[] = {
#define PROVIDER(name) &name##_provider,
#include "provider/providers.def"
#undef PROVIDER
};

enum {
	COMPONENT_LIMIT = 12,
	FORM_LIMIT = 1024,
};

/* A form whose braces have been expanded, split into its components. */
struct form {
	char names[FORM_LIMIT];
	struct component components[COMPONENT_LIMIT];
	size_t count;
};

/* A walk over the forms whose first .depth components fit those of a point. */
struct walk {
	const struct point *point;
	size_t depth;
	void (*visit)(struct walk *walk, const struct form *form);
	const struct provider *provider;

	struct resolver *resolver;
	struct sites *sites;
	struct error *error;
	enum resolution resolution;
	struct near *near;
	struct text *text;
};

static void form_parse(struct form *form, const char *text, size_t length)
{
	char *rest = memcpy(form->names, text, length);

	rest[length] = '\0';
	for (form->count = 0; length && rest && form->count < COMPONENT_LIMIT; form->count++) {
		char *name = strsep(&rest, "."), *argument = strchr(name, '(');
		struct component *component = &form->components[form->count];

		*component = (struct component){ .name = name };
		if (argument) {
			component->type = argument[1] == 's' ? TYPE_STRING : TYPE_LONG;
			*argument = '\0';
		}
	}
}

static bool form_agrees(const struct form *form, const struct walk *walk)
{
	for (size_t i = 0; i < MIN(form->count, walk->depth); i++) {
		const struct component *have = &form->components[i];
		const struct component *want = &walk->point->components.items[i];

		if (have->type != want->type)
			return false;
		if (!streq(have->name, want->name) && !streq(have->name, "*") &&
		    !(is_glob(want->name) && glob_matches(want->name, have->name)))
			return false;
	}
	return true;
}

/* The comma or closing brace that ends the alternative at @text. */
static const char *alternative_end(const char *text)
{
	for (unsigned depth = 0; depth || (*text != ',' && *text != '}'); text++) {
		if (!*text)
			BUG("a provider's form has unbalanced braces");
		depth += (*text == '{') - (*text == '}');
	}
	return text;
}

/* Expands the first braces of @text, unless the components before them already disagree. */
static void walk_form(struct walk *walk, const char *text)
{
	const char *open = strchr(text, '{');
	const char *fixed_end = open ? memrchr(text, '.', open - text) ?: text : strchr(text, '\0');
	struct form form;

	if (strlen(text) >= FORM_LIMIT)
		BUG("a provider's form is too long");
	form_parse(&form, text, fixed_end - text);
	if (!form_agrees(&form, walk))
		return;
	if (!open) {
		walk->visit(walk, &form);
		return;
	}

	const char *close = open;
	char expanded[FORM_LIMIT];

	while (*close != '}')
		close = alternative_end(close + 1);
	for (const char *start = open + 1, *end; start <= close; start = end + 1) {
		char *at = mempcpy(expanded, text, open - text);

		end = alternative_end(start);
		at = mempcpy(at, start, end - start);
		memcpy(at, close + 1, strlen(close + 1) + 1);
		walk_form(walk, expanded);
	}
}

static void walk_forms(struct walk *walk)
{
	for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
		walk->provider = providers[i];
		for (const char *const *form = providers[i]->forms; *form; form++)
			walk_form(walk, *form);
	}
}

static void resolve_form(struct walk *walk, const struct form *form)
{
	if (form->count != walk->depth)
		return;

	struct arena *arena = walk->resolver->arena;
	struct point *point = arena_copy(arena, walk->point, sizeof(*point));
	size_t before = walk->sites->count;
	struct error error = {};

	point->components.items =
		arena_copy(arena, point->components.items, form->count * sizeof(struct component));
	point->components.capacity = form->count;
	for (size_t i = 0; i < form->count; i++) {
		struct component *component = &point->components.items[i];
		const char *name = form->components[i].name;

		component->name = arena_strdup(arena, streq(name, "*") ? component->name : name);
	}
	if (walk->provider->resolve(walk->resolver, point, walk->sites, &error)) {
		walk->resolution = RESOLVED;
		return;
	}
	walk->sites->count = before;
	if (walk->resolution == RESOLVED_NO_FORM) {
		walk->resolution = RESOLVED_NO_SITE;
		*walk->error = error;
	}
}

/* `a**b` is `a*b`, or else `a*` followed by `**b`. */
static void resolve_point(struct walk *walk, const struct point *point)
{
	const struct component *given = point->components.items;
	size_t count = point->components.count, at = 0;

	while (at < count && !strstr(given[at].name, "**"))
		at++;
	if (at == count) {
		walk->point = point;
		walk->depth = count;
		walk_forms(walk);
		return;
	}
	if (count > COMPONENT_LIMIT)
		return;

	const char *name = given[at].name, *stars = strstr(name, "**");
	const char *tail = stars + strspn(stars, "*");
	AUTO_FREE char *joined = xasprintf("%.*s*%s", (int)(stars - name), name, tail);
	AUTO_FREE char *head = xasprintf("%.*s*", (int)(stars - name), name);
	AUTO_FREE char *rest = xasprintf("**%s", tail);
	struct component components[COMPONENT_LIMIT + 1];
	struct point variant = *point;

	variant.components.items = memcpy(components, given, count * sizeof(*given));
	components[at].name = joined;
	resolve_point(walk, &variant);

	memcpy(components + at + 1, given + at, (count - at) * sizeof(*given));
	components[at] = (struct component){ .name = head };
	components[at + 1].name = rest;
	variant.components.count++;
	resolve_point(walk, &variant);
}

enum resolution provider_resolve(struct resolver *resolver, const struct point *point,
				 struct sites *sites, struct error *error)
{
	struct walk walk = {
		.visit = resolve_form,
		.resolver = resolver,
		.sites = sites,
		.error = error,
		.resolution = RESOLVED_NO_FORM,
	};

	resolve_point(&walk, point);
	return walk.resolution;
}

static void offer_form(struct walk *walk, const struct form *form)
{
	if (form->count > walk->depth && !streq(form->components[walk->depth].name, "*"))
		near_offer(walk->near, form->components[walk->depth].name);
}

void provider_offer(const struct point *point, size_t depth, struct near *near)
{
	walk_forms(&(struct walk){
		.point = point,
		.depth = MIN(depth, point->components.count),
		.visit = offer_form,
		.near = near,
	});
}

static void list_form(struct walk *walk, const struct form *form)
{
	for (size_t i = 0; i < form->count; i++) {
		enum value_type type = form->components[i].type;

		text_printf(walk->text, "%s%s%c", form->components[i].name,
			    type == TYPE_STRING ? "(string)" :
			    type		? "(number)" :
						  "",
			    i + 1 < form->count ? '.' : '\n');
	}
}

void provider_list_forms(struct text *text)
{
	walk_forms(&(struct walk){ .visit = list_form, .text = text });
}
