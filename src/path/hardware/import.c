#include "path/hardware/import.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "base/inputs.h"
#include "path/hardware/bts.h"
#include "path/hardware/perf_data.h"
#include "path/progress.h"
#include "sys/destination.h"

enum {
	PAGE = 4096,
	BTS_BATCH = 1 << 16, /* records between two reports of progress */
};

struct import {
	const struct import_options *options;
	struct loaded_files files;
	struct loaded_space space; /* of a raw trace */
	struct progress_line progress;
	bool has_kernel;
};

static bool add_segment(struct import *import, struct loaded_segment segment, struct error *error)
{
	const struct path_region *added = &segment.region;
	const char *path = object_path(segment.file->object);

	if (added->offset > segment.file->size ||
	    added->size > segment.file->size - added->offset ||
	    added->start + added->size < added->start)
		return fail(error, "%s has a segment that does not fit its file or the addresses",
			    path);
	vec_for_each(other, &import->space.segments)
		if (added->start < other->region.start + other->region.size &&
		    other->region.start < added->start + added->size)
			return fail(error, "%s and %s overlap at %#" PRIx64,
				    object_path(other->file->object), path, added->start);
	import->has_kernel |= replay_is_kernel(added->start);
	loaded_map(&import->space, segment);
	return true;
}

static bool add_segments(struct import *import, struct loaded_file *file,
			 const struct import_file *given, struct error *error)
{
	Elf *elf = object_elf(file->object);
	size_t before = import->space.segments.count;
	bool is_first = true;
	GElf_Phdr header;
	u64 bias = 0;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (is_first && given->has_base)
			bias = given->base - header.p_vaddr / PAGE * PAGE;
		is_first = false;

		struct path_region region = { 0, header.p_vaddr + bias, header.p_filesz,
					      header.p_offset, NULL };

		if (header.p_flags & PF_X &&
		    !add_segment(import, (struct loaded_segment){ file, region, 0 }, error))
			return false;
	}
	return import->space.segments.count > before ||
	       fail(error, "%s has no code to load", given->path);
}

static bool add_file(struct import *import, const struct import_file *given, struct error *error)
{
	AUTO_FREE char *path = realpath(given->path, NULL);
	struct loaded_file *file;
	struct object *object;

	if (!path)
		return fail_errno(error, "cannot open %s", given->path);
	if (!(object = object_open(path, NULL, error)) ||
	    !(file = loaded_add_file(&import->files, object, error)))
		return false;
	if (!given->has_base && !object_is_fixed(file->object))
		return fail(error,
			    "%s can be loaded anywhere, so it needs a base\n"
			    "Give --elf %s:ADDRESS, with its first address in /proc/PID/maps.",
			    given->path, given->path);
	return add_segments(import, file, given, error);
}

static void report(void *context, double done)
{
	struct import *import = context;

	progress_show(&import->progress, "decoding %s: %.0f%%", import->options->trace, 100 * done);
}

static bool decode_pt(struct import *import, struct replay *replay, const u8 *trace, size_t size,
		      struct error *error)
{
	struct pt_stream stream = { .clock.rate = 1e9 / import->options->ticks_per_second };

	pt_decode(&stream, replay, trace, size, (struct pt_progress){ report, import });
	pt_stream_reset(&stream);
	return stream.has_synchronized ||
	       fail(error, "%s is not Intel PT: it has no PSB packet", import->options->trace);
}

/* Each record is taken to last a nanosecond. */
static void decode_bts(struct import *import, struct replay *replay, const u8 *trace, size_t size)
{
	const size_t record = sizeof(struct bts_record);

	for (size_t done = 0, piece; done < size; done += piece) {
		piece = MIN(size - done, BTS_BATCH * record);
		bts_decode(replay, trace + done, piece, (done + piece) / record);
		report(import, (double)done / size);
	}
	if (size % record)
		report_warning("%s is incomplete: it ends inside a record", import->options->trace);
}

static bool decode_raw(struct import *import, const u8 *trace, size_t size,
		       struct replay_totals *totals, struct error *error)
{
	const struct import_options *options = import->options;
	struct replay replay = {
		loaded_fetch,
		&import->space,
		import->has_kernel,
		.user.track = { .writer = import->files.writer,
				.thread = { options->pid, options->pid, 0 } },
		.kernel.track = { .writer = import->files.writer,
				  .thread = { options->pid, options->pid, PATH_STREAM_KERNEL } },
	};
	bool decoded = true;

	if (options->kind == HARDWARE_PT)
		decoded = decode_pt(import, &replay, trace, size, error);
	else
		decode_bts(import, &replay, trace, size);
	replay_end(&replay);
	*totals = (struct replay_totals){ replay.instruction_count, replay.gap_count };
	return decoded;
}

static bool decode(struct import *import, const u8 *trace, size_t size, struct error *error)
{
	const struct import_options *options = import->options;
	struct replay_totals totals = {};
	bool decoded = options->is_perf_data ?
			       perf_data_decode(&(struct perf_data){ options->trace,
								     trace,
								     size,
								     &import->files,
								     { report, import } },
						&totals, error) :
			       decode_raw(import, trace, size, &totals, error);

	progress_clear(&import->progress);
	if (!decoded)
		return false;

	AUTO_FREE char *advice =
		import->files.unknown ?
			xasprintf("\nNo %sfile has the code at %#" PRIx64 ".",
				  options->is_perf_data ? "" : "--elf ", import->files.unknown) :
			xstrdup("");

	if (!totals.instructions)
		return fail(error, "none of %s could be decoded%s", options->trace, advice);
	if (totals.gaps)
		report_warning("the path has %" PRIu64 " gaps%s", totals.gaps, advice);
	return true;
}

static bool write_recording(struct import *import, const u8 *trace, size_t size,
			    struct error *error)
{
	const char *output = import->options->output;
	CLEANUP(destination_abandon) struct destination file = {};
	struct error later;
	bool written;

	if (!destination_open(&file, output, DESTINATION_SECRET, error) ||
	    !destination_prepare(&file, error))
		return false;
	import->files.writer = path_writer_create(file.fd, output, EM_X86_64, 0);
	written = decode(import, trace, size, error);
	written &= path_writer_finish(import->files.writer, written ? error : &later);
	return written && destination_finish(&file, error);
}

static bool import_trace(struct import *import, struct error *error)
{
	const char *path = import->options->trace;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	bool written;
	u8 *trace;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(error, "cannot open %s", path);
	if (!S_ISREG(status.st_mode) || !status.st_size)
		return fail(error, "%s is %s", path,
			    S_ISREG(status.st_mode) ? "empty" : "not a regular file");
	inputs_add(fd);
	trace = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (trace == MAP_FAILED)
		return fail_errno(error, "cannot read %s", path);
	written = write_recording(import, trace, status.st_size, error);
	munmap(trace, status.st_size);
	return written;
}

bool import_run(const struct import_options *options, struct error *error)
{
	struct import import = { options, .space.files = &import.files,
				 .progress = progress_start(true) };
	bool is_well =
		(decode_supported(EM_X86_64) ||
		 fail(error, "this spile cannot decode x86-64: it was built without Zydis")) &&
		(options->kind != HARDWARE_PT || pt_is_available(error));

	for (size_t i = 0; is_well && i < options->files.count; i++)
		is_well = add_file(&import, &options->files.items[i], error);
	is_well = is_well && import_trace(&import, error);
	loaded_free(&import.files);
	return is_well;
}
