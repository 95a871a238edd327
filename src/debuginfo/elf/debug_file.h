/* The search for a separate debug file. */
#pragma once

#include "debuginfo/elf/file.h"

/* Starts zeroed but for its first three fields. */
struct debug_search {
	const char *sysroot;	   /* "" for none */
	struct build_id build_id;  /* that the file must have, if there is one */
	bool accepts_symbols_only; /* a file with no DWARF will do */
	bool has_checksum;	   /* of a debuglink, which counts only without a build ID */
	u32 checksum;
	struct elf_file *found; /* the caller's to close */
	struct error refusal;	/* why the last file that exists was rejected */
};

/* Each searches some locations, and does nothing once the file has been found. */
PRINTF_LIKE(2, 3) void debug_search_path(struct debug_search *search, const char *format, ...);
void debug_search_build_id(struct debug_search *search);
void debug_search_beside(struct debug_search *search, const struct elf_file *file);

/* Asks the debuginfod servers, if $DEBUGINFOD_URLS names any and the build supports them. */
void debug_search_servers(struct debug_search *search);
