#include "debuginfo/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>
#include <unistd.h>
#include <zlib.h>

#include "base/diag.h"
#include "base/file.h"
#include "debuginfo/elf/download.h"
#include "sys/root.h"

#define DEBUG_ROOT "/usr/lib/debug"

static bool is_wanted(struct debug_search *search, const struct elf_file *file)
{
	if (search->build_id.size && !build_id_equal(&search->build_id, &file->build_id))
		return fail(&search->refusal,
			    "%s is from another build: its build ID is %s, not %s", file->path,
			    file->build_id.size ? build_id_format(&file->build_id).digits :
						  "missing",
			    build_id_format(&search->build_id).digits);
	if (!search->build_id.size && search->has_checksum) {
		size_t size = 0;
		const u8 *bytes = (const u8 *)elf_rawfile(file->elf, &size);

		if (crc32_z(0, bytes, size) != search->checksum)
			return fail(&search->refusal,
				    "%s is from another build: its checksum differs", file->path);
	}
	return search->accepts_symbols_only || elf_file_has_dwarf(file);
}

static void try_file(struct debug_search *search, const char *path)
{
	struct error error;
	struct elf_file *file = elf_file_open(path, &error);

	if (file && is_wanted(search, file))
		search->found = file;
	else if (file)
		elf_file_close(file);
	else if (error.code != ENOENT && error.code != ENOTDIR)
		search->refusal = error;
}

/* Container images seldom include debug info, so a path in a container is tried outside too. */
void debug_search_path(struct debug_search *search, const char *format, ...)
{
	AUTO_TEXT struct text path = FORMAT_ARGUMENTS(format);

	if (search->found)
		return;
	try_file(search, text_string(&path));
	if (!search->found && root_strip(text_string(&path)))
		try_file(search, root_strip(text_string(&path)));
}

void debug_search_build_id(struct debug_search *search)
{
	struct build_id_text id = build_id_format(&search->build_id);

	if (search->build_id.size > 1)
		debug_search_path(search, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug",
				  search->sysroot, id.digits, id.digits + 2);
}

/* The path of a file with its links followed, or the one that it had before it was deleted. */
static const char *original_path(struct arena *arena, const struct elf_file *file)
{
	const char *path = root_resolve(arena, "", file->path) ?: file->path;

	if (file->fd < 0 || root_strip(path) || !starts_with(path, "/proc/"))
		return path;
	return arena_printf(arena, "%s%s", root_of_path(arena, path),
			    root_shown_path(arena, file->fd));
}

void debug_search_beside(struct debug_search *search, const struct elf_file *file)
{
	CLEANUP(arena_free) struct arena arena = {};
	char *path = arena_strdup(&arena, original_path(&arena, file));
	AUTO_FREE char *name = xstrdup(strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &search->checksum);
	const char *folder = dirname(path), *root = search->sysroot;
	const char *inside = starts_with(folder, root) ? folder + strlen(root) : folder;
	/* Packages file debug info under /lib although that is now a link to /usr/lib. */
	const char *unmerged = starts_with(inside, "/usr/") ? inside + strlen("/usr") : inside;
	char *packed = strstr(name, ".ko.");

	search->has_checksum = link != NULL;
	if (link) {
		if (!streq(link, name))
			debug_search_path(search, "%s/%s", folder, link);
		debug_search_path(search, "%s/.debug/%s", folder, link);
		debug_search_path(search, "%s" DEBUG_ROOT "%s/%s", root, inside, link);
		debug_search_path(search, "%s" DEBUG_ROOT "%s/%s", root, unmerged, link);
	}
	if (!search->build_id.size)
		return; /* without one, a file of the same name cannot be verified */
	if (packed)
		packed[strlen(".ko")] = '\0';
	debug_search_path(search, "%s/%s.debug", folder, name);
	debug_search_path(search, "%s" DEBUG_ROOT "%s/%s", root, inside, name);
	debug_search_path(search, "%s" DEBUG_ROOT "%s/%s", root, unmerged, name);
	debug_search_path(search, "%s" DEBUG_ROOT "%s/%s.debug", root, inside, name);
	debug_search_path(search, "%s" DEBUG_ROOT "%s/%s.debug", root, unmerged, name);
}

void debug_search_servers(struct debug_search *search)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (search->found || !search->build_id.size || !servers || !servers[strspn(servers, " ")])
		return;
	AUTO_FREE char *path = debuginfod_download(&search->build_id);

	if (path)
		debug_search_path(search, "%s", path);
}
