/* The report of -t: how often each site's handler ran, and for how long. */
#include "run/state.h"

static void report_site(const struct handler *handler, size_t index, size_t serial,
			struct text *text)
{
	ref times = handler->timings + index * sizeof(struct stats);
	u64 figures[EXTRACTOR_COUNT];

	for (int i = 0; i < EXTRACTOR_COUNT; i++)
		figures[i] = rt_stats_get(times, i);
	if (!figures[EXTRACT_COUNT])
		return;

	/* Only a handler that stalled for seconds has a variance that needs more than 64 bits. */
	long double variance = (s64)figures[EXTRACT_VARIANCE] +
			       0x1p64L * rt_stats_get(times, EXTRACT_VARIANCE + EXTRACT_EXCESS);

	text_printf(text, "%s, (", handler->sites.items[index]->point);
	span_describe(handler->span, text);
	text_printf(text,
		    "), hits: %" PRIu64 ", nsecs: %" PRIu64 "min/%" PRIu64 "avg/%" PRIu64
		    "max, variance: %.0Lf, from: %.*s, index: %zu\n",
		    figures[EXTRACT_COUNT], figures[EXTRACT_MIN], figures[EXTRACT_AVG],
		    figures[EXTRACT_MAX], variance, (int)handler->span.length,
		    handler->span.source->text + handler->span.offset, serial);
}

void timing_report(struct session *session)
{
	AUTO_TEXT struct text text = {};
	size_t serial = 0;

	text_add_string(&text, "----- probe hit report: \n");
	vec_for_each(handler, &session->program->handlers)
		for (size_t i = 0; (*handler)->timings && i < (*handler)->sites.count; i++)
			report_site(*handler, i, serial++, &text);
	output_print(&session->output, &text);
}
