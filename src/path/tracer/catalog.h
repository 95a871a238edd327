/*
 * Decides which region of the recording some running code is. Code that equals its file is only
 * referred to, with a checksum of each page. All other code is copied into the recording.
 */
#pragma once

#include "path/file/writer.h"
#include "sys/maps.h"

struct catalog;
struct catalog_object;

struct catalog *catalog_create(struct path_writer *writer);
void catalog_destroy(struct catalog *catalog);

/* What is behind a mapping of thread @tid, whose memory is open as @memory_fd. */
struct catalog_object *catalog_object(struct catalog *catalog, int tid, int memory_fd,
				      const struct maps_entry *mapping);

/* The region for @size bytes of @code, which are at @address in a mapping of @object. */
u32 catalog_region(struct catalog *catalog, struct catalog_object *object,
		   const struct maps_entry *mapping, u64 address, const u8 *code, size_t size);

/* Reads the object's file. Returns how many bytes it could. */
size_t catalog_read_file(struct catalog *catalog, struct catalog_object *object, u64 offset,
			 u8 *bytes, size_t size);

/*
 * The files that a traced process has had open for writing. A device's number is left out, since
 * maps and stat() differ in it on some file systems. The first returns whether it is new.
 */
bool catalog_add_rewritable(struct catalog *catalog, u64 inode);
bool catalog_is_rewritable(const struct catalog *catalog, u64 inode);
