#include "syntax/library.h"

#include <dirent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/search.h"
#include "syntax/builtin.h"
#include "syntax/preprocess.h"

enum {
	DEFINITION_KINDS = DEFINES_MACRO + 1
};

/* A .stp file from a -I folder. It has no index, so it is parsed at once. */
struct outside_file {
	const struct script *script;
	u64 arguments_used;
	bool taken;
};

/* The files that define one name, in the order of the search. */
struct definers {
	VEC(struct outside_file *) files;
};

struct library {
	struct parse_environment *environment;
	bool *builtin_taken;
	struct map builtin_macros;

	VEC(struct outside_file *) outside_files;
	struct map outside_names[DEFINITION_KINDS]; /* to struct definers; macros to struct macro */
};

/* The first built-in definition that does not sort before this one. */
static const struct builtin_definition *find_builtin(enum definition_kind kind, const char *name)
{
	return builtin_definitions +
	       partition_point(at, &builtin_definitions[0], builtin_definition_count,
			       at->kind != kind ? at->kind < kind : strcmp(at->name, name) < 0);
}

static bool is_builtin_of_kind(const struct builtin_definition *at, enum definition_kind kind)
{
	return at < builtin_definitions + builtin_definition_count && at->kind == kind;
}

/* `**` spans components, so only what comes before it constrains the first. */
static bool alias_may_match(const char *pattern, const char *name)
{
	const char *stars = strstr(pattern, "**");

	if (!stars)
		return glob_matches(pattern, name);

	AUTO_FREE char *head = xasprintf("%.*s*", (int)(stars - pattern), pattern);

	return glob_matches(head, name);
}

static const struct source *take_builtin_file(struct library *library, size_t index)
{
	struct source source = builtin_files[index];

	library->builtin_taken[index] = true;
	source.diagnostics = library->environment->diagnostics;
	return arena_copy(library->environment->arena, &source, sizeof(source));
}

static const struct source *take_builtin(struct library *library, enum definition_kind kind,
					 const char *name)
{
	bool wild = kind == DEFINES_ALIAS && is_glob(name);

	for (const struct builtin_definition *at = find_builtin(kind, wild ? "" : name);
	     is_builtin_of_kind(at, kind) && (wild || streq(at->name, name)); at++) {
		if (!library->builtin_taken[at->file] && (!wild || alias_may_match(name, at->name)))
			return take_builtin_file(library, at->file);
	}
	return NULL;
}

static struct outside_file *first_untaken(const struct definers *definers)
{
	for (size_t i = 0; definers && i < definers->files.count; i++)
		if (!definers->files.items[i]->taken)
			return definers->files.items[i];
	return NULL;
}

static struct outside_file *find_outside(struct library *library, enum definition_kind kind,
					 const char *name)
{
	if (kind != DEFINES_ALIAS || !is_glob(name))
		return first_untaken(map_get(&library->outside_names[kind], name));
	vec_for_each(file, &library->outside_files) {
		if ((*file)->taken)
			continue;
		vec_for_each(alias, &(*file)->script->aliases)
			vec_for_each(point, &(*alias)->names)
				if (alias_may_match(name, point->components.items[0].name))
					return *file;
	}
	return NULL;
}

const struct script *library_next(struct library *library, enum definition_kind kind,
				  const char *name)
{
	if (kind == DEFINES_MACRO)
		return NULL;

	struct outside_file *file = find_outside(library, kind, name);

	if (file) {
		file->taken = true;
		library->environment->arguments_used |= file->arguments_used;
		return file->script;
	}

	const struct source *source = take_builtin(library, kind, name);

	return source ? parse_tapset(library->environment, source, false) : NULL;
}

const struct script *library_next_of_all(struct library *library)
{
	vec_for_each(file, &library->outside_files) {
		if (!(*file)->taken) {
			(*file)->taken = true;
			return (*file)->script;
		}
	}
	for (size_t i = 0; i < builtin_file_count; i++) {
		if (!library->builtin_taken[i] && ends_with(builtin_files[i].name, ".stp"))
			return parse_tapset(library->environment, take_builtin_file(library, i),
					    false);
	}
	return NULL;
}

const struct macro *library_macro(struct library *library, const char *name)
{
	const struct macro *macro = map_get(&library->outside_names[DEFINES_MACRO], name);
	const struct source *source;

	while (!macro && !(macro = map_get(&library->builtin_macros, name)) &&
	       (source = take_builtin(library, DEFINES_MACRO, name)))
		parse_macros(library->environment, source, false, &library->builtin_macros);
	return macro;
}

void library_offer(const struct library *library, enum definition_kind kind, struct near *near)
{
	map_for_each(entry, &library->outside_names[kind])
		near_offer(near, entry->name);
	for (const struct builtin_definition *at = find_builtin(kind, "");
	     is_builtin_of_kind(at, kind); at++)
		near_offer(near, at->name);
}

void library_exclude(struct library *library, const struct source *source)
{
	vec_for_each(file, &library->outside_files)
		if (streq((*file)->script->source->text, source->text))
			(*file)->taken = true;
}

static void index_name(struct library *library, enum definition_kind kind, const char *name,
		       struct outside_file *file)
{
	struct arena *arena = library->environment->arena;
	void **place = map_put(&library->outside_names[kind], name);
	struct definers *definers = *place ?: arena_new(arena, struct definers);

