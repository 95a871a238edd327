#include "path/file/recording.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/inputs.h"

struct loader {
	struct recording *recording;
	struct path_region region; /* whose code is still being read, if it has a size */
	struct text code;
};

bool recording_damaged(struct recording *recording, u64 position)
{
	if (!recording->flaw.text[0])
		error_set(&recording->flaw, 0, "%s is incomplete: it is damaged at byte %" PRIu64,
			  recording->name, position);
	return false;
}

static bool read_exactly(const struct recording *recording, void *bytes, size_t size, u64 position)
{
	return pread(recording->fd, bytes, size, position) == (ssize_t)size;
}

static bool header_is_sound(const struct format_chunk *header)
{
	return header->checksum ==
		       format_checksum(header, offsetof(struct format_chunk, checksum)) &&
	       header->size <= FORMAT_CHUNK_LIMIT && header->stored_size <= FORMAT_STORED_LIMIT;
}

bool recording_read_chunk(struct recording *recording, u64 position,
			  u8 contents[FORMAT_CHUNK_LIMIT], struct reader *input)
{
	u8 stored[FORMAT_STORED_LIMIT];
	struct format_chunk header;

	if (!read_exactly(recording, &header, sizeof(header), position) ||
	    !header_is_sound(&header) ||
	    !read_exactly(recording, stored, header.stored_size, position + sizeof(header)) ||
	    format_checksum(stored, header.stored_size) != header.contents_checksum ||
	    ZSTD_decompressDCtx(recording->decompressor, contents, FORMAT_CHUNK_LIMIT, stored,
				header.stored_size) != header.size)
		return recording_damaged(recording, position);
	*input = (struct reader){ contents, contents + header.size, false };
	return true;
}

/* A place may be just past its region: the instruction there has not run yet. */
static bool is_possible(const struct recording *recording, struct path_place place)
{
	const struct path_region *region = &recording->regions.items[place.region];

	return !place.region || place.address - region->start <= region->size;
}

void recording_get_places(const struct recording *recording, struct reader *input,
			  struct path_place *from, struct path_place *to)
{
	from->region = format_get_up_to(input, recording->regions.count - 1);
	from->address = reader_leb(input);
	to->region = format_get_up_to(input, recording->regions.count - 1);
	to->address = from->address + format_unzigzag(reader_leb(input));
	if (!is_possible(recording, *from) || !is_possible(recording, *to))
		input->failed = true;
}

static const char *get_string(struct recording *recording, struct reader *input)
{
	struct reader bytes = format_get_bytes(input);

	return arena_strndup(&recording->arena, (const char *)bytes.at, bytes.end - bytes.at);
}

static struct recording_object *get_object(struct recording *recording, struct reader *input)
{
	u64 number = format_get_up_to(input, recording->objects.count - 1);

	input->failed |= number == 0;
	return &recording->objects.items[number];
}

static void load_object(struct loader *loader, struct reader *input)
{
	struct path_object object = {};
	struct reader build_id;

	object.kind = format_get_up_to(input, UINT8_MAX);
	object.size = reader_leb(input);
	build_id = format_get_bytes(input);
	object.build_id.size = MIN(build_id.end - build_id.at, BUILD_ID_LIMIT);
	memcpy(object.build_id.bytes, build_id.at, object.build_id.size);
	object.path = get_string(loader->recording, input);
	if (!input->failed)
		vec_push(&loader->recording->objects,
			 (struct recording_object){ .object = object });
}

static void load_check(struct loader *loader, struct reader *input)
{
	struct recording_object *object = get_object(loader->recording, input);
	struct path_check check;

	check.offset = format_get_up_to(input, INT64_MAX);
	check.size = format_get_up_to(input, FORMAT_CHUNK_LIMIT);
	check.checksum = format_get_up_to(input, UINT32_MAX);
	if (!input->failed)
		vec_push(&object->checks, check);
}

static void load_symbol(struct loader *loader, struct reader *input)
{
	struct recording_object *object = get_object(loader->recording, input);
	struct path_symbol symbol;

	symbol.offset = reader_leb(input);
	symbol.size = reader_leb(input);
	symbol.name = get_string(loader->recording, input);
	if (!input->failed)
		vec_push(&object->symbols, symbol);
}

static void load_region(struct loader *loader, struct reader *input)
{
	struct path_region region = {};
	bool has_code;

	region.object = format_get_up_to(input, loader->recording->objects.count - 1);
	region.start = reader_leb(input);
	region.size = format_get_up_to(input, UINT64_MAX - region.start);
	region.offset = reader_leb(input);
	has_code = reader_leb(input);
	if (input->failed)
		return;
	if (has_code && region.size)
		loader->region = region;
	else
		vec_push(&loader->recording->regions, region);
}

static void load_code(struct loader *loader, struct reader *input)
{
	struct recording *recording = loader->recording;

	text_add(&loader->code, input->at, input->end - input->at);
	input->failed = !loader->region.size || loader->code.length > loader->region.size;
	if (input->failed || loader->code.length < loader->region.size)
		return;
	loader->region.code =
		arena_copy(&recording->arena, loader->code.bytes, loader->code.length);
	vec_push(&recording->regions, loader->region);
	loader->region.size = 0;
	text_truncate(&loader->code, 0);
}

static void load_edge(struct loader *loader, struct reader *input)
{
	struct path_edge edge = { .kind = format_get_up_to(input, PATH_LEAVE) };

	recording_get_places(loader->recording, input, &edge.from, &edge.to);
	input->failed |= !path_kind_is_edge(edge.kind);
	if (!input->failed)
		vec_push(&loader->recording->edges, edge);
}

