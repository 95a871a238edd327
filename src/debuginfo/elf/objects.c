#include "debuginfo/elf/objects.h"

#include <fts.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "debuginfo/elf/debug_file.h"
#include "debuginfo/elf/object_private.h"
#include "sys/packages.h"
#include "sys/root.h"

struct objects {
	struct arena arena;
	const char *sysroot;	 /* "" for none */
	const char *target_root; /* the same */
	const char *release;
	const char *tree, *vmlinux; /* when the release was given as a path */
	bool live;
	struct map by_path, by_module_name;

	bool looked_for_kernel, listed_modules;
	struct object *kernel;
	struct error kernel_error;
	struct map module_paths;
};

/* Takes @path for a vmlinux, or for the tree in which a kernel was built. */
static void use_kernel_path(struct objects *objects, const char *path)
{
	struct arena *arena = &objects->arena;
	AUTO_TEXT struct text text = {};
	struct stat status;
	const char *name = strrchr(path, '/') + 1;

	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
		objects->tree = arena_strdup(arena, path);
		objects->vmlinux = arena_printf(arena, "%s/vmlinux", path);
		if (file_read(arena_printf(arena, "%s/include/config/kernel.release", path), &text,
			      IGNORE_ERROR))
			objects->release = arena_strndup(arena, text_string(&text),
							 strcspn(text_string(&text), "\n"));
	} else {
		objects->vmlinux = arena_strdup(arena, path);
		if (starts_with(name, "vmlinux-"))
			objects->release = arena_strdup(arena, name + strlen("vmlinux-"));
	}
}

struct objects *objects_create(const char *sysroot, const char *release)
{
	struct objects *objects = xcalloc(1, sizeof(*objects));
	struct arena *arena = &objects->arena;
	AUTO_FREE char *root = sysroot ? realpath(sysroot, NULL) : NULL;
	struct utsname system;

	uname(&system);
	objects->by_path.arena = objects->by_module_name.arena = objects->module_paths.arena =
		arena;
	objects->sysroot = root ? root : sysroot;
	objects->sysroot = arena_strdup(
		arena, sysroot && !streq(objects->sysroot, "/") ? objects->sysroot : "");
	objects->target_root = "";
	objects->release = arena_strdup(arena, system.release);
	if (release && strchr(release, '/'))
		use_kernel_path(objects, release);
	else if (release)
		objects->release = arena_strdup(arena, release);
	objects->live = streq(objects->release, system.release);
	if (objects->vmlinux && objects->live) {
		/* The file's name may not give its release, so its build ID decides. */
		struct build_id running;
		struct object *kernel = objects_open(objects, objects->vmlinux, IGNORE_ERROR);

		objects->live = kernel && objects_live_build_id(NULL, &running) &&
				build_id_equal(&running, object_build_id(kernel));
	}
	return objects;
}

void objects_destroy(struct objects *objects)
{
	if (!objects)
		return;
	map_for_each(entry, &objects->by_path)
		object_close(entry->value);
	arena_free(&objects->arena);
	free(objects);
}

const char *objects_release(const struct objects *objects)
{
	return objects->release;
}

bool objects_are_live(const struct objects *objects)
{
	return objects->live;
}

void objects_set_target(struct objects *objects, int pid)
{
	objects->target_root = *objects->sysroot ? "" : root_of_process(&objects->arena, pid);
}

/* The root in which the libraries and the debug info of a file are. */
static const char *root_of(struct objects *objects, const struct elf_file *file)
{
	const char *own = root_of_path(&objects->arena, file->path);

	if (*objects->sysroot || file->header.e_type == ET_REL)
		return objects->sysroot;
	return *own ? own : objects->target_root;
}

/* Takes over @file, giving the object that is already open if there is one. */
static struct object *adopt(struct objects *objects, struct elf_file *file)
{
	if (!file)
		return NULL;
	void **entry = map_put(&objects->by_path, arena_strdup(&objects->arena, file->path));

