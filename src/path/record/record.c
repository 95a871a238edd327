#include "path/record/record.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/inputs.h"
#include "path/file/copy.h"
#include "path/progress.h"
#include "path/record/guard.h"
#include "path/record/sleep.h"
#include "path/record/tracer.h"
#include "sys/child.h"
#include "sys/destination.h"
#include "sys/process.h"
#include "sys/recorder.h"

enum {
	TICK_NS = 50 * 1000 * 1000,
	FLUSH_NS = 500 * 1000 * 1000,
};

struct session {
	const struct record_options *options;
	struct path_writer *writer;
	struct tracer *tracer;
	struct kernel_recorder *kernel; /* or NULL */
	struct hardware *hardware;	/* or NULL */
	int child;			/* or 0 */
	bool abandoned;
};

/* Passes on what the user sent, and returns whether it asks for the recording to end. */
static bool obey_user(struct session *session)
{
	struct guard_request request = guard_take_request();
	int status;
	bool child_runs = session->child && !tracer_child_ended(session->tracer, &status);

	session->abandoned = request.abandoned;
	if (request.signal && child_runs && !request.from_terminal)
		kill(session->child, request.signal);
	return request.abandoned || (request.signal && !(child_runs && request.from_terminal));
}

static void follow(struct session *session)
{
	/* A command's own output would be mixed with the line. */
	struct progress progress = progress_start(!session->child || !isatty(STDOUT_FILENO));
	u64 now = monotonic_ns(), start = now, flushed = now;
	u64 end = session->options->duration ? now + session->options->duration : UINT64_MAX;
	u64 tick = session->hardware ? HARDWARE_CHECK_PERIOD_NS :
		   session->kernel   ? KERNEL_READ_PERIOD_NS :
				       TICK_NS;

	while (tracer_run(session->tracer, now < end ? MIN(now + tick, end) : now + tick)) {
		kernel_read(session->kernel);
		hardware_check(session->hardware);
		recorder_serve_request(tracer_reread_code, session->tracer);
		now = monotonic_ns();
		if (obey_user(session) || now >= end || path_writer_failed(session->writer))
			tracer_detach(session->tracer);
		if (now - flushed > FLUSH_NS) {
			path_writer_flush(session->writer);
			flushed = now;
		}
		progress_show(&progress, "recording: %.0f s, %" PRIu64 " branches, %.1f MB",
			      (now - start) / 1e9, path_writer_event_count(session->writer),
			      path_writer_size(session->writer) / 1e6);
	}
	progress_clear(&progress);
}

