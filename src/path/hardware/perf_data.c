/*
 * Each processor has a trace of its own, and a thread moves between them. So the stretches of all
 * are decoded in the order of time, and the kernel's records say whose each is and what it mapped.
 */
#include "path/hardware/perf_data.h"

#include "base/diag.h"
#include "path/hardware/perf_file.h"
#include "symbols/symbol.h"

struct piece_reader {
	const struct trace_piece *piece;
	struct pt_stream stream;
	struct pt_turns *turns;
	u64 time, done;
	bool has_turn;
};

struct perf_decoder {
	const struct perf_data *data;
	struct perf_file file;
	struct arena arena;
	size_t next_event;
	VEC(struct piece_reader) readers;

	struct map files;   /* by path */
	struct map spaces;  /* by process */
	struct map owners;  /* the process of each thread */
	struct map running; /* the thread on each processor */
	struct map replays; /* by thread */
};

static struct loaded_space *space_of(struct perf_decoder *decoder, u32 pid)
{
	void **space = map_put_number(&decoder->spaces, pid);

	if (!*space) {
		*space = arena_new(&decoder->arena, struct loaded_space);
		((struct loaded_space *)*space)->files = decoder->data->files;
	}
	return *space;
}

/* Other code than that which ran would give a path that looks right and is not. */
static struct loaded_file *open_file(struct perf_decoder *decoder, const char *path)
{
	const struct build_id *id = map_get(&decoder->file.build_ids, path);
	struct error error = {};
	struct object *object = NULL;
	struct loaded_file *file;

	if (streq(path, "[vdso]") && id)
		object = symbol_open_vdso(&error);
	else if (path[0] == '/' && path[1] != '/')
		object = object_open(path, NULL, &error);
	file = object ? loaded_add_file(decoder->data->files, object, &error) : NULL;
	if (file && id &&
	    memcmp(id->bytes, object_build_id(object)->bytes,
		   MIN(id->size, object_build_id(object)->size)) != 0) {
		error_set(&error, 0, "%s is not the one that was traced", path);
		file = NULL;
	}
	if (!file && error.text[0])
		report_warning("%s", error.text);
	return file;
}

static void map_code(struct perf_decoder *decoder, const struct sideband_event *event)
{
	struct loaded_segment segment = { map_get(&decoder->files, event->path),
					  .region = event->region };

	if (replay_is_kernel(event->region.start) || event->region.size > INT64_MAX)
		return;
	if (!segment.file)
		*map_put(&decoder->files, event->path) = segment.file =
			open_file(decoder, event->path) ?: (void *)decoder;
	if (segment.file == (void *)decoder || segment.region.offset >= segment.file->size)
		segment.file = NULL;
	else
		segment.region.size =
			MIN(segment.region.size, segment.file->size - segment.region.offset);
	loaded_map(space_of(decoder, event->pid), segment);
}

static void apply(struct perf_decoder *decoder, const struct sideband_event *event)
{
	struct loaded_space *space = space_of(decoder, event->pid);

	*map_put_number(&decoder->owners, event->tid) = (void *)(uintptr_t)event->pid;
	if (event->kind == SIDEBAND_MAP)
		map_code(decoder, event);
	if (event->kind == SIDEBAND_RUN)
		*map_put_number(&decoder->running, event->cpu) = (void *)(uintptr_t)event->tid;
	if (event->kind == SIDEBAND_EXEC ||
	    (event->kind == SIDEBAND_FORK && event->parent != event->pid))
		*space = (struct loaded_space){ .files = space->files };
	if (event->kind == SIDEBAND_FORK && event->parent != event->pid) {
		const struct loaded_space *parent = space_of(decoder, event->parent);

		vec_for_each(segment, &parent->segments)
			loaded_map(space, *segment);
	}
}

