/* What every provider needs: session state, the parts of a point, and new sites. */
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

	vec_for_each(component, &point->components) {
		text_printf(&text, "%s%s", text.length ? "." : "", component->name);
		if (component->type == TYPE_LONG) {
			text_printf(&text, "(%" PRId64 ")", component->number);
		} else if (component->type == TYPE_STRING) {
			text_add_char(&text, '(');
			text_add_quoted(&text, component->string);
			text_add_char(&text, ')');
		}
	}
	return arena_strdup(resolver->arena, text_string(&text));
}

struct site *site_add(struct resolver *resolver, struct sites *sites,
		      const struct provider *provider, const char *point)
{
	struct site *site = arena_new(resolver->arena, struct site);

	site->provider = provider;
	site->point = arena_strdup(resolver->arena, point);
	site->trigger = TRIGGER_KERNEL;
	vec_push_in(resolver->arena, sites, site);
	return site;
}

static void site_set(struct resolver *resolver, struct site *site, struct site_constant constant)
{
	struct site_constant *old = (struct site_constant *)site_constant(site, constant.name);

	if (old)
		*old = constant;
	else
		vec_push_in(resolver->arena, &site->constants, constant);
}

void site_set_string(struct resolver *resolver, struct site *site, const char *name,
		     const char *string)
{
	site_set(resolver, site, (struct site_constant){ .name = name, .string = string });
}

void site_set_number(struct resolver *resolver, struct site *site, const char *name, s64 number)
{
	site_set(resolver, site, (struct site_constant){ .name = name, .number = number });
}

const struct site_constant *site_constant(const struct site *site, const char *name)
{
	vec_for_each(constant, &site->constants)
		if (streq(constant->name, name))
			return constant;
	return NULL;
}

enum lookup site_no_variable(struct access *access, const char *name, const char *unit,
			     struct place *place)
{
	const struct provider *provider = access->site->provider;
	struct near near = { .wanted = name, .sigil = '$' };
	struct names names = {};

	if (unit) {
		const char *global = arena_printf(access->resolver->arena, "%s@%s", name, unit);

		return lookup_from(place_global(access, global, NULL, place));
	}
	if (provider->variables) {
		provider->variables(access, VARIABLE_PARAMETER, &names);
		provider->variables(access, VARIABLE_RETURN, &names);
	}
	vec_for_each(other, &names)
		near_offer(&near, *other);
	error_set(access->error, 0, "%s has no variable '$%s'%s", access->site->point, name,
		  near_advice(&near));
	return LOOKUP_FAILED;
}

size_t argument_position(const char *name)
{
	if (!starts_with(name, "arg") || name[strlen("arg")] < '1' || name[strlen("arg")] > '9')
		return 0;

	char *end;
	size_t position = strtoul(name + strlen("arg"), &end, 10);

	return *end ? 0 : position;
}

void sites_tell_skipped(struct resolver *resolver, size_t count, size_t of, const char *example)
{
	u64 *total = resolver_state(resolver, "skipped sites", sizeof(*total), NULL);

	*total += count;
	report_loss_to(resolver->diagnostics, "sites", *total,
		       "skipped %zu of %zu probe sites, such as %s", count, of, example);
}
