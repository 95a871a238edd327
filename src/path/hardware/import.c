#include "path/hardware/import.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "base/inputs.h"
#include "base/map.h"
#include "path/file/format.h"
#include "path/hardware/bts.h"
#include "path/hardware/pt.h"
#include "path/progress.h"
#include "sys/destination.h"

enum {
	PAGE = 4096,
	BTS_BATCH = 1 << 16, /* records between two reports of progress */
};

struct file {
	struct object *object;
	const u8 *image;
	size_t size;
	u32 number;
	struct map checked; /* pages */
};

struct segment {
	struct file *file;
	struct path_region region;
	u32 number;
};

struct import {
	const struct import_options *options;
	struct path_writer *writer;
	struct arena arena;
	VEC(struct file *) files;
	VEC(struct segment) segments;
	struct map instructions; /* by address */
	struct progress_line progress;
	u64 unknown; /* the first address that no file has */
	bool has_kernel;
};

static bool add_segment(struct import *import, struct segment segment, struct error *error)
{
	const struct path_region *added = &segment.region;
	const char *path = object_path(segment.file->object);

	if (added->offset > segment.file->size ||
	    added->size > segment.file->size - added->offset ||
	    added->start + added->size < added->start)
		return fail(error, "%s has a segment that does not fit its file or the addresses",
			    path);
	vec_for_each(other, &import->segments)
		if (added->start < other->region.start + other->region.size &&
		    other->region.start < added->start + added->size)
			return fail(error, "%s and %s overlap at %#" PRIx64,
				    object_path(other->file->object), path, added->start);
	import->has_kernel |= replay_is_kernel(added->start);
	vec_push_in(&import->arena, &import->segments, segment);
	return true;
}

static bool add_segments(struct import *import, struct file *file, const struct import_file *given,
			 struct error *error)
{
	Elf *elf = object_elf(file->object);
	size_t before = import->segments.count;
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
		    !add_segment(import, (struct segment){ file, region, 0 }, error))
			return false;
	}
	return import->segments.count > before ||
	       fail(error, "%s has no code to load", given->path);
}

static bool add_file(struct import *import, const struct import_file *given, struct error *error)
{
	AUTO_FREE char *path = realpath(given->path, NULL);
	struct file *file = arena_new(&import->arena, struct file);

	if (!path)
		return fail_errno(error, "cannot open %s", given->path);
	if (!(file->object = object_open(path, NULL, error)))
		return false;
	vec_push_in(&import->arena, &import->files, file);
	if (object_machine(file->object) != EM_X86_64 || !object_is_64_bit(file->object))
		return fail(error, "%s is not for x86-64", given->path);
	if (!given->has_base && !object_is_fixed(file->object))
		return fail(error,
			    "%s can be loaded anywhere, so it needs a base\n"
			    "Give --elf %s:ADDRESS, with its first address in /proc/PID/maps.",
			    given->path, given->path);
	file->image = (const u8 *)elf_rawfile(object_elf(file->object), &file->size);
	file->checked.arena = &import->arena;
	return add_segments(import, file, given, error);
}

static void check_page(struct import *import, struct file *file, u64 offset)
{
	u64 start = offset / PAGE * PAGE;
	u32 size = MIN(PAGE, file->size - start);

	if (map_add_number(&file->checked, start))
		path_define_check(
			import->writer, file->number,
			&(struct path_check){ start, size,
					      format_checksum(file->image + start, size) });
}

static void define_segment(struct import *import, struct segment *segment)
{
	struct file *file = segment->file;
	struct path_object object = { PATH_OBJECT_FILE, object_path(file->object), file->size,
				      *object_build_id(file->object) };

	if (!file->number)
		file->number = path_define_object(import->writer, &object);
	segment->region.object = file->number;
	segment->number = path_define_region(import->writer, &segment->region);
}

static void read_instruction(struct import *import, struct segment *segment, u64 address,
			     struct replay_instruction *found)
{
	u64 within = address - segment->region.start, offset = segment->region.offset + within;
	size_t size = MIN(sizeof(found->bytes), segment->region.size - within);

	if (!segment->number)
		define_segment(import, segment);
	found->region = segment->number;
	memcpy(found->bytes, segment->file->image + offset, size);
	decode_instruction(EM_X86_64, found->bytes, size, address, &found->decoded);
	check_page(import, segment->file, offset);
	check_page(import, segment->file, offset + size - 1);
}

static const struct replay_instruction *fetch(void *context, u64 address)
{
	static const struct replay_instruction none;
	struct import *import = context;
	struct replay_instruction *known = map_get_number(&import->instructions, address);

	if (known)
		return known;
	vec_for_each(segment, &import->segments) {
		if (address - segment->region.start >= segment->region.size)
			continue;
		known = arena_new(&import->arena, struct replay_instruction);
		read_instruction(import, segment, address, known);
		return *map_put_number(&import->instructions, address) = known;
	}
	import->unknown = import->unknown ?: address;
	return &none;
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

	pt_decode(&stream, replay, trace, size, report);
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

static bool decode(struct import *import, const u8 *trace, size_t size, struct error *error)
{
	const struct import_options *options = import->options;
	struct replay replay = {
		fetch,
		import,
		import->has_kernel,
		.user.track = { .writer = import->writer,
				.thread = { options->pid, options->pid, 0 } },
		.kernel.track = { .writer = import->writer,
				  .thread = { options->pid, options->pid, PATH_STREAM_KERNEL } },
	};
	bool decoded = true;

	if (options->kind == HARDWARE_PT)
		decoded = decode_pt(import, &replay, trace, size, error);
	else
		decode_bts(import, &replay, trace, size);
	progress_clear(&import->progress);
	replay_end(&replay);
	if (!decoded)
		return false;

	AUTO_FREE char *advice = import->unknown ?
					 xasprintf("\nNo --elf file has the code at %#" PRIx64 ".",
						   import->unknown) :
					 xstrdup("");

	if (!replay.instruction_count)
		return fail(error, "none of %s could be decoded%s", options->trace, advice);
	if (replay.gap_count)
		report_warning("the path has %" PRIu64 " gaps%s", replay.gap_count, advice);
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
	import->writer = path_writer_create(file.fd, output, EM_X86_64, 0);
	written = decode(import, trace, size, error);
	written &= path_writer_finish(import->writer, written ? error : &later);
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
	struct import import = { options, .progress = progress_start(true) };
	bool is_well =
		(decode_supported(EM_X86_64) ||
		 fail(error, "this spile cannot decode x86-64: it was built without Zydis")) &&
		(options->kind != HARDWARE_PT || pt_is_available(error));

	for (size_t i = 0; is_well && i < options->files.count; i++)
		is_well = add_file(&import, &options->files.items[i], error);
	is_well = is_well && import_trace(&import, error);
	vec_for_each(file, &import.files)
		object_close((*file)->object);
	map_free(&import.instructions);
	arena_free(&import.arena);
	return is_well;
}
