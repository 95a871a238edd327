#include "path/record/recorder.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "path/file/copy.h"
#include "path/progress.h"
#include "path/record/crash.h"
#include "path/record/supervisor.h"
#include "sys/recorder.h"

enum {
	TICK_NS = 50 * 1000 * 1000,
	FLUSH_NS = 500 * 1000 * 1000,
};

/* The sources for each --source, in the order in which they are offered a thread. */
static const struct path_source *const source_lists[][6] = {
	[RECORD_AUTO] = { &crash_source, &within_source, &translator_source, &step_source,
			  &kernel_source },
	[RECORD_TRANSLATE] = { &crash_source, &within_source, &translator_source, &step_source,
			       &kernel_source },
	[RECORD_STEP] = { &crash_source, &within_source, &step_source, &kernel_source },
	[RECORD_PT] = { &crash_source, &hardware_source },
	[RECORD_BTS] = { &crash_source, &hardware_source },
};

#define for_each_source(source, options)                                                           \
	for (const struct path_source *const *(source) = source_lists[(options)->source];          \
	     *(source); (source)++)                                                                \
		if (!(*(source))->is_wanted || (*(source))->is_wanted(options))

bool recorder_reveals_kernel(const struct record_options *options)
{
	bool reveals = false;

	for_each_source(source, options) reveals |= (*source)->reveals_kernel;
	return reveals;
}

/* Passes on what the user sent, and returns whether it asks for the recording to end. */
static bool handle_user_request(struct recorder *recorder)
{
	struct supervisor_request request = supervisor_take_request();
	int status;
	bool child_runs = recorder->child && !tracer_child_ended(recorder->tracer, &status);

	recorder->abandoned = request.abandoned;
	if (request.signal && child_runs && !request.from_terminal)
		kill(recorder->child, request.signal);
	return request.abandoned || (request.signal && !(child_runs && request.from_terminal));
}

void recorder_follow(struct recorder *recorder)
{
	/* A command's own output would be mixed with the line. */
	struct progress_line progress = progress_start(
		!recorder->options->is_quiet && (!recorder->child || !isatty(STDOUT_FILENO)));
	u64 now = monotonic_ns(), start = now, flushed = now;
	u64 end = recorder->options->duration ? now + recorder->options->duration : UINT64_MAX;

	while (tracer_run(recorder->tracer, now < end ? MIN(now + TICK_NS, end) : now + TICK_NS)) {
		recorder_serve_request(tracer_reread_code, recorder->tracer);
		now = monotonic_ns();
		if (handle_user_request(recorder) || now >= end ||
		    path_writer_failed(recorder->writer) ||
		    (recorder->tick && !recorder->tick(recorder->data)))
			tracer_detach(recorder->tracer);
		if (now - flushed > FLUSH_NS) {
			path_writer_flush(recorder->writer);
			flushed = now;
		}
		progress_show(&progress, "recording: %.0f s, %" PRIu64 " branches, %.1f MB",
			      (now - start) / 1e9, path_writer_event_count(recorder->writer),
			      path_writer_size(recorder->writer) / 1e6);
	}
	progress_clear(&progress);
	tracer_end_sources(recorder->tracer);
}

int recorder_finish(struct recorder *recorder)
{
	int status = 0;

	while (recorder->child && !tracer_child_ended(recorder->tracer, &status)) {
		u32 seen = sleep_wake_count();

		if (waitpid(recorder->child, &status, WNOHANG) != 0)
			break;
		handle_user_request(recorder);
		if (recorder->abandoned)
			break;
		sleep_until(monotonic_ns() + FLUSH_NS, seen, &(struct doorbells){});
	}
	tracer_destroy(recorder->tracer);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool recorder_copy_out(int kept_fd, int fd, const char *name, u64 time, struct error *error)
{
	struct recording *kept = recording_open_descriptor(dup(kept_fd), name, error);

	if (!kept)
		return false;

	struct path_writer *writer = path_writer_create(fd, name, kept->machine, 0);
	struct cursor *cursor = cursor_create(
		kept, &(struct cursor_selection){ .to_time = time, .with_times = true });
	struct path_copy *copy = path_copy_create(kept, writer);

	for (const struct path_event *event; (event = cursor_next(cursor));)
		path_copy_event(copy, event);
	path_copy_destroy(copy);
	cursor_destroy(cursor);
	recording_close(kept);
	return path_writer_finish(writer, error);
}

bool recorder_start(struct recorder *recorder, struct error *error)
{
	const struct record_options *options = recorder->options;
	struct rlimit files;

	recorder->tracer = tracer_create(recorder->writer);

	/* These come first, so that a command does not run if it cannot be recorded as asked. */
	for_each_source(source, options) if (!tracer_add_source(recorder->tracer, *source, options,
								error)) return false;
	if (supervisor_is_interrupted())
		return fail(error, "interrupted before the recording began");

	/* Only once the command has started, or it would inherit what is changed here. */
	if (options->command) {
		recorder->child = tracer_launch(recorder->tracer, options->command,
						supervisor_restore_signals, error);
		if (recorder->child < 0) {
			recorder->child = 0;
			return false;
		}
	}
	supervisor_listen(tracer_wake);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return options->command || tracer_attach(recorder->tracer, options->pid, error);
}
