/* begin, end, error and never. */
#include "provider/provider.h"

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    UNUSED struct error *error)
{
	static const char *const names[] = {
		[TRIGGER_BEGIN] = "begin",
		[TRIGGER_END] = "end",
		[TRIGGER_ERROR] = "error",
		[TRIGGER_NEVER] = "never",
	};
	const struct component *component = &point->components.items[0];
	struct site *site =
		site_add(resolver, sites, &lifecycle_provider, point_name(resolver, point));

	for (size_t trigger = 0; trigger < ARRAY_SIZE(names); trigger++)
		if (streq(component->name, names[trigger]))
			site->trigger = trigger;
	site->sequence = component->type == TYPE_LONG ? component->number : 0;
	return true;
}

const struct provider lifecycle_provider = {
	.forms = (const char *const[]){ "{begin,end,error}{,(n)}", "never", NULL },
	.mechanism = "begin_end_error",
	.resolve = resolve,
};
