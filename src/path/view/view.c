#include "path/view/view.h"

#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"
#include "base/inputs.h"

enum {
	PROGRESS_PERIOD = 1 << 16 /* events */
};

bool view_start(struct path_view *view, const struct view_options *options, bool writes)
{
	struct error error;

	*view = (struct path_view){ .options = options };
	view->objects = objects_create(options->sysroot, options->release);
	view->progress = progress_start(!options->is_quiet);
	vec_for_each(file, &options->files)
		inputs_add_path(*file);
	if (writes && options->output &&
	    !destination_open(&view->file, options->output, 0, &error)) {
		report_error("%s", error.text);
		view->failed = true;
	}
	return !view->failed;
}

static u64 absolute_time(const struct path_view *view, struct view_time time)
{
	return time.nanoseconds + (time.is_relative ? view->recording->start_time : 0);
}

static bool selects_a_thread(const struct path_view *view)
{
	vec_for_each(stream, &view->recording->streams)
		if (stream->chunks.count && cursor_selects(&view->selection, &stream->thread))
			return true;
	return false;
}

bool view_open(struct path_view *view, const char *file)
{
	const struct view_options *options = view->options;
	struct error error;

	view->recording = recording_open(file, &error);
	if (!view->recording) {
		report_error("%s", error.text);
		view->failed = true;
		return false;
	}
	view->code =
		code_create(view->recording, view->objects, options->sysroot, &options->filter);
	view->selection = (struct cursor_selection){
		.pids = options->pids.items,
		.pid_count = options->pids.count,
		.tids = options->tids.items,
		.tid_count = options->tids.count,
		.from_time = absolute_time(view, options->from),
		.to_time = options->to.is_given ? absolute_time(view, options->to) ?: 1 : 0,
	};
	if ((options->pids.count || options->tids.count) && !selects_a_thread(view))
		report_warning("%s has no such process or thread", file);
	if (!decode_supported(view->recording->machine)) {
		report_warning("this spile cannot decode the instructions of %s", file);
		view->failed = true;
	}
	return true;
}

void view_rewind(struct path_view *view)
{
	if (view->cursor)
		cursor_destroy(view->cursor);
	view->cursor = NULL;
}

const struct path_event *view_next(struct path_view *view)
{
	if (!view->cursor)
		view->cursor = cursor_create(view->recording, &view->selection);
	if (++view->event_count % PROGRESS_PERIOD == 0)
		progress_show(&view->progress, "reading %s: %.0f%%", view->recording->name,
			      100 * cursor_progress(view->cursor));
	return view->out_failed ? NULL : cursor_next(view->cursor);
}

void view_flush(struct path_view *view)
{
	const char *path = view->file.path;
	int fd = path ? view->file.fd : STDOUT_FILENO;
	struct error error;

	/* No progress line is shown if the output goes to a terminal or a pager. */
	if (view->progress.enabled && lseek(fd, 0, SEEK_CUR) < 0) {
		progress_clear(&view->progress);
		view->progress.enabled = false;
	}
	if (!view->out_failed && !((!path || destination_prepare(&view->file, &error)) &&
				   (file_write_all(fd, view->out.bytes, view->out.length) ||
				    fail_errno(&error, "cannot write %s", path ?: "the output")))) {
		if (error.code != EPIPE)
			report_error("%s", error.text);
		view->out_failed = true;
	}
	view->has_flushed = true;
	text_truncate(&view->out, 0);
}

void view_close(struct path_view *view)
{
	if (!view->recording)
		return;
	progress_clear(&view->progress);
	if (view->recording->flaw.text[0])
		report_warning("%s", view->recording->flaw.text);
	view->failed |= view->recording->flaw.text[0] || code_is_flawed(view->code);
	view_rewind(view);
	code_destroy(view->code);
	recording_close(view->recording);
	view->recording = NULL;
}

/* The output from a damaged recording is kept, but does not replace an earlier file. */
static void close_file(struct path_view *view)
{
	struct error error;

	if (view->file.path && view->has_flushed && !view->out_failed &&
	    !(view->failed ? destination_publish(&view->file, &error) :
			     destination_finish(&view->file, &error))) {
		report_error("%s", error.text);
		view->out_failed = true;
	}
	destination_abandon(&view->file);
}

int view_finish(struct path_view *view)
{
	if (view->out.length)
		view_flush(view);
	view_close(view);
	close_file(view);
	text_free(&view->out);
	objects_destroy(view->objects);
	return view->failed || view->out_failed;
}