	if (*entry)
		elf_file_close(file);
	else
		*entry = object_from_file(file, root_of(objects, file));
	return *entry;
}

struct object *objects_open(struct objects *objects, const char *path, struct error *error)
{
	return map_get(&objects->by_path, path) ?: adopt(objects, elf_file_open(path, error));
}

/* A relative path starts from spile's own folder, since that is where the user typed it. */
static const char *in_target(struct objects *objects, const char *path)
{
	AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);

	if (!*objects->target_root || starts_with(path, "/proc/"))
		return NULL;
	return arena_printf(&objects->arena, "%s%s%s%s", objects->target_root, here ?: "",
			    *path == '/' ? "" : "/", path);
}

static const char *in_sysroot(struct objects *objects, const char *path)
{
	bool is_inside = *path == '/' && !starts_with(path, objects->sysroot);

	return arena_printf(&objects->arena, "%s%s", is_inside ? objects->sysroot : "", path);
}

static const char *real_path(struct objects *objects, const char *path)
{
	return path ? root_resolve(&objects->arena, objects->sysroot, path) : NULL;
}

static const char *search_path(struct objects *objects, const char *root, const char *name)
{
	const char *folders = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";

	for (const char *folder = folders; folder; folder = strchr(folder, ':')) {
		folder += folder[0] == ':';
		int length = (int)strcspn(folder, ":");
		AUTO_FREE char *path = xasprintf("%s%.*s/%s", root, length, folder, name);
		const char *found = length ? real_path(objects, path) : NULL;
		struct stat status;

		if (found && stat(found, &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
			return found;
	}
	return NULL;
}

const char *objects_find_in_target(struct objects *objects, const char *name)
{
	if (!*objects->target_root)
		return NULL;
	return (strchr(name, '/') ? NULL : search_path(objects, objects->target_root, name)) ?:
		       real_path(objects, in_target(objects, name));
}

bool objects_have_other_root(const struct objects *objects)
{
	return *objects->target_root;
}

const char *objects_find_program(struct objects *objects, const char *name, struct error *error)
{
	/* An object's own path is not looked up again: its file may have moved since. */
	const struct object *known = *name == '/' ? map_get(&objects->by_path, name) : NULL;
	const char *found = known ? object_path(known) : objects_find_in_target(objects, name);

	if (found)
		return found;
	if (strchr(name, '/')) {
		const char *path = in_sysroot(objects, name);

		if (!(found = real_path(objects, path)))
			error_set(error, errno, "cannot open %s", path);
		return found;
	}
	if (!(found = search_path(objects, objects->sysroot, name) ?: real_path(objects, name)))
		error_set(error, 0, "there is no program called %s in $PATH", name);
	return found;
}

struct object *objects_program(struct objects *objects, const char *name, struct error *error)
{
	const char *path = objects_find_program(objects, name, error);

	return path ? objects_open(objects, path, error) : NULL;
}

void objects_match_programs(struct objects *objects, const char *pattern, struct names *paths,
			    struct arena *arena)
{
	const char *rooted = in_target(objects, pattern);
	glob_t found;

	if ((!rooted || glob(rooted, 0, NULL, &found)) &&
	    glob(in_sysroot(objects, pattern), 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = real_path(objects, found.gl_pathv[i]);

		if (path)
			vec_push_in(arena, paths, path);
	}
	globfree(&found);
}

void objects_find_libraries(struct objects *objects, struct object *program, const char *pattern,
			    struct names *paths, struct arena *arena)
{
	libraries_find(program->file, root_of(objects, program->file), pattern, paths, arena);
}

bool objects_module_is_loaded(const char *module)
{
	AUTO_FREE char *path = xasprintf("/sys/module/%s/initstate", module);

	return access(path, F_OK) == 0;
}

bool objects_live_build_id(const char *module, struct build_id *id)
{
	AUTO_FREE char *path =
		module ? xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module) :
			 xstrdup("/sys/kernel/notes");
	AUTO_TEXT struct text notes = {};

	return file_read(path, &notes, IGNORE_ERROR) &&
	       build_id_from_notes(notes.bytes, notes.length, id);
}

static void search_for_kernel(struct objects *objects, struct debug_search *search)
{
	const char *root = objects->sysroot, *release = objects->release;

	debug_search_path(search, "%s/usr/lib/debug/boot/vmlinux-%s", root, release);
	debug_search_path(search, "%s/usr/lib/debug/lib/modules/%s/vmlinux", root, release);
	debug_search_path(search, "%s/usr/lib/debug/boot/vmlinux-%s.debug", root, release);
	debug_search_path(search, "%s/boot/vmlinux-%s", root, release);
	debug_search_path(search, "%s/lib/modules/%s/vmlinux", root, release);
	debug_search_path(search, "%s/lib/modules/%s/build/vmlinux", root, release);
	debug_search_build_id(search);
	debug_search_servers(search);
}

static struct object *find_kernel(struct objects *objects, struct error *error)
{
	struct debug_search search = { .sysroot = objects->sysroot };

	if (objects->vmlinux)
		return objects_open(objects, objects->vmlinux, error);
	if (objects->live)
		objects_live_build_id(NULL, &search.build_id);
	search_for_kernel(objects, &search);
	if (search.found)
		return adopt(objects, search.found);
	error_set(error, 0, "the debug info of kernel %s is not installed", objects->release);
	if (search.refusal.text[0])
		error_append(error, "\n%s", search.refusal.text);
	package_advise_kernel(objects->sysroot, objects->release, error);
	return NULL;
}

struct object *objects_kernel(struct objects *objects, struct error *error)
{
	if (!objects->looked_for_kernel)
		objects->kernel = find_kernel(objects, &objects->kernel_error);
	objects->looked_for_kernel = true;
	if (!objects->kernel)
		*error = objects->kernel_error;
	return objects->kernel;
}

/* Where ".ko" begins in a module's file name, or NULL. */
static const char *module_suffix(const char *name)
{
	static const char *const suffixes[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz", ".ko.debug" };

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		if (ends_with(name, suffixes[i]))
			return name + strlen(name) - strlen(suffixes[i]);
	}
	return NULL;
}

const char *objects_module_name(struct arena *arena, const char *name_or_path)
{
	const char *slash = strrchr(name_or_path, '/'), *start = slash ? slash + 1 : name_or_path;
	const char *suffix = module_suffix(start);
	char *name = arena_strndup(arena, start, suffix ? (size_t)(suffix - start) : strlen(start));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static void note_module(struct objects *objects, const char *path)
{
	void **entry = map_put(&objects->module_paths, objects_module_name(&objects->arena, path));

	if (!*entry)
		*entry = arena_strdup(&objects->arena, path);
}

static void walk_modules(struct objects *objects, const char *folder)
{
	FTS *walk = fts_open((char *[]){ (char *)folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (module_suffix(entry->fts_name))
			note_module(objects, entry->fts_path);
	}
	if (walk)
		fts_close(walk);
}

static void list_modules(struct objects *objects)
{
	struct arena *arena = &objects->arena;
	AUTO_TEXT struct text text = {};

	if (objects->listed_modules)
		return;
	objects->listed_modules = true;
	if (objects->tree) {
		walk_modules(objects, objects->tree);
		return;
	}
	const char *folder =
		arena_printf(arena, "%s/lib/modules/%s", objects->sysroot, objects->release);

	if (file_read(arena_printf(arena, "%s/modules.dep", folder), &text, IGNORE_ERROR) &&
	    text.length) {
		char *rest = text.bytes;

		for (const char *line; (line = strsep(&rest, "\n")) && line[0];)
			note_module(objects, arena_printf(arena, "%s/%.*s", folder,
							  (int)strcspn(line, ":"), line));
		return;
	}
	walk_modules(objects, folder);
	walk_modules(objects, arena_printf(arena, "%s/usr/lib/debug/lib/modules/%s",
					   objects->sysroot, objects->release));
}

void objects_find_modules(struct objects *objects, const char *pattern, struct names *names,
			  struct arena *arena)
{
	const char *canonical = objects_module_name(&objects->arena, pattern);

	list_modules(objects);
	map_for_each(entry, &objects->module_paths) {
		if (glob_matches(canonical, entry->name))
			vec_push_in(arena, names, arena_strdup(arena, entry->name));
	}
}

/*
 * A module's debug file may contain no code. This then finds the installed module with the same
 * build ID, which becomes the object, while @given supplies its DWARF.
 */
static struct elf_file *find_module_with_code(struct objects *objects, const struct elf_file *given)
{
	static const char *const packings[] = { "", ".xz", ".zst", ".gz" };
	struct debug_search search = { "", given->build_id, true, .found = NULL };
	const char *inside = strstr(given->path, "/usr/lib/debug/");

	if (elf_file_data(given, ".text") || !given->build_id.size)
		return NULL;
	for (size_t i = 0; inside && module_suffix(inside) && i < ARRAY_SIZE(packings); i++) {
		const char *rest = inside + strlen("/usr/lib/debug");

		debug_search_path(&search, "%.*s%.*s.ko%s", (int)(inside - given->path),
				  given->path, (int)(module_suffix(rest) - rest), rest,
				  packings[i]);
	}
	list_modules(objects);
	const char *installed =
		map_get(&objects->module_paths, objects_module_name(&objects->arena, given->path));

	if (installed)
		debug_search_path(&search, "%s", installed);
	return search.found;
}

static struct object *open_module(struct objects *objects, const char *path, struct error *error)
{
	struct elf_file *file = elf_file_open(path, error);
	struct elf_file *with_code = file ? find_module_with_code(objects, file) : NULL;
	struct object *module = adopt(objects, with_code ? with_code : file);

	if (with_code && !module->searched && elf_file_has_dwarf(file)) {
		elf_file_lay_out_like(file, module->file);
		module->debug_file = file;
		module->searched = true;
	} else if (with_code) {
		elf_file_close(file);
	}
	if (module && module->kind != OBJECT_MODULE)
		return fail_with(NULL, error, 0, "%s is not a kernel module", path);
	return module;
}

struct object *objects_module(struct objects *objects, const char *name, struct error *error)
{
	const char *canonical = objects_module_name(&objects->arena, name), *path = name;
	bool is_path = strchr(name, '/') || module_suffix(name);
	struct object *module = map_get(&objects->by_module_name, is_path ? name : canonical);
	struct build_id loaded;

	if (module)
		return module;
	if (!is_path) {
		list_modules(objects);
		if (!(path = map_get(&objects->module_paths, canonical)))
			return fail_with(NULL, error, 0, "kernel %s has no module called %s",
					 objects->release, name);
	}
	if (!(module = open_module(objects, path, error)))
		return NULL;
	if (objects->live && objects_live_build_id(module->name, &loaded) &&
	    !build_id_equal(&loaded, object_build_id(module)))
		return fail_with(NULL, error, 0,
				 "%s is not the %s that is loaded: its build ID is %s, not %s",
				 path, module->name,
				 build_id_format(object_build_id(module)).digits,
				 build_id_format(&loaded).digits);
	*map_put(&objects->by_module_name, arena_strdup(&objects->arena, name)) = module;
	*map_put(&objects->by_module_name, module->name) = module;
	return module;
}

struct object *objects_any(struct objects *objects, const char *name, struct error *error)
{
	if (streq(name, "kernel"))
		return objects_kernel(objects, error);
	if (module_suffix(name) || !strchr(name, '/'))
		return objects_module(objects, name, error);
	return objects_program(objects, name, error);
}
