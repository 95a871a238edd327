#include "path/hardware/perf_file.h"

#include <linux/perf_event.h>

#include "base/diag.h"
#include "base/search.h"

/* The records that perf adds to the kernel's, and the words of the first. */
enum {
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_2 = 83,
	AUXTRACE_INTEL_PT = 1,
	FEATURE_BUILD_ID = 2,
	BUILD_ID_HAS_SIZE = 1 << 15,
};

enum pt_setting {
	PT_PMU_TYPE,
	PT_TIME_SHIFT,
	PT_TIME_MULTIPLIER,
	PT_TIME_ZERO,
	PT_HAS_TIME_ZERO,
	PT_IS_BY_CPU = 9,
	PT_MTC_PERIOD_BITS = 11,
	PT_TSC_TICKS,
	PT_CRYSTAL_TICKS,
	PT_BASE_RATIO = 15,
	PT_SETTINGS,
};

struct file_section {
	u64 offset, size;
};

struct file_header {
	char magic[8];
	u64 size, attribute_size;
	struct file_section attributes, data, unused;
	u64 features[4];
};

struct perf_bytes {
	const u8 *at;
	size_t size;
};

struct perf_reader {
	struct perf_file *file;
	const char *name;
	struct perf_bytes whole;
	VEC(struct perf_event_attr) attributes;
	struct map attributes_by_id;	/* each is an index, plus one */
	struct map last_pieces;		/* by the index of their buffer; the same */
	VEC(struct trace_piece) losses; /* each has the offset at which some is missing */
	bool has_settings;
};

/* What lies past the end reads as zeroes. */
static void take(struct perf_bytes from, size_t offset, void *to, size_t size)
{
	memset(to, 0, size);
	if (offset < from.size)
		memcpy(to, from.at + offset, MIN(size, from.size - offset));
}

#define FIELD(from, offset, type)                                                                  \
	({                                                                                         \
		type field_;                                                                       \
		take(from, offset, &field_, sizeof(field_));                                       \
		field_;                                                                            \
	})

static struct perf_bytes part(struct perf_bytes of, struct file_section section)
{
	u64 offset = MIN(section.offset, of.size);

	return (struct perf_bytes){ of.at + offset, MIN(section.size, of.size - offset) };
}

static const char *string_at(struct perf_reader *reader, struct perf_bytes record, size_t offset)
{
	struct perf_bytes rest = part(record, (struct file_section){ offset, UINT64_MAX });

	return arena_strndup(&reader->file->arena, (const char *)rest.at,
			     strnlen((const char *)rest.at, rest.size));
}

static void read_attributes(struct perf_reader *reader, const struct file_header *header)
{
	struct perf_bytes all = part(reader->whole, header->attributes);
	u64 size = header->attribute_size;

	for (size_t at = 0; size > sizeof(struct file_section) && size <= all.size - at;
	     at += size) {
		struct perf_bytes own = { all.at + at, size - sizeof(struct file_section) };
		struct perf_bytes ids =
			part(reader->whole, FIELD(all, at + own.size, struct file_section));

		vec_push(&reader->attributes, FIELD(own, 0, struct perf_event_attr));
		for (size_t i = 0; i < MIN(ids.size, 1 << 16); i += sizeof(u64))
			*map_put_number(&reader->attributes_by_id, FIELD(ids, i, u64)) =
				(void *)reader->attributes.count;
	}
}

/* Each record ends with the fields that its event asks for. */
static struct sideband_event read_origin(const struct perf_reader *reader, struct perf_bytes record)
{
	size_t at = record.size;
	uintptr_t index = (uintptr_t)map_get_number(&reader->attributes_by_id,
						    FIELD(record, at - sizeof(u64), u64));
	const struct perf_event_attr *attribute = &reader->attributes.items[index ? index - 1 : 0];
	u64 type = attribute->sample_id_all ? attribute->sample_type : 0;
	struct sideband_event event = { .order = reader->file->events.count };

	at -= type & PERF_SAMPLE_IDENTIFIER ? sizeof(u64) : 0;
	if (type & PERF_SAMPLE_CPU)
		event.cpu = FIELD(record, at -= sizeof(u64), u32);
	at -= sizeof(u64) * __builtin_popcountll(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_ID));
	if (type & PERF_SAMPLE_TIME)
		event.time = FIELD(record, at -= sizeof(u64), u64);
	if (type & PERF_SAMPLE_TID) {
		event.pid = FIELD(record, at - sizeof(u64), u32);
		event.tid = FIELD(record, at - sizeof(u32), u32);
	}
	return event;
}

