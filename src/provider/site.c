/* What every provider needs: session state, the parts of a point, and new sites. */
#include "debuginfo/elf/objects.h"
#include "provider/provider.h"

void *resolver_state(struct resolver *resolver, const char *name, size_t size,
		     void (*destroy)(void *state))
{
	void *state = map_get(&resolver->states, name);

	if (state)
		return state;
	state = arena_alloc(resolver->arena, size);
	*map_put(&resolver->states, arena_strdup(resolver->arena, name)) = state;
	if (destroy)
		vec_push(&resolver->cleanups, (struct resolver_cleanup){ destroy, state });
	return state;
}

void resolver_finish(struct resolver *resolver)
{
	/* Later states may refer to earlier ones. */
	while (resolver->cleanups.count) {
		struct resolver_cleanup last = resolver->cleanups.items[--resolver->cleanups.count];

		last.destroy(last.state);
	}
	vec_free(&resolver->cleanups);
	map_free(&resolver->states);
}

static void destroy_objects(void *state)
{
	objects_destroy(*(struct objects **)state);
}

struct objects *resolver_objects(struct resolver *resolver)
{
	struct objects **objects =
		resolver_state(resolver, "objects", sizeof(struct objects *), destroy_objects);

	if (*objects)
		return *objects;
	*objects = objects_create(resolver->sysroot, resolver->release);
	if (resolver->container || resolver->target)
		objects_set_target(*objects, resolver->container ?: resolver->target);
	return *objects;
}

const struct component *point_find(const struct point *point, const char *name)
{
	vec_for_each(component, &point->components)
		if (streq(component->name, name))
			return component;
	return NULL;
}

const char *point_name(struct resolver *resolver, const struct point *point)
{
	AUTO_TEXT struct text text = {};

	point_print(&(struct point){ .components = point->components }, &text);
	return arena_strdup(resolver->arena, text_string(&text));
}

struct site *site_add(struct resolver *resolver, struct sites *sites,
		      const struct provider *provider, const char *point)
{
	struct site *site = arena_new(resolver->arena, struct site);

	site->provider = provider;
	site->point = arena_strdup(resolver->arena, point);
	site->trigger = TRIGGER_KERNEL;
	site->module = "kernel";
	vec_push_in(resolver->arena, sites, site);
	return site;
}

static void site_set(struct resolver *resolver, struct site *site, struct site_value value)
{
	if (site_constant(site, value.constant) ||
	    site_constants[value.constant].detail != (value.string ? TYPE_STRING : TYPE_LONG))
		BUG("site constant %d is set twice, or with the wrong type", value.constant);
	vec_push_in(resolver->arena, &site->constants, value);
}

void site_set_string(struct resolver *resolver, struct site *site, enum site_constant constant,
		     const char *string)
{
	site_set(resolver, site, (struct site_value){ constant, .string = string ?: "" });
}

void site_set_number(struct resolver *resolver, struct site *site, enum site_constant constant,
		     s64 number)
{
	site_set(resolver, site, (struct site_value){ constant, .number = number });
}

const struct site_value *site_constant(const struct site *site, enum site_constant constant)
{
	vec_for_each(value, &site->constants)
		if (value->constant == constant)
			return value;
	return NULL;
}

void site_offer_variables(struct access *access, struct near *near)
{
	const struct provider *provider = access->site->provider;
	struct names names = {};

	for (unsigned kind = VARIABLE_PARAMETER; provider->variables && kind <= VARIABLE_RETURN;
	     kind <<= 1)
		provider->variables(access, kind, &names);
	vec_for_each(name, &names)
		near_offer(near, *name);
	hidden_variables_offer(near);
}

enum lookup site_no_variable(struct access *access, const char *name)
{
	struct near near = { .wanted = name, .sigil = '$' };

	site_offer_variables(access, &near);
	return lookup_fail(access, "%s has no variable '$%s'%s", access->site->point, name,
			   near_advice(&near));
}

void sites_report_skipped(struct resolver *resolver, size_t count, size_t of, const char *example)
{
	u64 *total = resolver_state(resolver, "skipped sites", sizeof(*total), NULL);

	*total += count;
	report_loss_to(resolver->diagnostics, "sites", *total,
		       "skipped %zu of %zu probe sites, such as %s", count, of, example);
}

char *sites_describe(const struct site *first, size_t count)
{
	if (count == 1)
		return xstrdup(first->point);
	return xasprintf("%s and %zu more site%s", first->point, count - 1, count == 2 ? "" : "s");
}
