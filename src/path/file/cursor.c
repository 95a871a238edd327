#include "path/file/cursor.h"

#include "base/search.h"

/* The state of decoding one stream. It exists from the stream's first event to its last. */
struct decoder {
	struct path_event event;
	struct path_place position;
	const struct recording_stream *stream;
	size_t next_chunk;
	bool in_sequence; /* the chunk before .next_chunk was decoded to its end */

	struct reader input;
	u32 previous, run;
	bool has_token; /* which follows the run */
	enum format_token token;

	/* The events between two times are spread evenly, without dividing for each. */
	u64 time, span_end, step, spare, span_events, carry;
	bool is_empty; /* there is no event between them */
	bool waits;    /* the last stretch had neither events nor length, so this one is a wait */

	/* User times are partly estimates, so user events wait for a kernel visit to end. */
	struct decoder *partner; /* of the same thread: its user stream, or the kernel's */
	bool is_visiting;	 /* .event is inside a visit to the kernel */
	u64 not_before;

	char text[FORMAT_TEXT_LIMIT + 1];
	u8 contents[FORMAT_CHUNK_LIMIT];
	struct format_prediction predictions[FORMAT_PREDICTIONS];
};

struct start {
	u64 time;
	u32 stream;
	size_t chunk;
};

struct cursor {
	struct recording *recording;
	struct cursor_selection selection;
	VEC(struct start) starts; /* the earliest is last */
	VEC(struct decoder *) heap;
	bool top_was_yielded;
	u64 chunks_read, chunk_count;
};

/* Looks ahead to the next time stamp, and counts the events before it. */
static void measure_span(struct decoder *decoder)
{
	struct reader input = decoder->input;
	u64 events = 0, length = 0;

	while (input.at < input.end && !input.failed) {
		u64 head = reader_leb(&input);

		events += MIN(head >> 2, FORMAT_RUN_LIMIT);
		if ((head & 3) == TOKEN_TIME) {
			length = format_get_up_to(&input, INT64_MAX - decoder->time);
			break;
		}
		events++;
		if ((head & 3) == TOKEN_EDGE)
			reader_leb(&input);
		else if ((head & 3) == TOKEN_NOTE)
			format_get_bytes(&input);
	}
	decoder->span_end = decoder->time + length;
	decoder->is_empty = !events;
	decoder->span_events = events ?: 1;
	decoder->step = length / decoder->span_events;
	decoder->spare = length % decoder->span_events;
	decoder->carry = 0;
}

static void take_time(struct decoder *decoder)
{
	decoder->event.time = decoder->time;
	decoder->time += decoder->step;
	decoder->carry += decoder->spare;
	if (decoder->carry >= decoder->span_events) {
		decoder->carry -= decoder->span_events;
		decoder->time++;
	}
	decoder->event.next_time = decoder->time;
}

static void take_places(struct decoder *decoder, struct path_place from, struct path_place to)
{
	struct path_event *event = &decoder->event;
	struct path_place since = decoder->position;
	bool is_straight = since.region && since.region == from.region &&
			   since.address <= from.address &&
			   !(event->thread->flags & PATH_STREAM_SPARSE);

	event->since = is_straight ? since : PLACE_UNKNOWN;
	event->from = from;
	event->to = to;
	decoder->position = to;
}

/* Makes an event that is not in the file. */
static void take_plain(struct decoder *decoder, enum path_kind kind, const char *text)
{
	struct path_event *event = &decoder->event;

	*event = (struct path_event){ .kind = kind,
				      .stream = event->stream,
				      .thread = event->thread,
				      .time = decoder->time,
				      .next_time = decoder->time,
				      .waited = event->waited,
				      .text = text };
	if (kind == PATH_GAP)
		decoder->position = PLACE_UNKNOWN;
}

static bool take_edge(const struct recording *recording, struct decoder *decoder, u32 number)
{
	const struct path_edge *edge;

	if (!number || number >= recording->edges.count) {
		decoder->input.failed = true;
		return false;
	}
	edge = &recording->edges.items[number];
	decoder->previous = number;
	decoder->event.kind = edge->kind;
	decoder->event.edge = number;
	take_places(decoder, edge->from, edge->to);
	take_time(decoder);
	return true;
}

static bool take_note(const struct recording *recording, struct decoder *decoder)
{
	struct reader fields = format_get_bytes(&decoder->input), text;
	struct path_event *event = &decoder->event;
	struct path_place from, to;
	size_t length;

	event->kind = format_get_up_to(&fields, PATH_TIME - 1);
	recording_get_places(recording, &fields, &from, &to);
	event->value = reader_leb(&fields);
	text = format_get_bytes(&fields);
	if (fields.failed || event->kind < PATH_START) {
		decoder->input.failed = true;
		return false;
	}
	length = MIN(text.end - text.at, FORMAT_TEXT_LIMIT);
	memcpy(decoder->text, text.at, length);
	decoder->text[length] = '\0';
	event->text = decoder->text;
	event->edge = 0;
	take_places(decoder, from, to);
	take_time(decoder);
	return true;
}

