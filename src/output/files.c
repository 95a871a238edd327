#include "output/files.h"

#include <limits.h>
#include <time.h>

#include "base/diag.h"
#include "base/file.h"

static char *path_of(const struct output_files *files, u64 number)
{
	time_t now = time(NULL);
	struct tm local = {};
	char dated[PATH_MAX];

	localtime_r(&now, &local);

	const char *path =
		strftime(dated, sizeof(dated), files->pattern, &local) ? dated : files->pattern;

	if (number || files->size_limit)
		return xasprintf("%s.%" PRIu64, path, number);
	return xstrdup(path);
}

static void enforce_count(struct output_files *files)
{
	if (files->count_limit)
		vec_push(&files->kept, xstrdup(files->file.path));
	if (files->kept.count > files->count_limit) {
		char **paths = files->kept.items;

		destination_remove(paths[0]);
		free(paths[0]);
		memmove(paths, paths + 1, --files->kept.count * sizeof(*paths));
	}
}

/* -S is ignored for a device or a pipe. */
static bool open_stream(struct output_files *files)
{
	struct error ignored;

	if (destination_open(&files->file, files->pattern, 0, &ignored) && files->file.is_stream) {
		files->size_limit = files->count_limit = 0;
		return true;
	}
	destination_abandon(&files->file);
	return false;
}

bool output_files_open(struct output_files *files, int standard_output, struct error *error)
{
	if (!files->pattern) {
		files->file = (struct destination){ .fd = standard_output, .is_stream = true };
		files->has_begun = true;
		return true;
	}
	if (files->size_limit && open_stream(files))
		return true;

	AUTO_FREE char *path = path_of(files, 0);

	return destination_open(&files->file, path, 0, error);
}

bool output_files_begin(struct output_files *files, struct error *error)
{
	if (files->has_begun)
		return true;
	if (!destination_publish(&files->file, error))
		return false;
	enforce_count(files);
	files->has_begun = true;
	return true;
}

static bool open_next(struct output_files *files, unsigned flags, struct destination *next,
		      struct error *error)
{
	for (u64 number = files->number + 1;; number++) {
		AUTO_FREE char *path = path_of(files, number);

		if (destination_open(next, path, flags, error)) {
			files->number = number;
			return destination_publish(next, error);
		}
		if (error->code != EEXIST)
			return false;
	}
}

static bool switch_to_next(struct output_files *files, unsigned flags, struct error *error)
{
	CLEANUP(destination_abandon) struct destination next = {};

	if (!open_next(files, flags, &next, error))
		return false;

	bool is_finished = destination_finish(&files->file, error);

	files->file = next;
	files->written = 0;
	next = (struct destination){};
	enforce_count(files);
	return is_finished;
}

/* A device or a pipe is never switched: there is no /dev/null.1. */
void output_files_switch(struct output_files *files)
{
	struct error error;

	if (files->file.is_stream || files->has_failed)
		return;
	if (!switch_to_next(files, DESTINATION_NEW, &error))
		report_warning_to(files->diagnostics, "cannot switch to the next file: %s",
				  error.text);
}

/* -S replaces the files of an earlier run. Otherwise each restart would use more of the disk. */
static bool write_series(struct output_files *files, const char *bytes, size_t size)
{
	struct error error;

	while (files->size_limit && files->written + size > files->size_limit) {
		size_t room = files->size_limit - files->written;
		const char *line_end = memrchr(bytes, '\n', room);
		size_t part = line_end ? (size_t)(line_end + 1 - bytes) : files->written ? 0 : room;

		if (!file_write_all(files->file.fd, bytes, part))
			return false;
		if (!switch_to_next(files, 0, &error)) {
			errno = error.code ?: EPERM;
			return false;
		}
		bytes += part;
		size -= part;
	}
	files->written += size;
	return file_write_all(files->file.fd, bytes, size);
}

bool output_files_write(struct output_files *files, const char *bytes, size_t size)
{
	bool is_written = write_series(files, bytes, size);

	files->has_failed |= !is_written;
	return is_written;
}

bool output_files_close(struct output_files *files, bool succeeded)
{
	struct error error;

	if (files->has_failed || (!succeeded && !files->written)) {
		destination_abandon(&files->file);
	} else if (files->file.path && !destination_finish(&files->file, &error)) {
		report_error_to(files->diagnostics, "%s", error.text);
		succeeded = false;
	}
	vec_for_each(path, &files->kept)
		free(*path);
	vec_free(&files->kept);
	return succeeded;
}
