/* Fetches debug info from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "debuginfo/elf/debug_file.h"

/* The path of the file in the client's cache, to be freed; or NULL. */
char *debuginfod_download(const struct build_id *id);