static int await_child(struct session *session)
{
	int status = 0;

	while (session->child && !tracer_child_ended(session->tracer, &status)) {
		u32 seen = sleep_wake_count();

		if (waitpid(session->child, &status, WNOHANG) != 0)
			break;
		obey_user(session);
		if (session->abandoned)
			break;
		sleep_until(monotonic_ns() + FLUSH_NS, seen, NULL);
	}
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* What --last kept still has the definitions of the whole run. This leaves out the unused. */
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

static bool uses_hardware(const struct record_options *options)
{
	return options->source == RECORD_PT || options->source == RECORD_BTS;
}

static enum hardware_kind hardware_kind_of(const struct record_options *options)
{
	return options->source == RECORD_PT ? HARDWARE_PT : HARDWARE_BTS;
}

/* Comes first, so that a command does not run at all if it cannot be recorded as asked. */
static bool extend(struct session *session, struct error *error)
{
	const struct record_options *options = session->options;

	if (uses_hardware(options)) {
		session->hardware = hardware_create(session->writer, hardware_kind_of(options),
						    options->kernel.calls, error);
		if (!session->hardware)
			return false;
	} else if (kernel_is_wanted(&options->kernel)) {
		session->kernel = kernel_recorder_create(session->writer, &options->kernel,
							 tracer_owns, session->tracer, error);
		if (!session->kernel)
			return false;
		if (guard_is_interrupted())
			return fail(error, "interrupted before the recording began");
		if (options->pid)
			kernel_expect_process(session->kernel, options->pid);
	}
	tracer_extend(session->tracer, session->kernel, session->hardware);
	return true;
}

static bool start(struct session *session, struct error *error)
{
	const struct record_options *options = session->options;
	struct rlimit files;

	if (!extend(session, error))
		return false;

	/* Only once the command has started, or it would inherit what is changed here. */
	if (options->command) {
		session->child = tracer_launch(session->tracer, options->command,
					       guard_restore_signals, error);
		if (session->child < 0) {
			session->child = 0;
			return false;
		}
	}
	guard_listen(tracer_wake);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	return options->command || tracer_attach(session->tracer, options->pid, error);
}

static struct translator *choose_translator(const struct session *session)
{
	const struct record_options *options = session->options;

	if (options->source == RECORD_STEP || uses_hardware(options) || !translator_is_available())
		return NULL;
	return translator_create(
		session->writer,
		&(struct translator_options){
			.cache_size = options->cache_size,
			.time_calls = options->time_calls || kernel_is_wanted(&options->kernel),
			.stops_at_syscalls = kernel_is_wanted(&options->kernel),
			.despite_filter = options->source == RECORD_TRANSLATE });
}

static int record_into(const struct record_options *options, struct destination *file)
{
	AUTO_CLOSE int kept_fd = options->last ? memfd_create("spile-last", MFD_CLOEXEC) : -1;
	struct session session = { .options = options };
	struct translator *translator;
	struct error error;
	bool started, written;
	int status;

	session.writer = path_writer_create(options->last ? kept_fd : file->fd, options->output,
					    DECODE_HOST, options->last);
	translator = choose_translator(&session);
	session.tracer = tracer_create(session.writer, translator);
	started = start(&session, &error) && destination_publish(file, &error);
	if (!started) {
		path_writer_abandon(session.writer, &error);
		tracer_detach(session.tracer);
	}
	path_writer_flush(session.writer);
	follow(&session);
	kernel_recorder_destroy(session.kernel);
	hardware_destroy(session.hardware);
	if (translator)
		translator_destroy(translator);

	written = path_writer_finish(session.writer, &error) &&
		  (!options->last || copy_out(kept_fd, file->fd, options->output, &error)) &&
		  destination_finish(file, &error);
	if (!written)
		report_error("%s%s", error.text,
			     started ? "\nThe recording ends there, and is incomplete." : "");
	destination_abandon(file);
	status = await_child(&session);
	tracer_destroy(session.tracer);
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
	/* The kernel's addresses are a secret, whoever could read the file that was there before.
	 */
	bool is_secret = kernel_is_wanted(&options->kernel) || uses_hardware(options);
	struct destination file;
	struct error error;

	add_inputs(options);
	if (destination_open(&file, options->output, is_secret ? DESTINATION_SECRET : 0, &error))
		return record_into(options, &file);
	report_error("%s", error.text);
	return 1;
}

static bool check_hardware(const struct record_options *options, struct error *error)
{
	if (options->kernel.call_patterns.count || options->kernel.branch_patterns.count)
		return fail(error, "hardware records all of the kernel's branches, or none\n"
				   "Narrow the views instead, with --function.");
	return hardware_is_usable(hardware_kind_of(options), error);
}

int record_run(struct record_options *options)
{
	struct error error;

	if (uses_hardware(options) && !check_hardware(options, &error)) {
		report_error("%s", error.text);
		return 1;
	}
	if (!decode_supported(DECODE_HOST)) {
		report_error("this spile cannot record: it was built without Zydis");
		return 1;
	}
	if (options->source == RECORD_TRANSLATE && !translator_is_available()) {
		report_error("the translator is for x86-64 only\nUse --source step.");
		return 1;
	}
	if (options->pid)
		options->pid = (int)process_status_number(options->pid, "Tgid") ?: options->pid;
	return guard_run(work, options);
}