static void note_build_id(struct perf_reader *reader, const char *path, struct perf_bytes record,
			  size_t offset, size_t size)
{
	struct build_id *id = arena_new(&reader->file->arena, struct build_id);

	id->size = MIN(size, 20);
	take(record, offset, id->bytes, id->size);
	*map_put(&reader->file->build_ids, path) = id;
}

static void read_sideband(struct perf_reader *reader, struct perf_event_header header,
			  struct perf_bytes record)
{
	struct sideband_event event = read_origin(reader, record);
	bool is_switch =
		header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_SWITCH_CPU_WIDE;

	if (header.type == PERF_RECORD_AUX && FIELD(record, 24, u64) & PERF_AUX_FLAG_TRUNCATED)
		vec_push(&reader->losses, (struct trace_piece){ event.cpu, event.tid,
								.offset = FIELD(record, 8, u64) +
									  FIELD(record, 16, u64) });
	if (!is_switch) {
		event.pid = FIELD(record, 8, u32);
		event.tid = FIELD(record, header.type == PERF_RECORD_FORK ? 16 : 12, u32);
	}
	if ((header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2) &&
	    !(header.misc & PERF_RECORD_MISC_MMAP_DATA)) {
		event.kind = SIDEBAND_MAP;
		event.region =
			(struct path_region){ 0, FIELD(record, 16, u64), FIELD(record, 24, u64),
					      FIELD(record, 32, u64), NULL };
		event.path = string_at(reader, record, header.type == PERF_RECORD_MMAP ? 40 : 72);
		if (header.type == PERF_RECORD_MMAP2 &&
		    header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			note_build_id(reader, event.path, record, 44, FIELD(record, 40, u8));
	} else if (header.type == PERF_RECORD_COMM && header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		event.kind = SIDEBAND_EXEC;
	} else if (header.type == PERF_RECORD_FORK) {
		event.kind = SIDEBAND_FORK;
		event.parent = FIELD(record, 12, u32);
	} else if (header.type == PERF_RECORD_ITRACE_START ||
		   (is_switch && !(header.misc & PERF_RECORD_MISC_SWITCH_OUT))) {
		event.kind = SIDEBAND_RUN;
	} else {
		return;
	}
	vec_push(&reader->file->events, event);
}

static bool read_settings(struct perf_reader *reader, struct perf_bytes record, struct error *error)
{
	struct pt_stream *settings = &reader->file->settings;
	u64 words[PT_SETTINGS];

	if (FIELD(record, 8, u32) != AUXTRACE_INTEL_PT)
		return true;
	take(record, 16, words, sizeof(words));
	reader->has_settings = true;
	reader->file->is_by_cpu = words[PT_IS_BY_CPU];
	settings->clock.rate = 1;
	if (words[PT_HAS_TIME_ZERO] && words[PT_TIME_MULTIPLIER] && words[PT_TIME_SHIFT] < 64) {
		/* The time of tick 0 is usually before the kernel's clock began. */
		s64 zero = (s64)words[PT_TIME_ZERO];
		double rate =
			(double)words[PT_TIME_MULTIPLIER] / (double)(1ULL << words[PT_TIME_SHIFT]);
		double ticks = zero < 0 ? -(double)zero / rate : 0;

		settings->clock = (struct pt_clock){ ticks < 1e18 ? ticks : 0, MAX(zero, 0), rate };
	}
	settings->timing = (typeof(settings->timing)){ words[PT_TSC_TICKS], words[PT_CRYSTAL_TICKS],
						       0, words[PT_BASE_RATIO] };
	vec_for_each(attribute, &reader->attributes) {
		u64 bits = words[PT_MTC_PERIOD_BITS];

		if (attribute->type != words[PT_PMU_TYPE])
			continue;
		if (!attribute->exclude_kernel)
			return fail(error,
				    "%s traces the kernel too, whose code it does not hold\nRecord "
				    "with -e intel_pt//u.",
				    reader->name);
		settings->timing.mtc_period =
			bits ? (attribute->config & bits) >> __builtin_ctzll(bits) : 0;
	}
	return true;
}

static bool is_lost_at(const struct perf_reader *reader, const struct trace_piece *piece)
{
	vec_for_each(loss, &reader->losses)
		if (loss->offset == piece->offset &&
		    (reader->file->is_by_cpu ? loss->cpu == piece->cpu : loss->tid == piece->tid))
			return true;
	return false;
}

/* A record's data is padded, and snapshots overlap, so the next one's offset says where it ends. */
static void read_trace(struct perf_reader *reader, struct perf_bytes record, struct perf_bytes data)
{
	struct trace_piece piece = { FIELD(record, 40, u32), FIELD(record, 36, u32),
				     .offset = FIELD(record, 16, u64) };
	void **index = map_put_number(&reader->last_pieces, FIELD(record, 32, u32));
	struct trace_piece *last =
		*index ? &reader->file->pieces.items[(uintptr_t)*index - 1] : NULL;

	if (last && piece.offset - last->offset <= last->bytes.length &&
	    !is_lost_at(reader, &piece)) {
		text_truncate(&last->bytes, piece.offset - last->offset);
	} else {
		piece.follows_loss = last;
		vec_push(&reader->file->pieces, piece);
		*index = (void *)reader->file->pieces.count;
		last = vec_last(&reader->file->pieces);
	}
	text_add(&last->bytes, data.at, data.size);
}

static bool read_records(struct perf_reader *reader, struct perf_bytes data, struct error *error)
{
	for (size_t at = 0; at + sizeof(struct perf_event_header) <= data.size;) {
		struct perf_event_header header = FIELD(data, at, struct perf_event_header);
		struct perf_bytes record = part(data, (struct file_section){ at, header.size }),
				  trace = {};

		if (header.size < sizeof(header))
			return fail(error, "%s is damaged at byte %zu", reader->name,
				    (size_t)(record.at - reader->whole.at));
		if (record.size < header.size)
			break;
		if (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED_2)
			return fail(error,
				    "%s is compressed\nRecord without -z, or unpack it with perf "
				    "inject.",
				    reader->name);
		if (header.type == RECORD_AUXTRACE_INFO && !read_settings(reader, record, error))
			return false;
		if (header.type == RECORD_AUXTRACE) {
			trace = part(data, (struct file_section){ at + header.size,
								  FIELD(record, 8, u64) });
			read_trace(reader, record, trace);
		} else if (header.type < PERF_RECORD_MAX) {
			read_sideband(reader, header, record);
		}
		at += header.size + trace.size;
	}
	return true;
}

/* After the data comes a section's place for each feature that the file has. */
static void read_build_ids(struct perf_reader *reader, const struct file_header *header)
{
	u64 before = __builtin_popcountll(header->features[0] & ((1 << FEATURE_BUILD_ID) - 1));
	u64 entry = header->data.offset + header->data.size + before * sizeof(struct file_section);
	struct perf_bytes all =
		part(reader->whole, FIELD(reader->whole, entry, struct file_section));

	for (size_t at = 0, size; header->features[0] >> FEATURE_BUILD_ID & 1 && at < all.size;
	     at += size) {
		struct perf_event_header own = FIELD(all, at, struct perf_event_header);
		struct perf_bytes record =
			part(all, (struct file_section){ at, size = MAX(own.size, sizeof(own)) });

		note_build_id(reader, string_at(reader, record, 36), record, 12,
			      own.misc & BUILD_ID_HAS_SIZE ? FIELD(record, 32, u8) : 20);
	}
}

static int earliest_first(const void *a, const void *b)
{
	const struct sideband_event *left = a, *right = b;

	return compare_u64(left->time, right->time) ?: compare_u64(left->order, right->order);
}

bool perf_file_read(struct perf_file *file, const char *name, const u8 *bytes, size_t size,
		    struct error *error)
{
	struct perf_reader reader = { file, name, .whole = { bytes, size } };
	struct file_header header = FIELD(reader.whole, 0, struct file_header);
	bool is_read;

