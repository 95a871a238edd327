/*
 * The running kernel as a recording has it. Each function that is met becomes a region with a
 * symbol, so the recording can be shown anywhere. Code is read from /proc/kcore, as patched.
 */
#pragma once

#include "base/vec.h"
#include "path/file/writer.h"
#include "symbols/kernel.h"

struct kernel_image;

struct kernel_function {
	const char *name;
	u64 start, size;
	u32 object;
	u64 offset;
	u32 region;	/* once it is needed */
	const u8 *code; /* once it has been loaded */

	/* What visits.c has worked out from its name. */
	struct kernel_traits {
		bool is_known, is_recorded;
		u8 role;
	} traits;
};

struct kernel_image *kernel_image_create(struct path_writer *writer, struct error *error);
void kernel_image_destroy(struct kernel_image *image);
struct kernel_names *kernel_image_names(struct kernel_image *image);

/* The function that holds @address, or NULL. It lasts as long as the image. */
struct kernel_function *kernel_image_function(struct kernel_image *image, u64 address);
struct path_place kernel_image_place(struct kernel_image *image, u64 address);

bool kernel_image_read(struct kernel_image *image, u64 address, void *bytes, size_t size,
		       struct error *error);

/* Puts a function's @code in the recording. Its places have that code from then on. */
void kernel_image_keep_code(struct kernel_image *image, struct kernel_function *function,
			    const u8 *code);

/* Matches "GLOB" or "MODULE:GLOB". @module is NULL for vmlinux. f also matches f.isra.0. */
bool kernel_pattern_matches(const char *pattern, const char *module, const char *name);
