#include "event/source.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/diag.h"
#include "base/file.h"

static struct names *read_lines(struct arena *arena, const char *folder, const char *file)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, file + (file[0] == '/'));
	AUTO_TEXT struct text text = {};
	struct error ignored;
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !file_read(path, &text, &ignored))
		return NULL;
	struct names *lines = arena_new(arena, struct names);

	diag_verbose(1, "source: %s", path);
	for (char *rest = arena_strdup(arena, text_string(&text)); rest && *rest;) {
		char *line = strsep(&rest, "\n");

		if (ends_with(line, "\r"))
			line[strlen(line) - 1] = '\0';
		vec_push_in(arena, lines, line);
	}
	return lines;
}

static struct names *find_lines(struct event_target *target, const struct code_site *site)
{
	struct arena *arena = target->arena;
	const char *file = site->file, *folder = target->source_folder;
	struct names *lines = NULL;

	/* A kernel's paths are relative to its tree. For a full path, each suffix is tried. */
	if (folder && file[0] != '/')
		return read_lines(arena, folder, file);
	if (folder) {
		for (; file && !lines; file = strchr(file + 1, '/'))
			lines = read_lines(arena, folder, file);
		return lines;
	}
	if (file[0] == '/')
		return read_lines(arena, "", file);
	lines = read_lines(arena, site->body->unit->folder, file);
	folder = arena_printf(arena, "/lib/modules/%s/source", objects_release(target->objects));
	return lines ?: read_lines(arena, folder, file);
}

const struct names *event_source_lines(struct event_target *target, const struct code_site *site)
{
	static struct names absent;

	if (!site->file)
		return NULL;
	target->sources.arena = target->arena;

	void **lines = map_put(&target->sources, site->file);

	if (!*lines)
		*lines = find_lines(target, site) ?: &absent;
	return *lines == &absent ? NULL : *lines;
}

static char *without_blanks(const char *text)
{
	char *copy = xstrdup(text), *end = copy;

	for (; *text; text++) {
		if (!isspace((u8)*text))
			*end++ = *text;
	}
	*end = '\0';
	return copy;
}

bool event_source_matches(const char *pattern, const char *line)
{
	AUTO_FREE char *tight_pattern = without_blanks(pattern);
	AUTO_FREE char *tight_line = without_blanks(line);

	return glob_matches(tight_pattern, tight_line);
}
