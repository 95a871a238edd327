/* One recording for each process. They are written one after another, so any number will fit. */
#include "base/diag.h"
#include "path/file/copy.h"
#include "path/view/view.h"

enum verdict {
	UNJUDGED,
	KEPT,
	LEFT_OUT
};

struct split {
	struct path_view view;
	u8 *verdicts; /* by edge */
};

static bool keeps(struct split *split, const struct path_event *event)
{
	struct code *code = split->view.code;
	u8 *verdict = &split->verdicts[event->edge];

	if (!event->edge || !view_is_filtered(&split->view))
		return true;
	if (*verdict == UNJUDGED)
		*verdict = code_selects(code, event->from) || code_selects(code, event->to) ?
				   KEPT :
				   LEFT_OUT;
	return *verdict == KEPT;
}

static bool write_process(struct split *split, u32 pid, struct error *error)
{
	struct path_view *view = &split->view;
	AUTO_FREE char *path = xasprintf("%s/%u.path", view->options->output, pid);
	const struct path_event *event;
	CLEANUP(destination_abandon) struct destination file = {};

	view->selection.pids = &pid;
	view->selection.pid_count = 1;
	view_rewind(view);
	if (!(event = view_next(view)))
		return true;
	if (!destination_open(&file, path, DESTINATION_SECRET, error) ||
	    !destination_prepare(&file, error))
		return false;

	struct path_writer *writer = path_writer_create(file.fd, path, view->recording->machine, 0);
	struct path_copy *copy = path_copy_create(view->recording, writer);

	for (; event && !path_writer_failed(writer); event = view_next(view))
		if (keeps(split, event))
			path_copy_event(copy, event);
		else
			path_copy_skip(copy, event);
	path_copy_destroy(copy);
	return path_writer_finish(writer, error) && destination_finish(&file, error);
}

static bool write_processes(struct split *split, struct error *error)
{
	struct path_view *view = &split->view;
	struct cursor_selection wanted = view->selection;
	CLEANUP(map_free) struct map done = {};
	bool written = true;

	if (!destination_make_folder(view->options->output, error))
		return false;
	split->verdicts = xcalloc(view->recording->edges.count, 1);
	view->selection.with_times = true;
	vec_for_each(stream, &view->recording->streams) {
		if (written && stream->chunks.count && cursor_selects(&wanted, &stream->thread) &&
		    map_add_number(&done, stream->thread.pid))
			written = write_process(split, stream->thread.pid, error);
	}
	free(split->verdicts);
	return written;
}

int view_split(const struct view_options *options)
{
	struct split split = {};
	struct error error;

	if (view_start(&split.view, options, false) &&
	    view_open(&split.view, options->files.items[0]) && !write_processes(&split, &error)) {
		report_error("%s", error.text);
		split.view.failed = true;
	}
	return view_finish(&split.view);
}
