/* Reports what was not done. Each figure is a running total, and -w does not hide it. */
#include "run/state.h"

/* The losses that are counted outside the heap. */
enum {
	LOSS_NESTED = LOSS_KINDS,
	LOSS_KPROBES,
	LOSS_TICKS,
	LOSS_UNANSWERED,
	ALL_LOSS_KINDS
};

static const struct {
	const char *name, *before, *after;
} wording[ALL_LOSS_KINDS] = {
	[LOSS_RECORDS] = { "records", "lost",
			   "output records\nPrint less, or give a larger buffer with -s." },
	[LOSS_FRAME] = { "crowded", "skipped", "handlers, because too many were running at once" },
	[LOSS_LOCK] = { "locked", "skipped",
			"handlers, because a global that they use stayed locked" },
	[LOSS_ENTRY] = { "returns", "missed", "returns, because too many calls were pending" },
	[LOSS_READ] = { "reads", "gave 0 for", "reads of user memory that was not there" },
	[LOSS_STRING] = { "strings", "cut", "strings to MAXSTRINGLEN\nRaise it with -D." },
	[LOSS_RETURN] = { "callers", "missed",
			  "returns, because their callers could not be probed in time or at "
			  "all\n-v says which." },
	[LOSS_NESTED] = { "nested", "skipped",
			  "handlers, because their events happened inside other handlers" },
	[LOSS_KPROBES] = { "kprobes", "missed",
			   "hits of kprobes, because they came within another probe, or too many "
			   "calls were waiting to return\n-v names the probes at the end." },
	[LOSS_TICKS] = { "ticks", "skipped", "timer ticks, because spile was held up" },
	[LOSS_UNANSWERED] = { "unanswered", "skipped",
			      "handlers inside a process, because they needed spile and it was "
			      "held up" },
};

static void count_losses(struct session *session, u64 totals[static ALL_LOSS_KINDS])
{
	const struct provider *asked = NULL;

	vec_for_each(handler, &session->handlers) {
		if (handler->executor->count_nested)
			totals[LOSS_NESTED] += handler->executor->count_nested(handler);
		if (first_site(handler)->provider->count_missed)
			asked = first_site(handler)->provider;
	}
	totals[LOSS_KPROBES] = asked ? asked->count_missed(session->options->resolver) : 0;
	totals[LOSS_UNANSWERED] = session->unanswered;
	totals[LOSS_TICKS] = session->missed_ticks;
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		totals[kind] = __atomic_load_n(&session->control->losses[kind], __ATOMIC_RELAXED);
	if (session->options->sink.shows_cuts)
		totals[LOSS_STRING] = 0;
}

void losses_report(struct session *session)
{
	u64 totals[ALL_LOSS_KINDS] = {};
	u64 *reported = session_state(session, wording, sizeof(totals));

	count_losses(session, totals);
	for (int kind = 0; kind < ALL_LOSS_KINDS; kind++) {
		const char *after = wording[kind].after;
		int length = (int)(reported[kind] ? strcspn(after, "\n") : strlen(after));

		if (totals[kind] == reported[kind])
			continue;
		output_flush(&session->output);
		report_loss_to(session->diagnostics, wording[kind].name, totals[kind],
			       "%s %" PRIu64 " %.*s", wording[kind].before, totals[kind], length,
			       after);
		reported[kind] = totals[kind];
	}

	u64 skipped = totals[LOSS_FRAME] + totals[LOSS_LOCK] + totals[LOSS_ENTRY] +
		      totals[LOSS_RETURN] + totals[LOSS_NESTED] + totals[LOSS_KPROBES] +
		      totals[LOSS_UNANSWERED];

	if (skipped > session->options->limits.skipped && !session->failed)
		session_fail(session, "more handlers were skipped than MAXSKIPPED allows");
}
