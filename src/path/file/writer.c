#include "path/file/writer.h"

#include <sys/queue.h>
#include <zstd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/vec.h"
#include "path/file/format.h"

enum {
	CHUNK_TARGET = 36 * 1024, /* past this, a chunk ends at the next time stamp */
	TOKEN_ROOM = 64,	  /* for one edge, and then for ending the chunk */
	FRESH_PERIOD = 16,	  /* a fresh chunk compresses worse, but reading can start at it */
	CODE_PIECE = 16 * 1024,
	EDGE_BATCH = 1024,
};

struct known_edge {
	struct path_edge edge;
	u32 number;
	struct known_edge *next; /* with the same hash */
};

struct kept_chunk {
	STAILQ_ENTRY(kept_chunk) link;
	u64 start, kept_at; /* times */
	size_t size;
	u8 bytes[];
};

struct path_stream {
	struct path_writer *writer;
	TAILQ_ENTRY(path_stream) link;
	const struct stream_filter *filter; /* if it has one, nothing after .data is used */
	void *data;
	struct format_chunk chunk;
	u64 time;
	u32 previous, run;
	bool at_time; /* there has been no event since the last time stamp */
	bool overdue;
	u8 *at;
	u8 tokens[FORMAT_CHUNK_LIMIT];
	struct format_prediction predictions[FORMAT_PREDICTIONS];
};

struct path_writer {
	int fd;
	const char *name;
	struct arena arena;
	ZSTD_CCtx *compressor;
	struct format_header header;
	u64 size, event_count;
	bool failed;
	struct error error;

	u32 object_count, region_count, stream_count;
	struct map edges;
	VEC(struct known_edge *) edges_in_order;
	struct text record, definitions;
	TAILQ_HEAD(, path_stream) streams;
	size_t chunk_target;

	u64 keep, kept_size, young_age, cut_time;
	struct kept_chunk *young; /* the first that is, or NULL */
	u64 young_size;
	struct text kept_definitions;
	STAILQ_HEAD(, kept_chunk) kept;
};

static void write_bytes(struct path_writer *writer, const void *bytes, size_t size)
{
	if (writer->failed)
		return;
	if (file_write_all(writer->fd, bytes, size)) {
		writer->size += size;
		return;
	}
	error_set(&writer->error, errno, "cannot write %s", writer->name);
	writer->failed = true;
}

static void write_header(struct path_writer *writer)
{
	if (writer->size)
		return;
	write_bytes(writer, &writer->header, sizeof(writer->header));
	if (writer->keep)
		return;
	write_bytes(writer, writer->kept_definitions.bytes, writer->kept_definitions.length);
	text_truncate(&writer->kept_definitions, 0);
}

static void keep_chunk(struct path_writer *writer, u64 start, const void *bytes, size_t size)
{
	struct kept_chunk *chunk = xmalloc(sizeof(*chunk) + size);

	*chunk = (struct kept_chunk){ .start = start, .kept_at = monotonic_ns(), .size = size };
	memcpy(chunk->bytes, bytes, size);
	STAILQ_INSERT_TAIL(&writer->kept, chunk, link);
	writer->young = writer->young ?: chunk;
	writer->young_size += size;
	writer->kept_size += size;
	for (u64 now = chunk->kept_at;
	     writer->young && now - writer->young->kept_at >= writer->young_age;
	     writer->young = STAILQ_NEXT(writer->young, link))
		writer->young_size -= writer->young->size;
	while (writer->kept_size - writer->young_size > writer->keep &&
	       STAILQ_NEXT(chunk = STAILQ_FIRST(&writer->kept), link)) {
		STAILQ_REMOVE_HEAD(&writer->kept, link);
		writer->kept_size -= chunk->size;
		free(chunk);
	}
}

static void write_kept_chunks(struct path_writer *writer)
{
	struct kept_chunk *chunk;
	u64 left = 0;

	write_header(writer);
	write_bytes(writer, writer->kept_definitions.bytes, writer->kept_definitions.length);
	STAILQ_FOREACH(chunk, &writer->kept, link)
	left += chunk->start <= writer->cut_time ? chunk->size : 0;
	while ((chunk = STAILQ_FIRST(&writer->kept))) {
		STAILQ_REMOVE_HEAD(&writer->kept, link);
		if (chunk->start <= writer->cut_time && (left -= chunk->size) < writer->keep)
			write_bytes(writer, chunk->bytes, chunk->size);
		free(chunk);
	}
	writer->keep = 0;
}

