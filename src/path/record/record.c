#include "path/record/record.h"

#include <sys/mman.h>

#include "base/diag.h"
#include "base/inputs.h"
#include "path/record/crash.h"
#include "path/record/recorder.h"
#include "path/record/supervisor.h"
#include "sys/child.h"
#include "sys/destination.h"
#include "sys/process.h"

static int record_into(const struct record_options *options, struct destination *file)
{
	AUTO_CLOSE int kept_fd = options->last ? memfd_create("spile-last", MFD_CLOEXEC) : -1;
	struct recorder recorder = {
		options, .writer = path_writer_create(options->last ? kept_fd : file->fd,
						      options->output, DECODE_HOST, options->last)
	};
	bool started, written, is_stream = file->is_stream;
	struct error error;
	int status;

	started = recorder_start(&recorder, &error) && destination_publish(file, &error);
	if (!started) {
		path_writer_abandon(recorder.writer, &error);
		tracer_detach(recorder.tracer);
	}
	path_writer_flush(recorder.writer);
	recorder_follow(&recorder);

	written = path_writer_finish(recorder.writer, &error) &&
		  (!options->last ||
		   recorder_copy_out(kept_fd, file->fd, options->output, 0, &error)) &&
		  destination_finish(file, &error);
	if (!written)
		report_error("%s%s", error.text,
			     started && error.code ?
				     "\nThe recording ends there, and is incomplete." :
				     "");
	destination_abandon(file);
	status = recorder_finish(&recorder);
	crash_report(status, written && !is_stream ? options->output : NULL);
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
	struct destination file;
	struct error error;

	add_inputs(options);
	/* Kernel addresses are secret, even from readers of the old file. */
	if (destination_open(&file, options->output,
			     recorder_reveals_kernel(options) ? DESTINATION_SECRET : 0, &error))
		return record_into(options, &file);
	report_error("%s", error.text);
	return 1;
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