static void end_span(const struct cursor *cursor, struct decoder *decoder)
{
	u64 length = reader_leb(&decoder->input);
	bool was_wait = decoder->waits && decoder->is_empty;

	decoder->event.waited += was_wait ? length : 0;
	decoder->waits = decoder->is_empty && !length;
	decoder->time = decoder->span_end;
	measure_span(decoder);
	if (cursor->selection.with_times) {
		take_plain(decoder, PATH_TIME, "");
		decoder->event.value = was_wait;
	}
}

/* Acts on the token that ended a run. Returns whether that made an event. */
static bool take_token(const struct cursor *cursor, struct decoder *decoder)
{
	struct format_prediction *prediction =
		format_predict(decoder->predictions, decoder->previous);
	u32 edge = prediction->second;

	decoder->has_token = false;
	switch (decoder->token) {
	case TOKEN_TIME:
		end_span(cursor, decoder);
		return cursor->selection.with_times;
	case TOKEN_NOTE:
		return take_note(cursor->recording, decoder);
	case TOKEN_EDGE:
		edge = decoder->previous + (u64)format_unzigzag(reader_leb(&decoder->input));
		break;
	case TOKEN_SECOND:
		break;
	}
	format_learn(prediction, edge);
	return !decoder->input.failed && take_edge(cursor->recording, decoder, edge);
}

/* Decodes the next event of the current chunk, if it has one. */
static bool decode_event(const struct cursor *cursor, struct decoder *decoder)
{
	while (!decoder->input.failed) {
		u64 head;

		if (decoder->run) {
			decoder->run--;
			return take_edge(
				cursor->recording, decoder,
				format_predict(decoder->predictions, decoder->previous)->first);
		}
		if (decoder->has_token && take_token(cursor, decoder))
			return true;
		if (decoder->input.at == decoder->input.end)
			break;
		head = format_get_up_to(&decoder->input, (u64)FORMAT_RUN_LIMIT << 2 | 3);
		decoder->run = head >> 2;
		decoder->token = head & 3;
		decoder->has_token = true;
	}
	return false;
}

static void load_chunk(struct cursor *cursor, struct decoder *decoder,
		       const struct recording_chunk *chunk)
{
	decoder->input.failed = !recording_read_chunk(cursor->recording, chunk->position,
						      decoder->contents, &decoder->input);
	if (chunk->fresh && decoder->previous) {
		memset(decoder->predictions, 0, sizeof(decoder->predictions));
		decoder->previous = 0;
	}
	decoder->time = MAX(decoder->time, chunk->time);
	measure_span(decoder);
}

static void drop_chunk(struct cursor *cursor, struct decoder *decoder)
{
	recording_damaged(cursor->recording,
			  decoder->stream->chunks.items[decoder->next_chunk - 1].position);
	memset(decoder->predictions, 0, sizeof(decoder->predictions));
	decoder->input = (struct reader){};
	decoder->previous = decoder->run = 0;
	decoder->has_token = decoder->in_sequence = false;
	take_plain(decoder, PATH_GAP, "the file is damaged here");
}

static bool decode_next(struct cursor *cursor, struct decoder *decoder)
{
	while (!decode_event(cursor, decoder)) {
		const struct recording_chunk *chunk;

		if (decoder->input.failed) {
			drop_chunk(cursor, decoder);
			return true;
		}
		if (decoder->next_chunk == decoder->stream->chunks.count)
			return false;
		chunk = &decoder->stream->chunks.items[decoder->next_chunk];
		if (decoder->in_sequence &&
		    chunk->sequence != (decoder->next_chunk ? chunk[-1].sequence + 1 : 0)) {
			decoder->in_sequence = false;
			decoder->time = MAX(decoder->time, chunk->time);
			take_plain(decoder, PATH_GAP, "the earlier path was not kept");
			return true;
		}
		decoder->next_chunk++;
		cursor->chunks_read++;
		decoder->in_sequence |= chunk->fresh;
		if (decoder->in_sequence)
			load_chunk(cursor, decoder, chunk);
	}
	return true;
}

static bool step(struct cursor *cursor, struct decoder *decoder)
{
	struct path_event *event = &decoder->event;

	if (event->kind == PATH_GAP && event->value != PATH_GAP_SITE)
		decoder->is_visiting = event->value == PATH_GAP_ENTRY;
	if (!decode_next(cursor, decoder))
		return false;
	if (event->kind == PATH_GAP && event->value == PATH_GAP_ENTRY)
		decoder->is_visiting = false;
	event->time = MAX(event->time, decoder->not_before);
	return true;
}

/* Moves to the stream's next event within the selected times. */
static bool advance(struct cursor *cursor, struct decoder *decoder)
{
	while (step(cursor, decoder))
		if (decoder->event.time >= cursor->selection.from_time)
			return decoder->event.time <= cursor->selection.to_time;
	return false;
}