static void write_chunk(struct path_writer *writer, struct format_chunk header,
			const void *contents, size_t size)
{
	u8 bytes[sizeof(header) + FORMAT_STORED_LIMIT], *stored = bytes + sizeof(header);
	size_t stored_size = 0;

	if (size)
		stored_size = ZSTD_compressCCtx(writer->compressor, stored, FORMAT_STORED_LIMIT,
						contents, size, 1);
	if (ZSTD_isError(stored_size))
		BUG("cannot compress a chunk: %s", ZSTD_getErrorName(stored_size));
	header.size = size;
	header.stored_size = stored_size;
	header.contents_checksum = format_checksum(stored, stored_size);
	header.checksum = format_checksum(&header, offsetof(struct format_chunk, checksum));
	memcpy(bytes, &header, sizeof(header));

	/* Kernel code is defined at the start, when the recording may yet fail to begin. */
	if (header.type == CHUNK_DEFINITIONS &&
	    (writer->keep || (!writer->size && !writer->stream_count))) {
		text_add(&writer->kept_definitions, bytes, sizeof(header) + stored_size);
		return;
	}
	write_header(writer);
	if (writer->keep)
		keep_chunk(writer, header.time, bytes, sizeof(header) + stored_size);
	else
		write_bytes(writer, bytes, sizeof(header) + stored_size);
}

static void flush_definitions(struct path_writer *writer)
{
	if (!writer->definitions.length)
		return;
	write_chunk(writer, (struct format_chunk){ .type = CHUNK_DEFINITIONS },
		    writer->definitions.bytes, writer->definitions.length);
	text_truncate(&writer->definitions, 0);
}

#define add_numbers(writer, ...)                                                                   \
	add_array(writer, (u64[]){ __VA_ARGS__ }, ARRAY_SIZE(((u64[]){ __VA_ARGS__ })))

static void add_array(struct path_writer *writer, const u64 *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		format_add_number(&writer->record, numbers[i]);
}

static void add_string(struct path_writer *writer, const char *string)
{
	format_add_bytes(&writer->record, string, strnlen(string, FORMAT_TEXT_LIMIT));
}

static void add_places(struct path_writer *writer, struct path_place from, struct path_place to)
{
	add_numbers(writer, from.region, from.address, to.region,
		    format_zigzag(to.address - from.address));
}

/* Makes a definition of the fields that were added. */
static void define(struct path_writer *writer, enum format_definition type)
{
	if (writer->definitions.length + writer->record.length + TOKEN_ROOM > FORMAT_CHUNK_LIMIT)
		flush_definitions(writer);
	format_add_number(&writer->definitions, type);
	format_add_bytes(&writer->definitions, writer->record.bytes, writer->record.length);
	text_truncate(&writer->record, 0);
}

u32 path_define_object(struct path_writer *writer, const struct path_object *object)
{
	add_numbers(writer, object->kind, object->size);
	format_add_bytes(&writer->record, object->build_id.bytes, object->build_id.size);
	add_string(writer, object->path);
	define(writer, DEFINE_OBJECT);
	return ++writer->object_count;
}

void path_define_check(struct path_writer *writer, u32 object, const struct path_check *check)
{
	add_numbers(writer, object, check->offset, check->size, check->checksum);
	define(writer, DEFINE_CHECK);
}

void path_define_symbol(struct path_writer *writer, u32 object, const struct path_symbol *symbol)
{
	add_numbers(writer, object, symbol->offset, symbol->size);
	add_string(writer, symbol->name);
	define(writer, DEFINE_SYMBOL);
}

u32 path_define_region(struct path_writer *writer, const struct path_region *region)
{
	add_numbers(writer, region->object, region->start, region->size, region->offset,
		    region->code != NULL);
	define(writer, DEFINE_REGION);
	for (u64 done = 0; region->code && done < region->size; done += CODE_PIECE) {
		text_add(&writer->record, region->code + done,
			 MIN(region->size - done, CODE_PIECE));
		define(writer, DEFINE_CODE);
	}
	return ++writer->region_count;
}

u32 path_define_edge(struct path_writer *writer, const struct path_edge *edge)
{
	u64 hash = hash_number(hash_number(edge->from.region, edge->from.address),
			       edge->to.address ^ (u64)edge->to.region << 32);
	void **first = map_put_number(&writer->edges, hash);
	struct known_edge *known;

	for (known = *first; known; known = known->next)
		if (known->edge.kind == edge->kind && path_place_equal(known->edge.to, edge->to) &&
		    path_place_equal(known->edge.from, edge->from))
			return known->number;
	known = arena_new(&writer->arena, struct known_edge);
	vec_push(&writer->edges_in_order, known);
	*known = (struct known_edge){ *edge, writer->edges_in_order.count, *first };
	*first = known;

	add_numbers(writer, edge->kind);
	add_places(writer, edge->from, edge->to);
	define(writer, DEFINE_EDGE);
	return known->number;
}

const struct path_edge *path_writer_edge(const struct path_writer *writer, u32 number)
{
	return &writer->edges_in_order.items[number - 1]->edge;
}

