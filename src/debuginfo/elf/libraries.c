/* Works out which libraries the dynamic loader would map for a program, without running either. */
#include <libgen.h>

#include "base/file.h"
#include "debuginfo/elf/object_private.h"
#include "debuginfo/elf/objects.h"
#include "sys/root.h"

/* The layout of /etc/ld.so.cache. */
#define CACHE_MAGIC "glibc-ld.so.cache1.1"

struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	u32 count, unused[6];
};

struct cache_entry {
	u32 flags, name, path, unused;
	u64 hardware; /* nonzero for a variant that needs particular CPU features */
};

struct library {
	const char *name; /* as it was asked for */
	struct elf_file *file;
};

struct loader {
	struct arena arena;
	const struct elf_file *program;
	const char *sysroot;
	struct text cache;
	VEC(struct library) loaded;
};

/* Adds the strings that @file's dynamic section has under @tag. */
static void dynamic_strings(struct loader *loader, const struct elf_file *file, s64 tag,
			    struct names *strings)
{
	Elf_Data *entries = elf_file_data(file, ".dynamic"), *text = elf_file_data(file, ".dynstr");
	GElf_Dyn entry;

	for (int i = 0; text && gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_tag != tag || entry.d_un.d_val >= text->d_size)
			continue;
		const char *string = (const char *)text->d_buf + entry.d_un.d_val;

		vec_push_in(&loader->arena, strings,
			    arena_strndup(&loader->arena, string,
					  strnlen(string, text->d_size - entry.d_un.d_val)));
	}
}

static const char *dynamic_string(struct loader *loader, const struct elf_file *file, s64 tag)
{
	struct names strings = {};

	dynamic_strings(loader, file, tag, &strings);
	return strings.count ? strings.items[0] : NULL;
}

/* Whether @path is a library for the program's machine, which is then among the loaded ones. */
static bool load(struct loader *loader, const char *name, const char *path)
{
	const char *real = root_resolve(&loader->arena, loader->sysroot, path);
	const GElf_Ehdr *wanted = &loader->program->header;

	vec_for_each(library, &loader->loaded) {
		if (real && streq(library->file->path, real))
			return true;
	}
	struct elf_file *file = real ? elf_file_open(real, IGNORE_ERROR) : NULL;

	if (!file || file->header.e_machine != wanted->e_machine ||
	    file->header.e_ident[EI_CLASS] != wanted->e_ident[EI_CLASS]) {
		elf_file_close(file);
		return false;
	}
	vec_push_in(&loader->arena, &loader->loaded, (struct library){ name, file });
	return true;
}

static bool load_from_folders(struct loader *loader, const char *name, const char *folders,
			      const struct elf_file *asker)
{
	struct arena *arena = &loader->arena;
	char *rest = folders ? arena_strdup(arena, folders) : NULL;

	for (const char *folder; (folder = strsep(&rest, ":"));) {
		const char *root = loader->sysroot;

		if (starts_with(folder, "$ORIGIN") || starts_with(folder, "${ORIGIN}")) {
			root = dirname(arena_strdup(arena, root_resolve(arena, "", asker->path) ?:
								   asker->path));
			folder += strcspn(folder, "/");
		}
		if (load(loader, name, arena_printf(arena, "%s%s/%s", root, folder, name)))
			return true;
	}
	return false;
}

/* Loads what the cache lists under each name that @matches accepts. */
static bool load_from_cache(struct loader *loader, const char *pattern,
			    bool (*matches)(const char *pattern, const char *name))
{
	const struct text *cache = &loader->cache;
	const char *start =
		memmem(text_string(cache), cache->length, CACHE_MAGIC, strlen(CACHE_MAGIC));
	size_t size = start ? cache->length - (start - cache->bytes) : 0;
	struct cache_header header;
	struct cache_entry entry;
	const char *previous = NULL;

	if (size < sizeof(header))
		return false;
	memcpy(&header, start, sizeof(header));
	for (size_t i = 0; i < MIN(header.count, (size - sizeof(header)) / sizeof(entry)); i++) {
		memcpy(&entry, start + sizeof(header) + i * sizeof(entry), sizeof(entry));
		if (entry.name >= size || entry.path >= size || entry.hardware)
			continue;
		const char *name = start + entry.name;

		if (matches(pattern, name) && !(previous && streq(previous, name)) &&
		    load(loader, name,
			 arena_printf(&loader->arena, "%s%s", loader->sysroot, start + entry.path)))
			previous = name;
	}
	return previous != NULL;
}

