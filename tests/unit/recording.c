/* What is written to a recording is what is read; and from a damaged one, a part of it. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "path/file/cursor.h"
#include "path/file/writer.h"
#include "unit.h"

enum {
	THREADS = 3,
	EDGES = 20000, /* more than there are predictions */
	BASE = 0x400000,
	STEP_NS = 10,
};

/* Each thread's events are STEP_NS apart, so spreading them evenly gives their true times. */
struct sample {
	struct text file;
	VEC(u32) events[THREADS]; /* the number of an edge, or 0 for a signal */
};

static struct sample whole;

static u64 time_of(size_t thread, size_t index)
{
	return 1000 + thread + index * STEP_NS;
}

static void add_events(struct path_stream *stream, struct sample *sample, int thread,
		       unsigned *seed)
{
	typeof(sample->events[0]) *events = &sample->events[thread];
	int mood = rand_r(seed) % 8, count = 1 + rand_r(seed) % 2000;
	u32 edge = 1 + rand_r(seed) % 4;

	for (int i = 0; i < count; i++) {
		if (mood == 0)
			edge = 1 + rand_r(seed) % EDGES;
		else if (mood < 5)
			edge = 1 + (edge + rand_r(seed) % 2) % 50;
		vec_push(events, edge);
	}
	path_stream_edges(stream, events->items + events->count - count, count);
	if (mood == 1) {
		path_stream_note(stream, &(struct path_note){
						 .kind = PATH_SIGNAL, .value = 9, .text = "x" });
		vec_push(events, 0);
	}
	path_stream_time(stream, time_of(thread, events->count));
}

static void make_sample(struct sample *sample, u64 keep)
{
	AUTO_CLOSE int fd = memfd_create("sample", 0);
	struct path_writer *writer = path_writer_create(fd, "sample", EM_X86_64, keep);
	u32 region =
		path_define_region(writer, &(struct path_region){ .start = BASE, .size = BASE });
	struct path_stream *streams[THREADS];
	struct error error;
	unsigned seed = 1;

	for (u32 i = 1; i <= EDGES; i++)
		path_define_edge(writer, &(struct path_edge){ PATH_JUMP,
							      { BASE + i, region },
							      { 2 * BASE - i, region } });
	for (int i = 0; i < THREADS; i++)
		streams[i] =
			path_stream_open(writer, &(struct path_thread){ 1, i, 0 }, time_of(i, 0));
	for (int round = 0; round < 300; round++) {
		add_events(streams[round % THREADS], sample, round % THREADS, &seed);
		if (round % 4 == 0)
			path_writer_flush(writer);
	}
	assert_true(path_writer_finish(writer, &error));
	lseek(fd, 0, SEEK_SET);
	assert_true(file_read_descriptor(fd, "sample", &sample->file, &error));
}

static void free_sample(struct sample *sample)
{
	text_free(&sample->file);
	for (int i = 0; i < THREADS; i++)
		vec_free(&sample->events[i]);
}

static size_t event_count(const struct sample *sample)
{
	return sample->events[0].count + sample->events[1].count + sample->events[2].count;
}

struct reading {
	size_t events, gaps;
	u64 first_time, last_time;
	struct error flaw;
};

static void check_event(const struct sample *sample, const struct path_event *event)
{
	u32 thread = event->thread->tid, edge;
	size_t index = (event->time - time_of(thread, 0)) / STEP_NS;

	if (event->time != time_of(thread, index) || index >= sample->events[thread].count)
		fail_msg("no event has the time %" PRIu64, event->time);
	edge = sample->events[thread].items[index];
	if (edge ? event->from.address != BASE + edge || event->to.address != 2 * BASE - edge :
		   event->kind != PATH_SIGNAL || event->value != 9 || !streq(event->text, "x"))
		fail_msg("event %zu of thread %u is wrong", index, thread);
}

/* Reads the first @size bytes of the file. Every event that comes out must be right. */
static struct reading read_sample(const struct sample *sample, size_t size,
				  struct cursor_selection selection)
{
	int fd = memfd_create("sample", 0);
	struct reading reading = {};
	struct recording *recording;
	struct cursor *cursor;

	assert_true(file_write_all(fd, sample->file.bytes, size));
	recording = recording_open_descriptor(fd, "sample", &reading.flaw);
	if (!recording)
		return reading;
	cursor = cursor_create(recording, &selection);
	for (const struct path_event *event; (event = cursor_next(cursor));) {
		assert_true(event->time >= reading.last_time);
		reading.last_time = event->time;
		reading.first_time = reading.first_time ?: event->time;
		reading.gaps += event->kind == PATH_GAP;
		reading.events += event->kind != PATH_GAP;
		if (event->kind != PATH_GAP)
			check_event(sample, event);
	}
	reading.flaw = recording->flaw;
	cursor_destroy(cursor);
	recording_close(recording);
	return reading;
}

static struct reading read_all(const struct sample *sample)
{
	return read_sample(sample, sample->file.length, (struct cursor_selection){});
}

static void everything_comes_back(UNUSED void **state)
{
	struct reading reading = read_all(&whole);

	assert_int_equal(reading.events, event_count(&whole));
	assert_int_equal(reading.gaps, 0);
	assert_string_equal(reading.flaw.text, "");
}

static void a_time_range_is_exact(UNUSED void **state)
{
	struct cursor_selection selection = { .tids = (u32[]){ 1 },
					      .tid_count = 1,
					      .from_time = time_of(1, 70000),
					      .to_time = time_of(1, 70999) };
	struct reading reading = read_sample(&whole, whole.file.length, selection);

	assert_int_equal(reading.events, 1000);
	assert_int_equal(reading.first_time, selection.from_time);
}

static void a_cut_file_shows_its_beginning(UNUSED void **state)
{
	size_t before = 0;

	for (size_t size = 9; size < whole.file.length; size += size / 3) {
		struct reading reading = read_sample(&whole, size, (struct cursor_selection){});

		assert_non_null(strstr(reading.flaw.text, "incomplete"));
		assert_true(reading.events >= before && !reading.gaps);
		before = reading.events;
	}
	assert_int_equal(
		read_sample(&whole, whole.file.length - 1, (struct cursor_selection){}).events,
		event_count(&whole));
}

static void damage_is_noticed(UNUSED void **state)
{
	for (size_t at = 0; at < whole.file.length; at += 1 + at / 4) {
		whole.file.bytes[at] ^= 1 << at % 8;
		assert_string_not_equal(read_all(&whole).flaw.text, "");
		whole.file.bytes[at] ^= 1 << at % 8;
	}
}

static void only_the_newest_is_kept(UNUSED void **state)
{
	struct sample sample = {};
	struct reading reading;

	make_sample(&sample, 20000);
	reading = read_all(&sample);
	assert_in_range(reading.events, 1000, event_count(&sample) / 2);
	assert_int_equal(reading.gaps, THREADS);
	assert_int_equal(reading.last_time, read_all(&whole).last_time);
	free_sample(&sample);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(everything_comes_back),
		cmocka_unit_test(a_time_range_is_exact),
		cmocka_unit_test(a_cut_file_shows_its_beginning),
		cmocka_unit_test(damage_is_noticed),
		cmocka_unit_test(only_the_newest_is_kept),
	};
	int failures;

	make_sample(&whole, 0);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	free_sample(&whole);
	return failures;
}
