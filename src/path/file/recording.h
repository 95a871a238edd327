/*
 * An open recording: its definitions, and where the chunks of each stream lie. Memory grows with
 * the amount of code that ran, and by only 24 bytes a chunk with the length of the run. Nothing in
 * the file is trusted. cursor.h reads the events.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "path/file/format.h"

struct recording_object {
	struct path_object object;
	VEC(struct path_check) checks;
	VEC(struct path_symbol) symbols; /* by offset */
};

struct recording_chunk {
	u64 position, time;
	u32 sequence;
	bool fresh;
};

struct recording_stream {
	struct path_thread thread;
	VEC(struct recording_chunk) chunks;
};

struct recording {
	const char *name;
	int machine;
	u64 start_time;

	/* Indexed by their numbers; item 0 is blank. Each place lies inside its region. */
	VEC(struct recording_object) objects;
	VEC(struct path_region) regions;
	VEC(struct path_edge) edges;
	VEC(struct recording_stream) streams;

	/* Why some of it cannot be shown, or "". Reading events may find more than opening did. */
	struct error flaw;

	int fd;
	struct arena arena;
	struct ZSTD_DCtx_s *decompressor;
};

/* A file that is cut short or damaged opens, with a flaw. @fd becomes the recording's. */
struct recording *recording_open(const char *path, struct error *error);
struct recording *recording_open_descriptor(int fd, const char *name, struct error *error);
void recording_close(struct recording *recording);

/* Unpacks the chunk at @position into @contents, or notes a flaw and fails. */
bool recording_read_chunk(struct recording *recording, u64 position,
			  u8 contents[FORMAT_CHUNK_LIMIT], struct reader *input);

/* Notes that the chunk at @position makes no sense, and returns false. */
bool recording_damaged(struct recording *recording, u64 position);

/* Reads the two places of an edge or a note. Impossible ones fail @input. */
void recording_get_places(const struct recording *recording, struct reader *input,
			  struct path_place *from, struct path_place *to);
