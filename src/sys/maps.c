#include "sys/maps.h"

#include <sys/sysmacros.h>

static bool parse_line(char *line, struct maps_entry *entry)
{
	unsigned major;

	entry->start = strtoull(line, &line, 16);
	if (*line != '-')
		return false;
	entry->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 5) < 5)
		return false;
	entry->readable = line[1] == 'r';
	entry->writable = line[2] == 'w';
	entry->executable = line[3] == 'x';
	entry->shared = line[4] == 's';
	entry->offset = strtoull(line + 5, &line, 16);
	major = strtoul(line, &line, 16);
	entry->device = makedev(major, strtoul(line + (*line == ':'), &line, 16));
	entry->inode = strtoull(line, &line, 10);
	entry->path = line + strspn(line, " ");
	return true;
}

bool maps_next(char **rest, struct maps_entry *entry)
{
	while (*rest)
		if (parse_line(strsep(rest, "\n"), entry))
			return true;
	return false;
}

size_t maps_name_length(const char *path)
{
	static const char mark[] = " (deleted)";

	return strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0);
}
