#include "path/file/copy.h"

struct copied_stream {
	struct path_stream *stream;
	bool skipping;
	u64 next_time;
};

struct path_copy {
	const struct recording *recording;
	struct path_writer *writer;
	u32 *objects, *regions, *edges; /* the new number of each, or 0 */
	struct copied_stream *streams;
	struct arena arena;
};

struct path_copy *path_copy_create(const struct recording *recording, struct path_writer *writer)
{
	struct path_copy *copy = xcalloc(1, sizeof(*copy));

	copy->recording = recording;
	copy->writer = writer;
	copy->objects = arena_array(&copy->arena, u32, recording->objects.count);
	copy->regions = arena_array(&copy->arena, u32, recording->regions.count);
	copy->edges = arena_array(&copy->arena, u32, recording->edges.count);
	copy->streams = arena_array(&copy->arena, struct copied_stream, recording->streams.count);
	return copy;
}

static void close_stream(struct copied_stream *copied)
{
	if (!copied->stream)
		return;
	path_stream_time(copied->stream, copied->next_time);
	path_stream_close(copied->stream);
	copied->stream = NULL;
}

void path_copy_destroy(struct path_copy *copy)
{
	for (size_t i = 0; i < copy->recording->streams.count; i++)
		close_stream(&copy->streams[i]);
	arena_free(&copy->arena);
	free(copy);
}

static u32 copy_object(struct path_copy *copy, u32 number)
{
	const struct recording_object *object = &copy->recording->objects.items[number];
	u32 *copied = &copy->objects[number];

	if (*copied || !number)
		return *copied;
	*copied = path_define_object(copy->writer, &object->object);
	vec_for_each(check, &object->checks)
		path_define_check(copy->writer, *copied, check);
	vec_for_each(symbol, &object->symbols)
		path_define_symbol(copy->writer, *copied, symbol);
	return *copied;
}

static struct path_place copy_place(struct path_copy *copy, struct path_place place)
{
	if (place.region && !copy->regions[place.region]) {
		struct path_region region = copy->recording->regions.items[place.region];

		region.object = copy_object(copy, region.object);
		copy->regions[place.region] = path_define_region(copy->writer, &region);
	}
	return (struct path_place){ place.address, copy->regions[place.region] };
}

static void copy_edge(struct path_copy *copy, struct path_stream *stream,
		      const struct path_event *event)
{
	u32 *copied = &copy->edges[event->edge];

	if (!*copied) {
		struct path_edge edge = { .kind = event->kind };

		edge.from = copy_place(copy, event->from);
		edge.to = copy_place(copy, event->to);
		*copied = path_define_edge(copy->writer, &edge);
	}
	path_stream_edges(stream, copied, 1);
}

static void copy_note(struct path_copy *copy, struct path_stream *stream,
		      const struct path_event *event)
{
	struct path_note note = { .kind = event->kind, .value = event->value, .text = event->text };

	note.from = copy_place(copy, event->from);
	note.to = copy_place(copy, event->to);
	path_stream_note(stream, &note);
}

void path_copy_event(struct path_copy *copy, const struct path_event *event)
{
	struct copied_stream *copied = &copy->streams[event->stream];

	if (event->kind == PATH_TIME) {
		if (copied->stream && !copied->skipping)
			(event->value ? path_stream_wait : path_stream_time)(copied->stream,
									     event->time);
		return;
	}
	if (!copied->stream)
		copied->stream = path_stream_open(copy->writer, event->thread, event->time);
	if (copied->skipping) {
		struct path_note gap = { .kind = PATH_GAP,
					 .to = copy_place(copy, event->since),
					 .text = "left out when the recording was split" };

		path_stream_time(copied->stream, copied->next_time);
		path_stream_note(copied->stream, &gap);
		path_stream_time(copied->stream, event->time);
		copied->skipping = false;
	}
	if (event->edge) {
		copy_edge(copy, copied->stream, event);
	} else {
		/* The cursor's gaps have no time of their own, but those in a file must. */
		if (event->kind == PATH_GAP)
			path_stream_time(copied->stream, event->time);
		copy_note(copy, copied->stream, event);
		if (event->kind == PATH_GAP)
			path_stream_time(copied->stream, event->next_time);
	}
	copied->next_time = event->next_time;
	if (event->kind == PATH_END)
		close_stream(copied);
}

void path_copy_skip(struct path_copy *copy, const struct path_event *event)
{
	copy->streams[event->stream].skipping = true;
}