static void put_token(struct path_stream *stream, enum format_token token)
{
	stream->at = format_put(stream->at, (u64)stream->run << 2 | token);
	stream->run = 0;
}

static void put_time(struct path_stream *stream, u64 time)
{
	put_token(stream, TOKEN_TIME);
	stream->at = format_put(stream->at, time - stream->time);
	stream->time = time;
	stream->at_time = true;
}

static void write_stream_chunk(struct path_stream *stream)
{
	if (!stream->at_time)
		put_time(stream, stream->time);
	if (stream->at == stream->tokens)
		return;
	flush_definitions(stream->writer);
	write_chunk(stream->writer, stream->chunk, stream->tokens, stream->at - stream->tokens);
	stream->chunk.sequence++;
}

static void start_next_chunk(struct path_stream *stream)
{
	write_stream_chunk(stream);
	stream->at = stream->tokens;
	stream->overdue = false;
	stream->chunk.time = stream->time;
	stream->chunk.flags = 0;
	if (stream->writer->keep || stream->chunk.sequence % FRESH_PERIOD == 0) {
		stream->chunk.flags = CHUNK_FRESH;
		stream->previous = 0;
		memset(stream->predictions, 0, sizeof(stream->predictions));
	}
}

static void make_room(struct path_stream *stream, size_t size)
{
	if (stream->at - stream->tokens + size + TOKEN_ROOM > FORMAT_CHUNK_LIMIT)
		start_next_chunk(stream);
}

struct path_stream *path_stream_open(struct path_writer *writer, const struct path_thread *thread,
				     u64 time)
{
	struct path_stream *stream = xcalloc(1, sizeof(*stream));

	add_numbers(writer, thread->pid, thread->tid, thread->flags);
	define(writer, DEFINE_STREAM);

	stream->writer = writer;
	stream->chunk = (struct format_chunk){ .type = CHUNK_EVENTS,
					       .flags = CHUNK_FRESH,
					       .stream = ++writer->stream_count,
					       .time = time };
	stream->time = time;
	stream->at_time = true;
	stream->at = stream->tokens;
	TAILQ_INSERT_TAIL(&writer->streams, stream, link);
	return stream;
}

/* It comes first in the list, so that it is closed before the stream that its filter writes to. */
struct path_stream *path_stream_divert(struct path_writer *writer,
				       const struct stream_filter *filter, void *data)
{
	struct path_stream *stream = xcalloc(1, sizeof(*stream));

	stream->writer = writer;
	stream->filter = filter;
	stream->data = data;
	TAILQ_INSERT_HEAD(&writer->streams, stream, link);
	return stream;
}

void path_stream_close(struct path_stream *stream)
{
	if (stream->filter)
		stream->filter->close(stream->data);
	else
		write_stream_chunk(stream);
	TAILQ_REMOVE(&stream->writer->streams, stream, link);
	free(stream);
}

void path_stream_time(struct path_stream *stream, u64 time)
{
	if (stream->filter)
		stream->filter->time(stream->data, time, false);
	if (stream->filter || (time <= stream->time && stream->at_time))
		return;
	put_time(stream, MAX(time, stream->time));
	if (stream->overdue || (size_t)(stream->at - stream->tokens) > stream->writer->chunk_target)
		start_next_chunk(stream);
}

void path_stream_wait(struct path_stream *stream, u64 time)
{
	if (stream->filter) {
		stream->filter->time(stream->data, time, true);
		return;
	}
	if (stream->at_time && time > stream->time) {
		make_room(stream, TOKEN_ROOM);
		put_time(stream, stream->time);
	}
	path_stream_time(stream, time);
}

/*
 * Every branch of the program passes through here. The processor would guess no better than the
 * format does, so the first loop finds the wrong guesses without a branch.
 */
static void put_edges(struct path_stream *stream, const u32 *edges, size_t count)
{
	u32 places[EDGE_BATCH], guesses[EDGE_BATCH], previous = stream->previous;
	u32 run_start = -stream->run;
	size_t wrong = 0;
	u8 *at = stream->at;

#pragma GCC unroll 4
	for (u32 i = 0; i < count; i++) {
		u32 *first = &format_predict(stream->predictions, previous)->first, guess = *first;

		*first = previous = edges[i];
		places[wrong] = i;
		guesses[wrong] = guess;
		wrong += guess != previous;
	}
	for (size_t i = 0; i < wrong; i++) {
		u32 place = places[i], before = place ? edges[place - 1] : stream->previous;
		u32 *second = &format_predict(stream->predictions, before)->second;
		bool is_second = *second == edges[place];

		at = format_put(at,
				(place - run_start) << 2 | (is_second ? TOKEN_SECOND : TOKEN_EDGE));
		if (!is_second)
			at = format_put(at, format_zigzag((s64)edges[place] - before));
		*second = guesses[i];
		run_start = place + 1;
	}
	stream->previous = previous;
	stream->run = count - run_start;
	stream->at = at;
	stream->at_time = false;
}

