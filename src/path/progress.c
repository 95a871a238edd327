#include "path/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

enum {
	PERIOD_NS = 250 * 1000 * 1000
};

struct progress_line progress_start(bool wanted)
{
	return (struct progress_line){ .enabled = wanted && isatty(STDERR_FILENO),
				       .next_time = monotonic_ns() + PERIOD_NS };
}

void progress_show(struct progress_line *progress, const char *format, ...)
{
	if (!progress->enabled || monotonic_ns() < progress->next_time)
		return;

	AUTO_TEXT struct text line = FORMAT_ARGUMENTS(format);

	fprintf(stderr, "\033[K%s\r", text_string(&line));
	progress->shown = true;
	progress->next_time = monotonic_ns() + PERIOD_NS;
}

void progress_clear(struct progress_line *progress)
{
	if (progress->shown)
		fputs("\033[K", stderr);
	progress->shown = false;
}
