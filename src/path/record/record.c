#include "path/record/record.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/inputs.h"
#include "path/file/copy.h"
#include "path/progress.h"
#include "path/record/supervisor.h"
#include "path/tracer/tracer.h"
#include "sys/child.h"
#include "sys/destination.h"
#include "sys/process.h"
#include "sys/recorder.h"

enum {
	TICK_NS = 50 * 1000 * 1000,
	FLUSH_NS = 500 * 1000 * 1000,
};

/* The sources for each --source, in the order in which they are offered a thread. */
static const struct path_source *const source_lists[][3] = {
	[RECORD_AUTO] = { &translator_source, &step_source, &kernel_source },
	[RECORD_TRANSLATE] = { &translator_source, &step_source, &kernel_source },
	[RECORD_STEP] = { &step_source, &kernel_source },
	[RECORD_PT] = { &hardware_source },
	[RECORD_BTS] = { &hardware_source },
};

struct recorder {
	const struct record_options *options;
	struct path_writer *writer;
	struct tracer *tracer;
	VEC(const struct path_source *) sources;
	int child; /* or 0 */
	bool abandoned;
};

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

static void follow(struct recorder *recorder)
{
	/* A command's own output would be mixed with the line. */
	struct progress_line progress = progress_start(!recorder->child || !isatty(STDOUT_FILENO));
	u64 now = monotonic_ns(), start = now, flushed = now;
	u64 end = recorder->options->duration ? now + recorder->options->duration : UINT64_MAX;

	while (tracer_run(recorder->tracer, now < end ? MIN(now + TICK_NS, end) : now + TICK_NS)) {
		recorder_serve_request(tracer_reread_code, recorder->tracer);
		now = monotonic_ns();
		if (handle_user_request(recorder) || now >= end ||
		    path_writer_failed(recorder->writer))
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
}

static int await_child(struct recorder *recorder)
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
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* Copies what --last kept to @fd, without the definitions that only the dropped part used. */
static bool copy_out(int kept_fd, int fd, const char *name, struct error *error)
{
	struct recording *kept = recording_open_descriptor(dup(kept_fd), name, error);

	if (!kept)
		return false;

	struct path_writer *writer = path_writer_create(fd, name, kept->machine, 0);
	struct cursor *cursor =
		cursor_create(kept, &(struct cursor_selection){ .with_times = true });
	struct path_copy *copy = path_copy_create(kept, writer);

	for (const struct path_event *event; (event = cursor_next(cursor));)
		path_copy_event(copy, event);
	path_copy_destroy(copy);
	cursor_destroy(cursor);
	recording_close(kept);
	return path_writer_finish(writer, error);
}

static bool start(struct recorder *recorder, struct error *error)
{
	const struct record_options *options = recorder->options;
	struct rlimit files;

	/* These come first, so that a command does not run if it cannot be recorded as asked. */
	vec_for_each(source, &recorder->sources)
		if (!tracer_add_source(recorder->tracer, *source, options, error))
			return false;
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

static int record_into(struct recorder *recorder, struct destination *file)
{
	const struct record_options *options = recorder->options;
	AUTO_CLOSE int kept_fd = options->last ? memfd_create("spile-last", MFD_CLOEXEC) : -1;
	struct error error;
	bool started, written;
	int status;

	recorder->writer = path_writer_create(options->last ? kept_fd : file->fd, options->output,
					      DECODE_HOST, options->last);
	recorder->tracer = tracer_create(recorder->writer);
	started = start(recorder, &error) && destination_publish(file, &error);
	if (!started) {
		path_writer_abandon(recorder->writer, &error);
		tracer_detach(recorder->tracer);
	}
	path_writer_flush(recorder->writer);
	follow(recorder);
	tracer_end_sources(recorder->tracer);

	written = path_writer_finish(recorder->writer, &error) &&
		  (!options->last || copy_out(kept_fd, file->fd, options->output, &error)) &&
		  destination_finish(file, &error);
	if (!written)
		report_error("%s%s", error.text,
			     started ? "\nThe recording ends there, and is incomplete." : "");
	destination_abandon(file);
	status = await_child(recorder);
	tracer_destroy(recorder->tracer);
	return status ?: !written;
}

static void add_inputs(const struct record_options *options)
{
	CLEANUP(arena_free) struct arena arena = {};
	const char *program =
		options->command ?
			child_find_program(&arena, options->command[0], getenv("PATH")) :
			arena_printf(&arena, "/proc/%d/exe", process_live_thread(options->pid));

	if (program)
		inputs_add_path(program);
}

static int work(void *data)
{
	const struct record_options *options = data;
	struct recorder recorder = { .options = options };
	struct destination file;
	struct error error;
	int flags = 0, status = 1;

	for (size_t i = 0; i < ARRAY_SIZE(source_lists[0]); i++) {
		const struct path_source *source = source_lists[options->source][i];

		if (!source || (source->is_wanted && !source->is_wanted(options)))
			continue;
		vec_push(&recorder.sources, source);
		/* Kernel addresses are secret, even from readers of the old file. */
		if (source->reveals_kernel)
			flags = DESTINATION_SECRET;
	}
	add_inputs(options);
	if (destination_open(&file, options->output, flags, &error))
		status = record_into(&recorder, &file);
	else
		report_error("%s", error.text);
	vec_free(&recorder.sources);
	return status;
}

int record_run(struct record_options *options)
{
	if (!decode_supported(DECODE_HOST)) {
		report_error("this spile cannot record: it was built without Zydis");
		return 1;
	}
	if (options->pid)
		options->pid = (int)process_status_number(options->pid, "Tgid") ?: options->pid;
	return supervisor_run(work, options);
}