void path_stream_edges(struct path_stream *stream, const u32 *edges, size_t count)
{
	const size_t batch = EDGE_BATCH, longest_edge = 10;

	if (stream->filter) {
		stream->filter->edges(stream->data, edges, count);
		return;
	}
	stream->writer->event_count += count;
	for (size_t done = 0; done < count; done += batch) {
		if (stream->run + batch > FORMAT_RUN_LIMIT)
			put_time(stream, stream->time);
		make_room(stream, batch * longest_edge);
		put_edges(stream, edges + done, MIN(count - done, batch));
	}
}

void path_stream_edge(struct path_stream *stream, const struct path_edge *edge)
{
	u32 number = path_define_edge(stream->writer, edge);

	path_stream_edges(stream, &number, 1);
}

void path_stream_note(struct path_stream *stream, const struct path_note *note)
{
	struct path_writer *writer = stream->writer;

	if (stream->filter) {
		stream->filter->note(stream->data, note);
		return;
	}
	make_room(stream, FORMAT_TEXT_LIMIT + 2 * TOKEN_ROOM);
	add_numbers(writer, note->kind);
	add_places(writer, note->from, note->to);
	add_numbers(writer, note->value);
	add_string(writer, note->text ?: "");

	put_token(stream, TOKEN_NOTE);
	stream->at = format_put(stream->at, writer->record.length);
	stream->at = mempcpy(stream->at, writer->record.bytes, writer->record.length);
	stream->at_time = false;
	text_truncate(&writer->record, 0);
	writer->event_count++;
}

struct path_writer *path_writer_create(int fd, const char *name, int machine, u64 keep)
{
	struct path_writer *writer = xcalloc(1, sizeof(*writer));
	struct format_header header = { FORMAT_MAGIC, FORMAT_VERSION, machine, 0 };

	writer->fd = fd;
	writer->name = arena_strdup(&writer->arena, name);
	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		BUG("cannot make a compressor");
	writer->keep = keep;
	writer->cut_time = UINT64_MAX;
	/* Whole chunks are dropped, so several must fit in what is kept. */
	writer->chunk_target = keep ? MIN(keep / 4, CHUNK_TARGET) : CHUNK_TARGET;
	TAILQ_INIT(&writer->streams);
	STAILQ_INIT(&writer->kept);

	header.checksum = format_checksum(&header, offsetof(struct format_header, checksum));
	writer->header = header;
	return writer;
}

void path_writer_flush(struct path_writer *writer)
{
	struct path_stream *stream;

	write_header(writer);
	TAILQ_FOREACH(stream, &writer->streams, link)
	{
		if (stream->filter || !stream->at_time)
			stream->overdue = true;
		else if (stream->at != stream->tokens)
			start_next_chunk(stream);
	}
}

void path_writer_keep_young(struct path_writer *writer, u64 age)
{
	writer->young_age = age;
}

void path_writer_cut(struct path_writer *writer, int fd, u64 time)
{
	writer->fd = fd;
	writer->size = 0;
	writer->cut_time = time;
	writer->young_age = UINT64_MAX;
}

bool path_writer_has_reached(const struct path_writer *writer)
{
	const struct kept_chunk *first = STAILQ_FIRST(&writer->kept);

	return !first || first->start <= writer->cut_time || writer->kept_size < writer->keep;
}

void path_writer_abandon(struct path_writer *writer, const struct error *why)
{
	writer->error = *why;
	writer->failed = true;
}

bool path_writer_finish(struct path_writer *writer, struct error *error)
{
	bool written;

	while (!TAILQ_EMPTY(&writer->streams))
		path_stream_close(TAILQ_FIRST(&writer->streams));
	flush_definitions(writer);
	write_kept_chunks(writer);
	write_chunk(writer, (struct format_chunk){ .type = CHUNK_END }, NULL, 0);

	written = !writer->failed;
	if (!written)
		*error = writer->error;
	ZSTD_freeCCtx(writer->compressor);
	map_free(&writer->edges);
	vec_free(&writer->edges_in_order);
	text_free(&writer->record);
	text_free(&writer->definitions);
	text_free(&writer->kept_definitions);
	arena_free(&writer->arena);
	free(writer);
	return written;
}

bool path_writer_failed(const struct path_writer *writer)
{
	return writer->failed;
}

u64 path_writer_event_count(const struct path_writer *writer)
{
	return writer->event_count;
}

u64 path_writer_size(const struct path_writer *writer)
{
	return writer->size + writer->kept_size;
}
