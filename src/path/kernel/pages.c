#include "path/kernel/pages.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/search.h"
#include "sys/perf.h"

/* The layout of a page, as events/header_page and events/header_event describe it. */
struct page_header {
	u64 time, commit;
};

#define COMMIT_LENGTH_MASK ((1U << 30) - 1)
#define COMMIT_LOST_EVENTS (1U << 31)

enum {
	TYPE_BITS = 5,
	DELTA_BITS = 27,
	TYPE_LONG = 0, /* its length follows; those up to 28 are a length in words */
	TYPE_PADDING = 29,
	TYPE_LONG_DELTA = 30,
	TYPE_TIME = 31,
	TIME_BITS = 59,
};

enum {
	FLAG_HARDIRQ = 0x08,
	FLAG_SOFTIRQ = 0x10,
	FLAG_NMI = 0x40,
	FLAGS_OF_INTERRUPTS = FLAG_HARDIRQ | FLAG_SOFTIRQ | FLAG_NMI,
};

struct common_fields {
	u16 id;
	u8 flags, preempt_count;
	u32 tid;
};

bool pages_open(struct pages *pages, const struct ftrace *ftrace, struct error *error)
{
	AUTO_FREE char *size_path = xasprintf("%sbuffer_subbuf_size_kb", ftrace->folder);
	AUTO_TEXT struct text kilobytes = {};
	AUTO_VEC struct cpus cpus = {};
	bool opened = perf_possible_cpus(&cpus, error); /* some may come online later */

	tracefs_read(size_path, &kilobytes, IGNORE_ERROR);

	size_t size = strtoul(text_string(&kilobytes), NULL, 10) << 10 ?: (size_t)getpagesize();

	pages->page_size = MAX(pages->page_size, size);
	pages->page = xrealloc(pages->page, pages->page_size);
	pages->read_until = monotonic_ns();
	for (size_t i = 0; opened && i < cpus.count; i++) {
		AUTO_FREE char *path = xasprintf("per_cpu/cpu%d/trace_pipe_raw", cpus.items[i]);
		int fd = ftrace_open(ftrace, path, O_RDONLY | O_NONBLOCK, error);

		opened = fd >= 0;
		if (opened)
			vec_push(&pages->files, fd);
	}
	return opened;
}

void pages_close(struct pages *pages)
{
	vec_for_each(fd, &pages->files)
		close(*fd);
	vec_free(&pages->files);
	vec_for_each(record, &pages->records)
		free(record->rest);
	vec_free(&pages->records);
	free(pages->page);
	pages->page = NULL;
}

static void add_record(struct pages *pages, struct traced record)
{
	record.order = pages->record_count++;
	vec_push(&pages->records, record);
}

/* On x86-64 a kprobe's trap counts as an NMI, which also hides whether a hard interrupt had come.
 */
static bool is_in_interrupt(enum traced_kind kind, u8 flags)
{
	return flags &
	       (kind == TRACED_PROBE && flags & FLAG_NMI ? FLAG_SOFTIRQ : FLAGS_OF_INTERRUPTS);
}

static void add_event(struct pages *pages, u64 time, const u8 *bytes, size_t size)
{
	struct common_fields common;

	if (size < sizeof(common))
		return;
	memcpy(&common, bytes, sizeof(common));
	for (enum traced_kind kind = 0; kind < TRACED_LOST; kind++) {
		const struct ftrace_layout *layout = &pages->layouts[kind];

		if (!layout->id || layout->id != common.id || size < layout->size)
			continue;

		struct traced record = { .time = time,
					 .tid = common.tid,
					 .kind = kind,
					 .is_in_interrupt = is_in_interrupt(kind, common.flags) };
		size_t last = 0;

		for (size_t i = 0; i < ARRAY_SIZE(record.fields) && layout->fields[i].size; i++) {
			last = layout->fields[i].offset;
			memcpy(&record.fields[i], bytes + last,
			       MIN(layout->fields[i].size, sizeof(u64)));
		}
		if (pages->keeps_rest[kind])
			record.rest = memcpy(xmalloc(size - last), bytes + last, size - last);
		add_record(pages, record);
		return;
	}
}

u64 pages_add(struct pages *pages, const u8 *page, size_t size)
{
	struct page_header header;

	if (size < sizeof(header))
		return 0;
	memcpy(&header, page, sizeof(header));
	size = MIN(size, sizeof(header) + (header.commit & COMMIT_LENGTH_MASK));

	/* The lost records came some time after the last reading. */
	if (header.commit & COMMIT_LOST_EVENTS)
		add_record(pages, (struct traced){ .time = MIN(pages->read_until, header.time),
						   .fields = { header.time },
						   .kind = TRACED_LOST });

	u64 time = header.time;

	for (size_t at = sizeof(header), length; at + 2 * sizeof(u32) <= size; at += length) {
		u32 words[2];

		memcpy(words, page + at, sizeof(words));

		u32 type = words[0] % (1 << TYPE_BITS), delta = words[0] >> TYPE_BITS;
		u64 wide = (u64)words[1] << DELTA_BITS | delta;
		size_t start = type == TYPE_LONG ? 8 : 4;

		if (type >= TYPE_LONG_DELTA) {
			time = type == TYPE_TIME ? time >> TIME_BITS << TIME_BITS | wide :
						   time + wide;
			length = 8;
			continue;
		}
		length = 4 +
			 (type == TYPE_LONG || type == TYPE_PADDING ? (size_t)words[1] : 4 * type);
		if ((type == TYPE_PADDING && !delta) || length < start || length > size - at)
			break;
		time += delta;
		if (type != TYPE_PADDING)
			add_event(pages, time, page + at + start, length - start);
	}
	return time;
}

static int by_time(const void *a, const void *b)
{
	const struct traced *left = a, *right = b;

	return compare_u64(left->time, right->time) ?: compare_u64(left->order, right->order);
}

void pages_sort(struct pages *pages, u64 until)
{
	struct traced *records = pages->records.items;
	size_t ordered = 1;

	for (size_t i = 0; i < pages->taken; i++)
		free(records[i].rest);
	pages->records.count -= pages->taken;
	if (pages->taken)
		memmove(records, records + pages->taken, pages->records.count * sizeof(*records));
	pages->taken = 0;
	pages->read_until = until;
	while (ordered < pages->records.count && records[ordered - 1].time <= records[ordered].time)
		ordered++;
	if (ordered < pages->records.count)
		vec_sort(&pages->records, by_time);
}

/*
 * A thread finishes writing one record before it takes the time for the next, on whichever CPU. So
 * if one of its records is older than @now, all its earlier ones can be read.
 */
void pages_read(struct pages *pages)
{
	u64 now = monotonic_ns();

	vec_for_each(fd, &pages->files) {
		ssize_t size;

		do
			size = TEMP_FAILURE_RETRY(read(*fd, pages->page, pages->page_size));
		while (size > 0 && pages_add(pages, pages->page, size) <= now);
	}
	pages_sort(pages, now);
}

const struct traced *pages_next(struct pages *pages)
{
	if (pages->taken == pages->records.count ||
	    pages->records.items[pages->taken].time > pages->read_until)
		return NULL;
	return &pages->records.items[pages->taken++];
}
