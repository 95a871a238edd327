#include "symbols/jit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/vec.h"
#include "sys/root.h"

enum {
	JIT_SIZE_LIMIT = 256 << 20,
	JIT_BLOCK = 64 * 1024,

	/* An entry is listed under each page that it touches, or if it is large, under this. */
	INDEX_PAGE_BITS = 12,
	INDEX_PAGE_LIMIT = 16,
	LARGE_ENTRIES = -1,
};

#define ADVICE(runtime, how) "the code that " runtime " generates has no names\n" how " to name it."

static const struct {
	const char *files[2], *advice;
} runtimes[] = {
	{ { "node", "libnode.so*" },
	  ADVICE("Node.js", "Run node with --perf-basic-prof --interpreted-frames-native-stack") },
	{ { "deno" }, ADVICE("Deno", "Run deno with --v8-flags=--perf-basic-prof") },
	{ { "libcoreclr.so" }, ADVICE(".NET", "Set DOTNET_PerfMapEnabled=1") },
	{ { "beam.smp" }, ADVICE("Erlang", "Run erl with +JPperf true") },
	{ { "ruby", "libruby*" }, ADVICE("Ruby", "Run ruby with --yjit-perf") },
	{ { "wasmtime" }, ADVICE("Wasmtime", "Run wasmtime with --profile=perfmap") },
};

struct entry_numbers VEC_OF(u32);

struct jit_map {
	int fd;
	off_t parsed; /* up to the end of the last whole line */
	VEC(struct symbol) symbols;
	struct map pages; /* of struct entry_numbers, each rising */
	struct arena arena;
};

int jit_runtime_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		for (size_t k = 0; k < ARRAY_SIZE(runtimes[i].files) && runtimes[i].files[k]; k++)
			if (glob_matches(runtimes[i].files[k], basename(path)))
				return (int)i;
	return -1;
}

const char *jit_advice(int runtime)
{
	return runtimes[runtime].advice;
}

struct jit_map *jit_map_open(int root, int pid, u32 owner, s64 since)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", pid);
	AUTO_CLOSE int handle = root_open_under(root, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	/* Through a hard link, any user could present one of root's files as a map. */
	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    status.st_nlink > 1 || (status.st_uid != owner && status.st_uid != 0) ||
	    status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_uid != owner) ||
	    status.st_ctime < since)
		return NULL;

	int fd = file_reopen(handle);

	if (fd < 0)
		return NULL;

	struct jit_map *map = xcalloc(1, sizeof(*map));

	map->fd = fd;
	return map;
}

void jit_map_close(struct jit_map *map)
{
	if (!map)
		return;
	close(map->fd);
	vec_free(&map->symbols);
	map_free(&map->pages);
	arena_free(&map->arena);
	free(map);
}

static void list_under(struct jit_map *map, u64 page)
{
	void **numbers = map_put_number(&map->pages, page);

	*numbers = *numbers ?: arena_new(&map->arena, struct entry_numbers);
	vec_push_in(&map->arena, (struct entry_numbers *)*numbers, (u32)map->symbols.count);
}

static void add_entry(struct jit_map *map, struct symbol entry)
{
	u64 first = entry.start >> INDEX_PAGE_BITS,
	    last = (entry.start + entry.size) >> INDEX_PAGE_BITS;

	if (last - first > INDEX_PAGE_LIMIT)
		first = last = LARGE_ENTRIES;
	for (u64 i = 0; i <= last - first; i++)
		list_under(map, first + i);
	vec_push(&map->symbols, entry);
}

static void parse_line(struct jit_map *map, const char *line)
{
	AUTO_TEXT struct text name = {};
	char *after_start, *after_size;
	u64 start = strtoull(line, &after_start, 16), size = strtoull(after_start, &after_size, 16);

	if (after_start == line || after_size == after_start || *after_size != ' ')
		return;
	symbol_add_demangled(&name, after_size + 1);
	if (name.length)
		add_entry(map,
			  (struct symbol){ arena_strdup(&map->arena, name.bytes), start, size });
}

static void read_new_lines(struct jit_map *map)
{
	AUTO_FREE char *block = xmalloc(JIT_BLOCK);
	ssize_t size;

	while (map->parsed < JIT_SIZE_LIMIT &&
	       (size = pread(map->fd, block, JIT_BLOCK, map->parsed)) > 0) {
		char *line = block;

		for (char *end; (end = memchr(line, '\n', block + size - line)); line = end + 1) {
			*end = '\0';
			parse_line(map, line);
		}
		if (line == block && size < JIT_BLOCK)
			return;
		map->parsed += line == block ? size : line - block;
	}
}

/* The number of the last entry under @page that holds @address, plus one; or 0. */
static u32 find_under(const struct jit_map *map, u64 page, u64 address)
{
	const struct entry_numbers *numbers = map_get_number(&map->pages, page);

	for (size_t i = numbers ? numbers->count : 0; i--;) {
		const struct symbol *entry = &map->symbols.items[numbers->items[i]];

		if (address - entry->start < entry->size)
			return numbers->items[i] + 1;
	}
	return 0;
}

const struct symbol *jit_map_find(struct jit_map *map, u64 address)
{
	read_new_lines(map);

	u32 small = find_under(map, address >> INDEX_PAGE_BITS, address);
	u32 large = find_under(map, LARGE_ENTRIES, address);

	return small || large ? &map->symbols.items[MAX(small, large) - 1] : NULL;
}