	if (memcmp(header.magic, "PERFILE2", sizeof(header.magic)) != 0)
		return fail(error, "%s is not a perf.data", name);
	if (header.size != sizeof(header))
		return fail(error,
			    "%s was written to a pipe\nConvert it with perf inject -i %s -o FILE.",
			    name, name);
	if (part(reader.whole, header.data).size < header.data.size)
		report_warning("%s is cut short", name);
	read_attributes(&reader, &header);
	is_read = (reader.attributes.count ||
		   fail(error, "%s is damaged: it names no event", name)) &&
		  read_records(&reader, part(reader.whole, header.data), error) &&
		  ((reader.has_settings && file->pieces.count) ||
		   fail(error, "%s holds no Intel PT\nRecord with perf record -e intel_pt//u.",
			name));
	read_build_ids(&reader, &header);
	vec_sort(&file->events, earliest_first);
	vec_free(&reader.attributes);
	vec_free(&reader.losses);
	map_free(&reader.attributes_by_id);
	map_free(&reader.last_pieces);
	return is_read;
}

void perf_file_free(struct perf_file *file)
{
	vec_for_each(piece, &file->pieces)
		text_free(&piece->bytes);
	vec_free(&file->pieces);
	vec_free(&file->events);
	map_free(&file->build_ids);
	arena_free(&file->arena);
}