static void load_needed(struct loader *loader, const char *name, const struct elf_file *asker)
{
	const struct elf_file *program = loader->program;
	const char *runpath = dynamic_string(loader, asker, DT_RUNPATH);
	const char *standard =
		"/lib/x86_64-linux-gnu:/lib/aarch64-linux-gnu:/lib64:/usr/lib64:/lib:"
		"/usr/lib";

	vec_for_each(library, &loader->loaded) {
		if (streq(library->name, name))
			return;
	}
	if (strchr(name, '/')) {
		load(loader, name,
		     arena_printf(&loader->arena, "%s%s", name[0] == '/' ? loader->sysroot : "",
				  name));
		return;
	}
	if (!runpath &&
	    (load_from_folders(loader, name, dynamic_string(loader, asker, DT_RPATH), asker) ||
	     load_from_folders(loader, name, dynamic_string(loader, program, DT_RPATH), program)))
		return;
	if (!load_from_folders(loader, name, getenv("LD_LIBRARY_PATH"), program) &&
	    !load_from_folders(loader, name, runpath, asker) &&
	    !load_from_cache(loader, name, streq))
		load_from_folders(loader, name, standard, program);
}

static void load_dependencies(struct loader *loader, const struct elf_file *file)
{
	struct names needed = {};

	dynamic_strings(loader, file, DT_NEEDED, &needed);
	vec_for_each(name, &needed)
		load_needed(loader, *name, file);
}

bool objects_library_matches(const char *pattern, const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *suffix = strstr(name, ".so");
	AUTO_FREE char *stem =
		xasprintf("%.*s", (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name);
	AUTO_FREE char *unversioned = xasprintf("%s.so", stem);

	return glob_matches(pattern, path) || glob_matches(pattern, name) ||
	       glob_matches(pattern, unversioned) || glob_matches(pattern, stem) ||
	       (starts_with(stem, "lib") && streq(pattern, stem + strlen("lib")));
}

static void add_matches(struct loader *loader, const char *pattern, struct names *paths,
			struct arena *arena)
{
	vec_for_each(library, &loader->loaded) {
		if (objects_library_matches(pattern, library->name) ||
		    objects_library_matches(pattern, library->file->path))
			vec_push_in(arena, paths, arena_strdup(arena, library->file->path));
	}
}

void libraries_find(const struct elf_file *program, const char *sysroot, const char *pattern,
		    struct names *paths, struct arena *arena)
{
	struct loader loader = { .program = program, .sysroot = sysroot };
	const Elf_Data *interpreter = elf_file_data(program, ".interp");
	size_t before = paths->count;

	file_read(arena_printf(&loader.arena, "%s/etc/ld.so.cache", sysroot), &loader.cache,
		  IGNORE_ERROR);
	if (strchr(pattern, '/') && !is_glob(pattern)) {
		load_needed(&loader, pattern, program);
	} else {
		load_dependencies(&loader, program);
		for (size_t i = 0; i < loader.loaded.count; i++)
			load_dependencies(&loader, loader.loaded.items[i].file);
		if (interpreter)
			load_needed(&loader,
				    arena_strndup(&loader.arena, interpreter->d_buf,
						  interpreter->d_size),
				    program);
	}
	add_matches(&loader, pattern, paths, arena);
	if (paths->count == before && load_from_cache(&loader, pattern, objects_library_matches))
		add_matches(&loader, pattern, paths, arena);

	vec_for_each(library, &loader.loaded)
		elf_file_close(library->file);
	text_free(&loader.cache);
	arena_free(&loader.arena);
}
