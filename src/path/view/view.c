#include "path/view/view.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"

enum {
	PROGRESS_PERIOD = 1 << 16 /* events */
};

static bool is_an_input(const struct view_options *options, const char *path)
{
	struct stat output, input;

	if (stat(path, &output) < 0)
		return false;
	vec_for_each(file, &options->files)
		if (stat(*file, &input) == 0 && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return true;
	return false;
}

bool view_start(struct view *view, const struct view_options *options, bool writes)
{
	*view = (struct view){ .options = options, .out_fd = STDOUT_FILENO };
	view->objects = objects_create(options->sysroot, options->release);
	view->progress = progress_start(true);
	if (writes && options->output && is_an_input(options, options->output)) {
		report_error("%s is the recording itself, and would be overwritten",
			     options->output);
		view->failed = true;
	}
	return !view->failed;
}

static u64 absolute_time(const struct view *view, struct view_time time)
{
	return time.nanoseconds + (time.is_relative ? view->recording->start_time : 0);
}

static bool selects_a_thread(const struct view *view)
{
	vec_for_each(stream, &view->recording->streams)
		if (stream->chunks.count && cursor_selects(&view->selection, &stream->thread))
			return true;
	return false;
}

bool view_open(struct view *view, const char *file)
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

void view_rewind(struct view *view)
{
	if (view->cursor)
		cursor_destroy(view->cursor);
	view->cursor = NULL;
}

const struct path_event *view_next(struct view *view)
{
	if (!view->cursor)
		view->cursor = cursor_create(view->recording, &view->selection);
	if (++view->event_count % PROGRESS_PERIOD == 0)
		progress_show(&view->progress, "reading %s: %.0f%%", view->recording->name,
			      100 * cursor_progress(view->cursor));
	return view->out_failed ? NULL : cursor_next(view->cursor);
}

void view_flush(struct view *view)
{
	const char *path = view->options->output;

	/* The file is made only now, so that a mistaken command does not empty it. */
	if (path && view->out_fd == STDOUT_FILENO)
		view->out_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	/* Output that goes to a terminal, or through a pager to one, is progress enough. */
	if (view->progress.enabled && lseek(view->out_fd, 0, SEEK_CUR) < 0 && view->out_fd >= 0) {
		progress_clear(&view->progress);
		view->progress.enabled = false;
	}
	if (!view->out_failed && (view->out_fd < 0 || !file_write_all(view->out_fd, view->out.bytes,
								      view->out.length))) {
		if (errno != EPIPE)
			report_error("cannot write %s: %s", path ?: "the output", strerror(errno));
		view->out_failed = true;
	}
	text_truncate(&view->out, 0);
}

void view_close(struct view *view)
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

int view_finish(struct view *view)
{
	if (view->out.length)
		view_flush(view);
	view_close(view);
	if (view->out_fd > STDOUT_FILENO)
		close(view->out_fd);
	text_free(&view->out);
	objects_destroy(view->objects);
	return view->failed || view->out_failed;
}
