/*
 * Any file is refused, or yields events that are in order and in their regions, and that can be
 * copied. Checksums would stop the fuzzer at once, so most inputs are packed into sound chunks.
 */
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "fuzz.h"
#include "path/file/copy.h"

enum {
	EVENT_LIMIT = 20000, /* a few bytes can stand for millions */
};

/*
 * Each chunk is five bytes, for its type and flags, stream, sequence, time and size, and the rest.
 */
static void write_chunks(int fd, const u8 *data, size_t size)
{
	struct format_header header = { FORMAT_MAGIC, FORMAT_VERSION, EM_X86_64, 0 };

	header.checksum = format_checksum(&header, offsetof(struct format_header, checksum));
	file_write_all(fd, &header, sizeof(header));
	for (size_t at = 0; at + 5 <= size;) {
		struct format_chunk chunk = { .type = data[at] & 3,
					      .flags = data[at] >> 2,
					      .stream = data[at + 1] & 3,
					      .sequence = data[at + 2] & 7,
					      .time = data[at + 3],
					      .size = MIN(data[at + 4], size - at - 5) };
		u8 stored[512];

		chunk.stored_size =
			ZSTD_compress(stored, sizeof(stored), data + at + 5, chunk.size, 1);
		chunk.contents_checksum = format_checksum(stored, chunk.stored_size);
		chunk.checksum = format_checksum(&chunk, offsetof(struct format_chunk, checksum));
		file_write_all(fd, &chunk, sizeof(chunk));
		file_write_all(fd, stored, chunk.stored_size);
		at += 5 + chunk.size;
	}
}

static void check_place(const struct recording *recording, struct path_place place)
{
	const struct path_region *region = &recording->regions.items[place.region];

	if (place.region >= recording->regions.count ||
	    (place.region && place.address - region->start > region->size))
		BUG("a place is outside its region");
}

static void read_events(struct recording *recording, u64 from_time)
{
	AUTO_CLOSE int fd = memfd_create("copy", 0);
	struct cursor_selection selection = { .from_time = from_time, .with_times = true };
	struct path_writer *writer = path_writer_create(fd, "copy", recording->machine, 0);
	struct cursor *cursor = cursor_create(recording, &selection);
	struct path_copy *copy = path_copy_create(recording, writer);
	const struct path_event *event;
	struct error error;
	u64 time = 0;

	for (int i = 0; i < EVENT_LIMIT && (event = cursor_next(cursor)); i++) {
		if (event->time < time)
			BUG("time went back");
		time = event->time;
		check_place(recording, event->since);
		check_place(recording, event->from);
		check_place(recording, event->to);
		path_copy_event(copy, event);
	}
	path_copy_destroy(copy);
	cursor_destroy(cursor);
	path_writer_finish(writer, &error);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct recording *recording;
	struct error error;
	int fd;

	if (!size)
		return 0;
	fd = memfd_create("input", 0);
	if (data[0] == FORMAT_MAGIC[0])
		file_write_all(fd, data, size);
	else
		write_chunks(fd, data + 1, size - 1);
	recording = recording_open_descriptor(fd, "input", &error);
	if (recording) {
		read_events(recording, data[0] & 0x80 ? data[0] & 0x7f : 0);
		recording_close(recording);
	}
	return 0;
}
