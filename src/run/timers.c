/* Interval timers. A tick that is late still runs, so a script can count time in ticks. */
#include "run/parts.h"

/* Ticks further behind than this are given up, and counted. */
enum {
	MOST_LATENESS_NS = 1000 * 1000 * 1000
};

static void tick(void *data);

static void set_timer(struct runner *runner)
{
	const struct site *site = runner_site(runner);

	runner->due_ns += site->interval_ns;
	if (site->jitter_ns) {
		u64 random;

		arc4random_buf(&random, sizeof(random));
		runner->due_ns += random % (2 * site->jitter_ns + 1) - site->jitter_ns;
	}
	loop_at(&runner->session->loop, runner->due_ns, tick, runner);
}

static void tick(void *data)
{
	struct runner *runner = data;
	u64 interval = runner_site(runner)->interval_ns, lateness = monotonic_ns() - runner->due_ns;

	if (lateness > MOST_LATENESS_NS) {
		runner->session->missed_ticks += lateness / interval;
		runner->due_ns += lateness / interval * interval;
	}
	session_fire(runner);
	set_timer(runner);
}

void timers_start(struct session *session)
{
	u64 now = monotonic_ns();

	for_each_runner(runner, session) {
		if (runner_site(runner)->trigger == TRIGGER_TIMER) {
			runner->due_ns = now;
			set_timer(runner);
		}
	}
}