	*place = definers;
	if (!definers->files.count || *vec_last(&definers->files) != file)
		vec_push_in(arena, &definers->files, file);
}

static void add_script(struct library *library, const struct source *source)
{
	struct parse_environment environment = *library->environment;

	/* An argument counts as used only once the file that uses it is. */
	environment.arguments_used = 0;

	const struct script *script = parse_tapset(&environment, source, true);

	if (!script)
		return;

	struct outside_file *file = arena_new(environment.arena, struct outside_file);

	*file = (struct outside_file){ .script = script,
				       .arguments_used = environment.arguments_used };
	vec_push_in(environment.arena, &library->outside_files, file);
	vec_for_each(function, &script->functions)
		if (!(*function)->is_private)
			index_name(library, DEFINES_FUNCTION, (*function)->name, file);
	vec_for_each(global, &script->globals)
		if (!(*global)->is_private)
			index_name(library, DEFINES_GLOBAL, (*global)->name, file);
	vec_for_each(alias, &script->aliases)
		vec_for_each(point, &(*alias)->names)
			index_name(library, DEFINES_ALIAS, point->components.items[0].name, file);
}

/* @seen holds the files that were read, so that one reached by two paths is read once. */
static bool read_tapset(const char *path, struct map *seen, struct text *text, struct error *error)
{
	struct stat status;

	if (stat(path, &status))
		return fail_errno(error, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return fail(error, "%s is not a regular file", path);
	if (!map_add_number(seen, hash_number(hash_number(0, status.st_dev), status.st_ino)))
		return true;
	return source_check_size(path, status.st_size, error) && file_read(path, text, error) &&
	       source_check(path, text_string(text), text->length, error);
}

static void add_file(struct library *library, const char *path, struct map *seen)
{
	struct parse_environment *environment = library->environment;
	AUTO_TEXT struct text text = {};
	struct error error;

	if (!read_tapset(path, seen, &text, &error)) {
		report_warning_to(environment->diagnostics, "skipping a tapset: %s", error.text);
		return;
	}

	const struct source *source =
		source_new(environment, path, text_string(&text), text.length);

	if (ends_with(path, ".stpm"))
		parse_macros(environment, source, true, &library->outside_names[DEFINES_MACRO]);
	else
		add_script(library, source);
}

static int is_tapset(const struct dirent *entry)
{
	return entry->d_name[0] != '.' &&
	       (ends_with(entry->d_name, ".stp") || ends_with(entry->d_name, ".stpm"));
}

/* Adds the tapsets directly in @folder to @paths. On failure, errno says why. */
static bool list_folder(struct arena *arena, const char *folder, struct names *paths)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_tapset, alphasort);

	if (count < 0)
		return false;
	for (int i = 0; i < count; i++) {
		vec_push_in(arena, paths, arena_printf(arena, "%s/%s", folder, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
	return true;
}

/* Lists @folder's subfolders for this kernel, from 6.1.0-9-amd64/x86_64 to 6, then x86_64. */
static void list_subfolders(const struct parse_environment *environment, const char *folder,
			    struct names *paths)
{
	struct arena *arena = environment->arena;
	const char *arch = environment_fact(environment, "arch");
	const char *release = environment_fact(environment, "kernel_vr");

	for (size_t length = release ? strlen(release) : 0; length; length--) {
		if (release[length] && !strchr(".-", release[length]))
			continue;

		const char *versioned =
			arena_printf(arena, "%s/%.*s", folder, (int)length, release);

		if (arch)
			list_folder(arena, arena_printf(arena, "%s/%s", versioned, arch), paths);
		list_folder(arena, versioned, paths);
	}
	if (arch)
		list_folder(arena, arena_printf(arena, "%s/%s", folder, arch), paths);
}

static struct names list_tapsets(const struct parse_environment *environment,
				 const struct names *folders)
{
	struct arena *arena = environment->arena;
	struct names paths = {};

	vec_for_each(folder, folders) {
		const char *for_linux = arena_printf(arena, "%s/linux", *folder);

		list_subfolders(environment, for_linux, &paths);
		list_folder(arena, for_linux, &paths);
		list_subfolders(environment, *folder, &paths);
		if (!list_folder(arena, *folder, &paths))
			report_warning_to(environment->diagnostics,
					  "cannot read tapset folder %s: %s", *folder,
					  strerror(errno));
	}
	return paths;
}

bool library_open(struct parse_environment *environment, const struct names *folders)
{
	struct arena *arena = environment->arena;
	struct library *library = arena_new(arena, struct library);
	unsigned errors = environment->diagnostics->error_count;

	library->environment = environment;
	library->builtin_taken = arena_array(arena, bool, builtin_file_count);
	library->builtin_macros.arena = arena;
	for (size_t kind = 0; kind < DEFINITION_KINDS; kind++)
		library->outside_names[kind].arena = arena;
	environment->library = library;

	struct names paths = list_tapsets(environment, folders);
	struct map seen = { .arena = arena };

	/* Macros come first, since any script file may use them. */
	vec_for_each(path, &paths)
		if (ends_with(*path, ".stpm"))
			add_file(library, *path, &seen);
	vec_for_each(path, &paths)
		if (ends_with(*path, ".stp"))
			add_file(library, *path, &seen);
	return environment->diagnostics->error_count == errors;
}
