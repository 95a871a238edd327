/* The names that a JIT compiler lists in /tmp/perf-PID.map, as "START SIZE NAME" in hex. */
#pragma once

#include "symbols/symbol.h"

struct jit_map;

/*
 * Opens the map of the process that calls itself @pid, under the folder @root. Anyone can write to
 * /tmp, so it is refused unless it is a regular file of @owner or of root, changed since @since
 * (seconds of the epoch). NULL if there is none.
 */
struct jit_map *jit_map_open(int root, int pid, u32 owner, s64 since);
void jit_map_close(struct jit_map *map);

/* If @path is the file of a runtime that can write a map, its number for jit_advice(); or -1. */
int jit_runtime_of(const char *path);

/* A warning that says how. */
const char *jit_advice(int runtime);

/* The last entry so far that holds @address, or NULL. It lasts until the next call with @map. */
const struct symbol *jit_map_find(struct jit_map *map, u64 address);