static void find_partner(const struct cursor *cursor, struct decoder *decoder)
{
	const struct path_thread *thread = decoder->event.thread;

	if (cursor->selection.with_times || thread->flags & PATH_STREAM_DETAIL)
		return;
	vec_for_each(each, &cursor->heap) {
		const struct path_thread *other = (*each)->event.thread;

		if (other->tid == thread->tid && !(*each)->partner &&
		    !(other->flags & PATH_STREAM_DETAIL) &&
		    (other->flags ^ thread->flags) & PATH_STREAM_KERNEL) {
			(*each)->partner = decoder;
			decoder->partner = *each;
			return;
		}
	}
}

static void free_decoder(struct decoder *decoder)
{
	if (decoder->partner)
		decoder->partner->partner = NULL;
	free(decoder);
}

static bool is_before(const struct decoder *a, const struct decoder *b)
{
	if (a->event.time != b->event.time)
		return a->event.time < b->event.time;
	return a->event.stream < b->event.stream;
}

static void sift_down(struct cursor *cursor)
{
	struct decoder **heap = cursor->heap.items, *moving = heap[0];
	size_t at = 0;

	for (size_t child = 1; child < cursor->heap.count; at = child, child = 2 * at + 1) {
		if (child + 1 < cursor->heap.count && is_before(heap[child + 1], heap[child]))
			child++;
		if (!is_before(heap[child], moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static void start_stream(struct cursor *cursor, struct start start)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));
	size_t at = cursor->heap.count;

	decoder->stream = &cursor->recording->streams.items[start.stream];
	decoder->event.stream = start.stream;
	decoder->event.thread = &decoder->stream->thread;
	decoder->event.text = "";
	decoder->next_chunk = start.chunk;
	decoder->in_sequence = true;
	if (!advance(cursor, decoder)) {
		free(decoder);
		return;
	}
	find_partner(cursor, decoder);
	vec_push(&cursor->heap, decoder);
	for (; at && is_before(decoder, cursor->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
		cursor->heap.items[at] = cursor->heap.items[(at - 1) / 2];
	cursor->heap.items[at] = decoder;
}

static void start_due_streams(struct cursor *cursor)
{
	while (cursor->starts.count &&
	       (!cursor->heap.count ||
		vec_last(&cursor->starts)->time <= cursor->heap.items[0]->event.time))
		start_stream(cursor, cursor->starts.items[--cursor->starts.count]);
}

/* If the earliest event falls inside a kernel visit, moves it after the visit's next event. */
static bool postpone_top(struct cursor *cursor)
{
	struct decoder *top = cursor->heap.items[0];

	if (!top->partner || !top->partner->is_visiting ||
	    top->event.thread->flags & PATH_STREAM_KERNEL)
		return false;
	top->event.time = top->not_before = top->partner->event.time + 1;
	sift_down(cursor);
	return true;
}

const struct path_event *cursor_next(struct cursor *cursor)
{
	if (cursor->top_was_yielded) {
		if (!advance(cursor, cursor->heap.items[0])) {
			free_decoder(cursor->heap.items[0]);
			cursor->heap.items[0] = cursor->heap.items[--cursor->heap.count];
		}
		if (cursor->heap.count > 1)
			sift_down(cursor);
	}
	do
		start_due_streams(cursor);
	while (cursor->heap.count && postpone_top(cursor));
	cursor->top_was_yielded = cursor->heap.count;
	return cursor->heap.count ? &cursor->heap.items[0]->event : NULL;
}

static bool allows(const u32 *numbers, size_t count, u32 number)
{
	for (size_t i = 0; i < count; i++)
		if (numbers[i] == number)
			return true;
	return !count;
}

bool cursor_selects(const struct cursor_selection *selection, const struct path_thread *thread)
{
	return allows(selection->pids, selection->pid_count, thread->pid) &&
	       allows(selection->tids, selection->tid_count, thread->tid);
}

static int latest_first(const void *a, const void *b)
{
	const struct start *left = a, *right = b;

	return compare_u64(right->time, left->time);
}

struct cursor *cursor_create(struct recording *recording, const struct cursor_selection *selection)
{
	struct cursor *cursor = xcalloc(1, sizeof(*cursor));

	cursor->recording = recording;
	cursor->selection = *selection;
	cursor->selection.to_time = selection->to_time ?: UINT64_MAX;
	vec_for_each(stream, &recording->streams) {
		struct start start = { .stream = stream - recording->streams.items };

		if (!stream->chunks.count || !cursor_selects(selection, &stream->thread))
			continue;
		vec_for_each(chunk, &stream->chunks)
			if (chunk->fresh && chunk->time < selection->from_time)
				start.chunk = chunk - stream->chunks.items;
		start.time = stream->chunks.items[start.chunk].time;
		cursor->chunk_count += stream->chunks.count - start.chunk;
		vec_push(&cursor->starts, start);
	}
	vec_sort(&cursor->starts, latest_first);
	return cursor;
}

void cursor_destroy(struct cursor *cursor)
{
	vec_for_each(decoder, &cursor->heap)
		free(*decoder);
	vec_free(&cursor->heap);
	vec_free(&cursor->starts);
	free(cursor);
}

double cursor_progress(const struct cursor *cursor)
{
	return cursor->chunk_count ? (double)cursor->chunks_read / cursor->chunk_count : 1;
}
