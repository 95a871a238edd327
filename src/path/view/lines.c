#include "path/view/lines.h"

#include <sys/stat.h>

#include "base/file.h"

enum {
	FILE_LIMIT = 64 << 20,
	LINE_LIMIT = 1000, /* bytes */
	TAB = 8,
};

void lines_free(struct ran_lines *lines)
{
	vec_for_each(file, &lines->files) {
		text_free(&(*file)->text);
		vec_free(&(*file)->starts);
	}
	vec_free(&lines->files);
	vec_free(&lines->lines);
	vec_free(&lines->runs);
	vec_free(&lines->run_lines);
	map_free(&lines->files_by_path);
	map_free(&lines->lines_by_place);
	map_free(&lines->runs_by_ends);
	arena_free(&lines->arena);
}

u32 lines_run(struct ran_lines *lines, const struct path_event *event)
{
	bool has_last = path_kind_is_branch(event->kind) || event->kind == PATH_SIGNAL;
	u64 last = event->from.address - !has_last;
	void **known;

	if (!event->since.region || last < event->since.address)
		return 0;
	known = map_put_number(
		&lines->runs_by_ends,
		hash_number(hash_number(event->since.region, event->since.address), last));
	if (!*known) {
		vec_push(&lines->runs, (struct ran_run){ event->since, .last = last });
		*known = (void *)lines->runs.count;
	}
	return (uintptr_t)*known;
}

static u32 number_of(struct ran_lines *lines, struct symbol_line line)
{
	struct ran_file *file = map_get(&lines->files_by_path, line.file);
	void **known;

	if (!file) {
		file = arena_new(&lines->arena, struct ran_file);
		*file = (struct ran_file){ arena_strdup(&lines->arena, line.file),
					   .number = lines->files.count };
		*map_put(&lines->files_by_path, file->path) = file;
		vec_push(&lines->files, file);
	}
	known = map_put_number(&lines->lines_by_place, (u64)file->number << 32 | (u32)line.line);
	if (!*known) {
		vec_push(&lines->lines, (struct ran_line){ file, line.line });
		*known = (void *)lines->lines.count;
	}
	return (uintptr_t)*known - 1;
}

static void read_run(struct ran_lines *lines, struct ran_run *run)
{
	struct instruction instruction;

	run->is_read = true;
	run->first = lines->run_lines.count;
	for (struct path_place place = run->start;
	     place.address <= run->last && code_decode(lines->code, place, &instruction);
	     place.address += instruction.length) {
		struct symbol_line line = code_line(lines->code, place);
		u32 number = line.file && line.line > 0 ? number_of(lines, line) : UINT32_MAX;

		if (number != UINT32_MAX &&
		    (!run->count || *vec_last(&lines->run_lines) != number)) {
			vec_push(&lines->run_lines, number);
			run->count++;
		}
	}
}

const u32 *lines_of_run(struct ran_lines *lines, u32 number, size_t *count)
{
	struct ran_run *run = number ? &lines->runs.items[number - 1] : NULL;

	if (run && !run->is_read)
		read_run(lines, run);
	*count = run ? run->count : 0;
	return *count ? lines->run_lines.items + run->first : NULL;
}

/* Debug info chooses the path, so a device or a pipe must never be opened. */
static void read_file(struct ran_file *file)
{
	struct stat status;

	file->was_read = true;
	if (stat(file->path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > FILE_LIMIT || !status.st_size ||
	    !file_read(file->path, &file->text, IGNORE_ERROR))
		return;
	for (size_t at = 0; at < file->text.length; at++)
		if (!at || file->text.bytes[at - 1] == '\n')
			vec_push(&file->starts, at);
}

bool lines_have_text(const struct ran_line *line)
{
	if (!line->file->was_read)
		read_file(line->file);
	return line->line > 0 && (size_t)line->line <= line->file->starts.count;
}

char *lines_text(const struct ran_line *line)
{
	struct text text = {};

	if (!lines_have_text(line))
		return NULL;
	text_add_string(&text, "");
	for (const char *at =
		     text_string(&line->file->text) + line->file->starts.items[line->line - 1];
	     *at && *at != '\n' && *at != '\r' && text.length < LINE_LIMIT; at++)
		text_add_repeated(&text, *at == '\t' ? ' ' : *at,
				  *at == '\t' ? TAB - text.length % TAB : 1);
	return text.bytes ?: xstrdup("");
}
