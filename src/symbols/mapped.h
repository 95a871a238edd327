/* The files that traced processes map, each opened once however many processes and paths it has. */
#pragma once

#include <sys/stat.h>

#include "base/map.h"
#include "base/vec.h"
#include "debuginfo/elf/object.h"

enum {
	MAPPED_VDSO = 1, /* its number */
	MAPPED_LIMIT = 8192,
};

struct mapped_file {
	u32 number; /* from 1, in the order of opening */
	char *path;
	u64 base;     /* where it begins, if it is a member of an archive */
	u64 span;     /* of its segments in memory */
	u32 data_end; /* the offset at which .bss would end */
	void *state;  /* for the owner of the set */

	struct object *object; /* see mapped_object() */
	struct stat status;
};

/* Starts zeroed but for its first two fields. */
struct mapped_files {
	/* Called for each new file while @fd, which is -1 for the vDSO or a member, is open. May be
	 * NULL. */
	void (*opened)(void *data, struct mapped_file *file, int fd);
	void *data;

	VEC(struct mapped_file *) all; /* by number, less one */
	struct map by_identity;
	u64 copied; /* bytes */
};

/*
 * The file that @handle refers to, which may be an O_PATH descriptor; or NULL. If that is an
 * archive with an ELF file whose code is at @offset, as an APK has, it is that member.
 */
struct mapped_file *mapped_open(struct mapped_files *files, int handle, const char *path,
				u64 offset);
struct mapped_file *mapped_vdso(struct mapped_files *files);
void mapped_free(struct mapped_files *files);

/* A hash that tells a file from any other, and from itself after it is rewritten. */
u64 mapped_identity(const struct stat *status);

/* The file's contents. NULL if it is not ELF, or has been written to since it was opened. */
struct object *mapped_object(const struct mapped_file *file);
