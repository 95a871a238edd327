#include "output/files.h"

#include <fcntl.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

static char *next_path(const struct output_files *files)
{
	time_t now = time(NULL);
	struct tm local = {};
	char dated[PATH_MAX];

	localtime_r(&now, &local);

	const char *path =
		strftime(dated, sizeof(dated), files->pattern, &local) ? dated : files->pattern;

	if (files->begun || files->size_limit)
		return xasprintf("%s.%" PRIu64, path, files->begun);
	return xstrdup(path);
}

static void remove_oldest(struct output_files *files)
{
	char **paths = files->kept.items;

	unlink(paths[0]);
	free(paths[0]);
	memmove(paths, paths + 1, --files->kept.count * sizeof(*paths));
}

bool output_files_switch(struct output_files *files, struct error *error)
{
	AUTO_FREE char *path = next_path(files);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail_errno(error, "cannot write %s", path);
	if (files->begun++)
		close(files->fd);
	files->fd = fd;
	files->written = 0;
	if (files->count_limit)
		vec_push(&files->kept, xstrdup(path));
	if (files->kept.count > files->count_limit)
		remove_oldest(files);
	return true;
}

bool output_files_write(struct output_files *files, const char *bytes, size_t size)
{
	struct error ignored;

	while (files->size_limit && files->written + size > files->size_limit) {
		size_t room = files->size_limit - files->written;
		const char *line_end = memrchr(bytes, '\n', room);
		size_t part = line_end ? (size_t)(line_end + 1 - bytes) : files->written ? 0 : room;

		if (!file_write_all(files->fd, bytes, part) ||
		    !output_files_switch(files, &ignored))
			return false;
		bytes += part;
		size -= part;
	}
	files->written += size;
	return file_write_all(files->fd, bytes, size);
}

void output_files_close(struct output_files *files)
{
	if (files->begun)
		close(files->fd);
	vec_for_each(path, &files->kept)
		free(*path);
	vec_free(&files->kept);
}
