#include "symbols/jit.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/vec.h"
#include "sys/root.h"

enum {
	JIT_SIZE_LIMIT = 256 << 20,
	JIT_BLOCK = 64 * 1024,
};

struct jit_map {
	int fd;
	off_t parsed; /* up to the end of the last whole line */
	VEC(struct symbol) symbols;
	struct arena arena;
};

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
	arena_free(&map->arena);
	free(map);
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
		vec_push(&map->symbols,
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

const struct symbol *jit_map_find(struct jit_map *map, u64 address)
{
	read_new_lines(map);
	for (size_t i = map->symbols.count; i--;)
		if (address - map->symbols.items[i].start < map->symbols.items[i].size)
			return &map->symbols.items[i];
	return NULL;
}
