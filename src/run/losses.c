/* Tells what was not done. Each figure is a running total, and -w does not hide it. */
#include "run/parts.h"

static const struct {
	const char *before, *after;
} wording[LOSS_KINDS] = {
	[LOSS_RECORDS] = { "lost", "output records\nPrint less, or give a larger buffer with -s." },
	[LOSS_FRAME] = { "skipped", "handlers, because too many were running at once" },
	[LOSS_LOCK] = { "skipped", "handlers, because a global that they use stayed locked" },
	[LOSS_ENTRY] = { "missed", "returns, because too many calls were pending" },
	[LOSS_READ] = { "gave 0 for", "reads of user memory that was not there" },
};

static void tell(struct session *session, u64 *told, u64 total, const char *before,
		 const char *after)
{
	if (total == *told)
		return;
	output_flush(&session->output);
	diag_loss("%s %" PRIu64 " %.*s", before, total,
		  (int)(*told ? strcspn(after, "\n") : strlen(after)), after);
	*told = total;
}

void losses_tell(struct session *session)
{
	u64 nested = programs_count_nested(session);
	u64 most = session->options->limits.skipped, skipped = nested;

	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		u64 total = __atomic_load_n(&session->control->losses[kind], __ATOMIC_RELAXED);

		tell(session, &session->told[kind], total, wording[kind].before,
		     wording[kind].after);
		skipped += kind == LOSS_RECORDS || kind == LOSS_READ ? 0 : total;
	}
	tell(session, &session->told_nested, nested, "skipped",
	     "handlers, because their events happened inside other handlers");
	tell(session, &session->told_ticks, session->missed_ticks, "skipped",
	     "timer ticks, because spile was held up");
	if (skipped > most && !session->failed)
		session_fail(session, "more handlers were skipped than MAXSKIPPED allows");
}