static void load_stream(struct loader *loader, struct reader *input)
{
	struct path_thread thread;

	thread.pid = format_get_up_to(input, UINT32_MAX);
	thread.tid = format_get_up_to(input, UINT32_MAX);
	thread.flags = format_get_up_to(input, UINT32_MAX);
	if (!input->failed)
		vec_push(&loader->recording->streams,
			 (struct recording_stream){ .thread = thread });
}

static bool load_definitions(struct loader *loader, u64 position)
{
	static void (*const loaders[])(struct loader *, struct reader *) = {
		[DEFINE_OBJECT] = load_object, [DEFINE_CHECK] = load_check,
		[DEFINE_SYMBOL] = load_symbol, [DEFINE_REGION] = load_region,
		[DEFINE_CODE] = load_code,     [DEFINE_EDGE] = load_edge,
		[DEFINE_STREAM] = load_stream,
	};
	u8 contents[FORMAT_CHUNK_LIMIT];
	struct reader input = {};

	if (!recording_read_chunk(loader->recording, position, contents, &input))
		return false;
	while (input.at < input.end) {
		u64 type = reader_leb(&input);
		struct reader fields = format_get_bytes(&input);

		fields.failed |= loader->region.size && type != DEFINE_CODE;
		if (!fields.failed && type < ARRAY_SIZE(loaders) && loaders[type])
			loaders[type](loader, &fields);
		if (fields.failed)
			return recording_damaged(loader->recording, position);
	}
	return true;
}

static bool index_chunk(struct recording *recording, const struct format_chunk *header,
			u64 position)
{
	struct recording_chunk chunk = { position, header->time, header->sequence,
					 header->flags & CHUNK_FRESH };

	if (!header->stream || header->stream >= recording->streams.count ||
	    header->time > INT64_MAX)
		return recording_damaged(recording, position);
	vec_push(&recording->streams.items[header->stream].chunks, chunk);
	recording->start_time = MIN(recording->start_time, header->time);
	return true;
}

/* Stops at the first flaw, since later chunks may use a definition that was lost. */
static void load_chunks(struct loader *loader, u64 file_size)
{
	struct recording *recording = loader->recording;
	u64 position = sizeof(struct format_header);
	struct format_chunk header;

	while (read_exactly(recording, &header, sizeof(header), position)) {
		if (!header_is_sound(&header)) {
			recording_damaged(recording, position);
			return;
		}
		if (position + sizeof(header) + header.stored_size > file_size)
			break;
		if (header.type == CHUNK_END ||
		    (header.type == CHUNK_DEFINITIONS && !load_definitions(loader, position)) ||
		    (header.type == CHUNK_EVENTS && !index_chunk(recording, &header, position)))
			return;
		position += sizeof(header) + header.stored_size;
	}
	error_set(&recording->flaw, 0,
		  "%s is incomplete: it was truncated, or its recorder did not finish",
		  recording->name);
}

static bool read_header(struct recording *recording, u64 *file_size, struct error *error)
{
	struct format_header header = {};
	struct stat status;

	if (fstat(recording->fd, &status) < 0)
		return fail_errno(error, "cannot read %s", recording->name);
	if (!S_ISREG(status.st_mode))
		return fail(error, "%s is not a recording: it is not a regular file",
			    recording->name);
	*file_size = status.st_size;
	if (!read_exactly(recording, &header, MIN(sizeof(header), *file_size), 0) ||
	    memcmp(header.magic, FORMAT_MAGIC, sizeof(header.magic)) != 0)
		return fail(error, "%s is not a recording", recording->name);
	if (*file_size < sizeof(header))
		return fail(error, "%s is incomplete: it ends inside its header", recording->name);
	if (header.checksum != format_checksum(&header, offsetof(struct format_header, checksum)))
		return fail(error, "%s is not a recording: its header is damaged", recording->name);
	if (header.version > FORMAT_VERSION)
		return fail(error, "%s has format version %u, which needs a later spile",
			    recording->name, header.version);
	recording->machine = header.machine;
	return true;
}

struct recording *recording_open_descriptor(int fd, const char *name, struct error *error)
{
	struct recording *recording = xcalloc(1, sizeof(*recording));
	struct loader loader = { .recording = recording };
	u64 file_size = 0;

	inputs_add(fd);
	recording->fd = fd;
	recording->name = arena_strdup(&recording->arena, name);
	if (!read_header(recording, &file_size, error)) {
		recording_close(recording);
		return NULL;
	}
	recording->decompressor = ZSTD_createDCtx();
	if (!recording->decompressor)
		BUG("cannot make a decompressor");
	recording->start_time = INT64_MAX;
	vec_push(&recording->objects, (struct recording_object){ .object.path = "" });
	vec_push(&recording->regions, (struct path_region){});
	vec_push(&recording->edges, (struct path_edge){});
	vec_push(&recording->streams, (struct recording_stream){});

	load_chunks(&loader, file_size);
	text_free(&loader.code);
	vec_for_each(object, &recording->objects)
		vec_sort_by(&object->symbols, offset);
	return recording;
}

struct recording *recording_open(const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return fail_with(NULL, error, errno, "cannot open %s", path);
	return recording_open_descriptor(fd, path, error);
}

void recording_close(struct recording *recording)
{
	vec_for_each(object, &recording->objects) {
		vec_free(&object->checks);
		vec_free(&object->symbols);
	}
	vec_for_each(stream, &recording->streams)
		vec_free(&stream->chunks);
	vec_free(&recording->objects);
	vec_free(&recording->regions);
	vec_free(&recording->edges);
	vec_free(&recording->streams);
	ZSTD_freeDCtx(recording->decompressor);
	close(recording->fd);
	arena_free(&recording->arena);
	free(recording);
}
