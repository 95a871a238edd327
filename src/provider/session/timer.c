/* Interval timers. timer.profile samples every CPU, and so belongs with the perf events. */
#include "provider/provider.h"
#include "sys/perf.h"

enum {
	SECOND_NS = 1000000000,

	/* As in SystemTap. Anything shorter would keep the event loop from all else. */
	SHORTEST_NS = 100000,
};

static u64 unit_ns(const char *unit)
{
	switch (unit[0]) {
	case 's':
		return SECOND_NS;
	case 'm':
		return SECOND_NS / 1000;
	case 'u':
		return SECOND_NS / 1000000;
	case 'j':
		return SECOND_NS / perf_tick_rate();
	default:
		return 1;
	}
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	const struct component *period = &point->components.items[1];
	const struct component *randomize = point_find(point, "randomize");
	s64 jitter = randomize ? randomize->number : 0, interval_ns;
	u64 unit = unit_ns(period->name);

	if (period->number <= 0)
		return fail(error, "a timer's interval must be positive");
	if (jitter < 0 || jitter >= period->number)
		return fail(error, "randomize must be at least 0, and less than the interval");
	if (streq(period->name, "hz"))
		interval_ns = (SECOND_NS + period->number / 2) / period->number;
	else if (__builtin_mul_overflow(period->number, unit, &interval_ns) ||
		 interval_ns > INT64_MAX / 2)
		return fail(error, "a timer's interval cannot be so long");
	if (interval_ns < SHORTEST_NS)
		return fail(error, "a timer's interval must be at least %d ns", SHORTEST_NS);

	struct site *site = site_add(resolver, sites, &timer_provider, point_name(resolver, point));

	site->trigger = TRIGGER_TIMER;
	site->interval_ns = interval_ns;
	site->jitter_ns = jitter * unit;
	return true;
}

const struct provider timer_provider = {
	.forms =
		(const char *const[]){
			"timer.{s,sec,ms,msec,us,usec,ns,nsec,jiffies}(n){,.randomize(n)}",
			"timer.hz(n)",
			NULL,
		},
	.mechanism = "timer",
	.resolve = resolve,
};