/* A trace with no times sees all that was ever mapped. */
static void catch_up(struct perf_decoder *decoder, u64 time)
{
	const typeof(decoder->file.events) *events = &decoder->file.events;

	while (decoder->next_event < events->count &&
	       (!time || events->items[decoder->next_event].time <= time))
		apply(decoder, &events->items[decoder->next_event++]);
}

static struct replay *replay_of(struct perf_decoder *decoder, u32 tid)
{
	u32 pid = (uintptr_t)map_get_number(&decoder->owners, tid) ?: tid;
	struct replay *replay = map_get_number(&decoder->replays, tid);
	struct path_writer *writer = decoder->data->files->writer;

	if (!replay) {
		*map_put_number(&decoder->replays, tid) = replay =
			arena_new(&decoder->arena, struct replay);
		*replay = (struct replay){
			loaded_fetch, space_of(decoder, pid),
			.user.track = { .writer = writer, .thread = { pid, tid, 0 } },
			.kernel.track = { .writer = writer,
					  .thread = { pid, tid, PATH_STREAM_KERNEL } }
		};
	}
	return replay;
}

static struct piece_reader *find_earliest(struct perf_decoder *decoder)
{
	struct piece_reader *earliest = NULL;

	vec_for_each(reader, &decoder->readers)
		if (reader->has_turn && (!earliest || reader->time < earliest->time))
			earliest = reader;
	return earliest;
}

static void take_turn(struct perf_decoder *decoder, struct piece_reader *reader)
{
	const struct trace_piece *piece = reader->piece;
	struct replay *replay;

	catch_up(decoder, reader->time);
	replay = replay_of(decoder,
			   decoder->file.is_by_cpu ?
				   (uintptr_t)map_get_number(&decoder->running, piece->cpu) :
				   piece->tid);
	if (piece->follows_loss && !reader->done)
		replay_lose(replay, "perf lost some of the trace");
	reader->done = pt_turns_run(reader->turns, replay) ?: 1;
	reader->has_turn = pt_turns_next(reader->turns, &reader->time);
}

static bool decode_all(struct perf_decoder *decoder, struct error *error)
{
	const struct pt_progress *progress = &decoder->data->progress;
	u64 done = 0;

	vec_for_each(piece, &decoder->file.pieces)
		if (piece->bytes.length)
			vec_push(&decoder->readers,
				 (struct piece_reader){ piece, .stream = decoder->file.settings });
	vec_for_each(reader, &decoder->readers) {
		reader->turns =
			pt_turns_open(&reader->stream, (const u8 *)reader->piece->bytes.bytes,
				      reader->piece->bytes.length);
		reader->has_turn = pt_turns_next(reader->turns, &reader->time);
	}
	for (struct piece_reader *reader; (reader = find_earliest(decoder));) {
		if (decoder->file.is_by_cpu && !reader->time)
			return fail(error,
				    "%s has no time stamps, so its threads cannot be told "
				    "apart\nRecord with --per-thread, or with tsc=1.",
				    decoder->data->name);
		done -= reader->done;
		take_turn(decoder, reader);
		done += reader->done;
		progress->report(progress->context, (double)done / decoder->data->size);
	}
	return true;
}

bool perf_data_decode(const struct perf_data *data, struct replay_totals *totals,
		      struct error *error)
{
	struct perf_decoder decoder = { .data = data };
	bool is_decoded;

	decoder.files.arena = decoder.spaces.arena = decoder.owners.arena = &decoder.arena;
	decoder.running.arena = decoder.replays.arena = &decoder.arena;
	is_decoded = perf_file_read(&decoder.file, data->name, data->bytes, data->size, error) &&
		     decode_all(&decoder, error);
	map_for_each(entry, &decoder.replays) {
		struct replay *replay = entry->value;

		replay_end(replay);
		totals->instructions += replay->instruction_count;
		totals->gaps += replay->gap_count;
	}
	vec_for_each(reader, &decoder.readers)
		pt_turns_close(reader->turns);
	vec_free(&decoder.readers);
	perf_file_free(&decoder.file);
	arena_free(&decoder.arena);
	return is_decoded;
}
