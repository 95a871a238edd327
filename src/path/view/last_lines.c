#include "path/view/last_lines.h"

#include "path/view/lines.h"
#include "path/view/tail.h"

enum {
	BRANCHES = 20000 /* that are looked at */
};

struct line_numbers VEC_OF(u32);

static void add_run(struct ran_lines *lines, const struct path_event *event,
		    struct line_numbers *ran)
{
	size_t count;
	const u32 *numbers = lines_of_run(lines, lines_run(lines, event), &count);

	for (size_t i = 0; i < count; i++)
		vec_push(ran, numbers[i]);
}

static void add_line(struct ran_lines *lines, u32 number, struct text *out)
{
	const struct ran_line *line = &lines->lines.items[number];
	AUTO_FREE char *text = lines_text(line);

	text_add_string(out, "  ");
	symbol_add_escaped(out, line->file->path);
	text_printf(out, ":%d%s", line->line, text ? "  " : "");
	if (text)
		symbol_add_escaped(out, text + strspn(text, " "));
	text_add_char(out, '\n');
}

void last_lines_add(const char *file, u32 tid, size_t count, struct text *out)
{
	const struct view_options options = { .tids = { &tid, 1, 1 }, .is_quiet = true };
	AUTO_VEC struct line_numbers ran = {};
	struct path_view view;
	bool has_text = false;
	u32 before = UINT32_MAX;

	if (view_start(&view, &options, false) && view_open(&view, file)) {
		CLEANUP(lines_free) struct ran_lines lines = { .code = view.code };
		AUTO_VEC struct tails tails = tails_find(&view, BRANCHES);

		view.selection.from_time = tails.count ? tails.items[0].from_time : 0;
		view_rewind(&view);
		for (const struct path_event *event; (event = view_next(&view));)
			if (!(event->thread->flags & PATH_STREAM_KERNEL))
				add_run(&lines, event, &ran);
		vec_for_each(number, &ran)
			has_text |= lines_have_text(&lines.lines.items[*number]);
		vec_retain(number, &ran,
			   lines_have_text(&lines.lines.items[*number]) == has_text &&
				   *number != before && (before = *number, true));
		if (ran.count)
			text_add_string(out, "The last source lines that it ran, in order:\n");
		for (size_t i = ran.count - MIN(ran.count, count); i < ran.count; i++)
			add_line(&lines, ran.items[i], out);
	}
	view_finish(&view);
}
