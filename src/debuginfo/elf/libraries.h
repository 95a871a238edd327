/* Works out which libraries the dynamic loader would map for a program, without running either. */
#pragma once

#include "debuginfo/elf/file.h"

/* As objects_find_libraries(). @sysroot is "" for none. */
void libraries_find(const struct elf_file *program, const char *sysroot, const char *pattern,
		    struct names *paths, struct arena *arena);
