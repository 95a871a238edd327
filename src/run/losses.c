/* Reports what was not done. Each figure is a running total, and -w does not hide it. */
#include "run/state.h"

static const struct {
	const char *name, *before, *after;
} wording[LOSS_KINDS] = {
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
};

static void report(struct session *session, u64 *reported, u64 total, const char *name,
		   const char *before, const char *after)
{
	if (total == *reported)
		return;
	output_flush(&session->output);
	report_loss_to(session->diagnostics, name, total, "%s %" PRIu64 " %.*s", before, total,
		       (int)(*reported ? strcspn(after, "\n") : strlen(after)), after);
	*reported = total;
}

void losses_report(struct session *session)
{
	u64 nested = executors_count_nested(session);
	u64 missed = attach_count_missed(session);
	u64 most = session->options->limits.skipped, skipped = nested + missed;

	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		u64 total = __atomic_load_n(&session->control->losses[kind], __ATOMIC_RELAXED);

		report(session, &session->reported[kind], total, wording[kind].name,
		       wording[kind].before, wording[kind].after);
		skipped += kind == LOSS_FRAME || kind == LOSS_LOCK || kind == LOSS_ENTRY ||
					   kind == LOSS_RETURN ?
				   total :
				   0;
	}
	report(session, &session->reported_nested, nested, "nested", "skipped",
	       "handlers, because their events happened inside other handlers");
	report(session, &session->reported_missed, missed, "kprobes", "missed",
	       "hits of kprobes, because they came within another probe, or too many calls were "
	       "waiting to return\n-v names the probes at the end.");
	report(session, &session->reported_ticks, session->missed_ticks, "ticks", "skipped",
	       "timer ticks, because spile was held up");
	if (skipped > most && !session->failed)
		session_fail(session, "more handlers were skipped than MAXSKIPPED allows");
}
