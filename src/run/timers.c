/* Interval timers. A tick that is late still runs, so a script can count time in ticks. */
#include "run/state.h"

/* Ticks further behind than this are skipped, and counted. */
enum {
	MOST_LATENESS_NS = 1000 * 1000 * 1000
};

static void tick(void *data);

static void set_timer(struct active_handler *handler)
{
	const struct site *site = first_site(handler);

	handler->due_ns += site->interval_ns;
	if (site->jitter_ns) {
		u64 random;

		arc4random_buf(&random, sizeof(random));
		handler->due_ns += random % (2 * site->jitter_ns + 1) - site->jitter_ns;
	}
	loop_at(&handler->session->loop, handler->due_ns, tick, handler);
}

static void tick(void *data)
{
	struct active_handler *handler = data;
	u64 interval = first_site(handler)->interval_ns,
	    lateness = monotonic_ns() - handler->due_ns;

	if (lateness > MOST_LATENESS_NS) {
		handler->session->missed_ticks += lateness / interval;
		handler->due_ns += lateness / interval * interval;
	}
	session_fire(handler);
	set_timer(handler);
}

void timers_start(struct session *session)
{
	u64 now = monotonic_ns();

	vec_for_each(handler, &session->handlers) {
		if (first_site(handler)->trigger == TRIGGER_TIMER) {
			handler->due_ns = now;
			set_timer(handler);
		}
	}
}
