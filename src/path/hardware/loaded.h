/* The code that an imported trace ran: files, and where each process had them. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "path/hardware/replay.h"

struct loaded_file {
	struct object *object;
	const u8 *image;
	size_t size;
	u32 number;
	struct map checked; /* pages */
};

/* Starts zeroed. Set the writer before the first fetch. */
struct loaded_files {
	struct path_writer *writer;
	struct arena arena;
	VEC(struct loaded_file *) files;
	u64 unknown; /* the first address that no file had */
};

struct loaded_segment {
	struct loaded_file *file; /* or NULL, for code that is not known */
	struct path_region region;
	u32 number;
};

/* Starts zeroed, but for its files. Of segments that overlap, the last counts. */
struct loaded_space {
	struct loaded_files *files;
	VEC(struct loaded_segment) segments;
	struct map instructions; /* by address */
};

/* It takes @object, even if it fails. */
struct loaded_file *loaded_add_file(struct loaded_files *files, struct object *object,
				    struct error *error);
void loaded_free(struct loaded_files *files);

void loaded_map(struct loaded_space *space, struct loaded_segment segment);

/* For a struct replay whose context is a struct loaded_space. */
const struct replay_instruction *loaded_fetch(void *context, u64 address);
