#include "provider/process_files.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static void destroy_objects(void *state)
{
	objects_destroy(*(struct objects **)state);
}

struct objects *resolver_objects(struct resolver *resolver)
{
	struct objects **objects =
		resolver_state(resolver, "objects", sizeof(struct objects *), destroy_objects);

	if (!*objects)
		*objects = objects_create(resolver->sysroot, resolver->release);
	return *objects;
}

struct probed_links *probed_links(struct resolver *resolver)
{
	return resolver_state(resolver, "probed links", sizeof(struct probed_links), NULL);
}

void probed_links_add(struct resolver *resolver, struct object *object, int fd)
{
	vec_push_in(resolver->arena, probed_links(resolver), (struct probed_link){ object, fd });
}

const char *process_filter(struct resolver *resolver, int pid)
{
	if (pid)
		return arena_printf(resolver->arena, "if (pid() != %d) next", pid);
	if (resolver->command || resolver->target)
		return "if (pid() != target() && !__descends_from(target())) next";
	return NULL;
}

/*
 * Opens a file that a process has mapped. @link leads to it even if it has been deleted, or is in
 * another mount namespace; but its usual path is better for finding debug info.
 */
static struct object *open_mapped(struct resolver *resolver, const char *link, const char *path,
				  struct error *error)
{
	struct stat mapped, named;
	bool is_same = stat(link, &mapped) == 0 && stat(path, &named) == 0 &&
		       mapped.st_dev == named.st_dev && mapped.st_ino == named.st_ino;

	return objects_open(resolver_objects(resolver), is_same ? path : link, error);
}

static struct object *open_executable(struct resolver *resolver, int pid, struct error *error)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";

	if (readlink(link, path, sizeof(path) - 1) >= 0)
		return open_mapped(resolver, link, path, error);
	if (errno == ENOENT)
		error_set(error, 0, "there is no process %d", pid);
	else
		error_set(error, errno, "cannot read %s", link);
	return NULL;
}

static void add_file(struct resolver *resolver, struct process_files *files, struct object *object,
		     const char *before, const char *component, int pid)
{
	AUTO_TEXT struct text prefix = {};

	if (!object)
		return;
	vec_for_each(file, files) {
		if (file->object == object && starts_with(file->prefix, before))
			return;
	}
	text_add_string(&prefix, before);
	if (component) {
		text_printf(&prefix, "%s(", component);
		text_add_quoted(&prefix, object_path(object));
		text_add_char(&prefix, ')');
	}
	vec_push_in(resolver->arena, files,
		    (struct process_file){ object,
					   arena_strdup(resolver->arena, text_string(&prefix)),
					   process_filter(resolver, pid), pid, NULL });
}

static void add_matching_programs(struct resolver *resolver, const char *pattern,
				  struct process_files *files, struct error *error)
{
	const char *root = resolver->sysroot && pattern[0] == '/' ? resolver->sysroot : "";
	glob_t found;

	if (glob(arena_printf(resolver->arena, "%s%s", root, pattern), 0, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			add_file(resolver, files,
				 objects_program(resolver_objects(resolver), found.gl_pathv[i],
						 error),
				 "", "process", 0);
		globfree(&found);
	}
	error_set(error, 0, "no program matches %s", pattern);
}

/* The program that runs a script: the first word of its #! line, or the second after env. */
static const char *find_interpreter(struct resolver *resolver, const char *path)
{
	char line[256] = "", *rest = NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !starts_with(line, "#!"))
		return path;
	line[strcspn(line, "\n")] = '\0';
	const char *word = strtok_r(line + 2, " \t", &rest);

	if (word && ends_with(word, "/env"))
		word = strtok_r(NULL, " \t", &rest);
	return word ? arena_strdup(resolver->arena, word) : path;
}

static void find_programs(struct resolver *resolver, const struct component *process,
			  struct process_files *files, struct error *error)
{
	struct objects *objects = resolver_objects(resolver);
	const char *name = process->type == TYPE_STRING ? process->string : resolver->command;

	if (process->type == TYPE_LONG) {
		int pid = (int)process->number;

		add_file(resolver, files, open_executable(resolver, pid, error),
			 arena_printf(resolver->arena, "process(%d)", pid), NULL, pid);
	} else if (process->type == TYPE_STRING && is_glob(name)) {
		add_matching_programs(resolver, name, files, error);
	} else if (name) {
		const char *path = objects_find_program(objects, name, error);

		if (path)
			add_file(resolver, files,
				 objects_program(objects, find_interpreter(resolver, path), error),
				 "", "process", 0);
	} else if (resolver->target) {
		add_file(resolver, files, open_executable(resolver, resolver->target, error), "",
			 "process", 0);
	} else {
		error_set(error, 0, "process needs a path or a PID here, or else -c or -x");
	}
}

/* A running process shows which libraries it has, however it came by them. */
static void add_mapped_libraries(struct resolver *resolver, const struct process_file *program,
				 int pid, const char *pattern, struct process_files *files)
{
	struct arena *arena = resolver->arena;
	const char *before = arena_printf(arena, "%s.", program->prefix);
	AUTO_TEXT struct text maps = {};
	struct error ignored;

	if (open_executable(resolver, pid, &ignored) != program->object ||
	    !file_read(arena_printf(arena, "/proc/%d/maps", pid), &maps, &ignored))
		return;
	char *rest = maps.bytes;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *path = strchr(line, '/'), *access = strchr(line, ' ');

		if (!path || !access || access[3] != 'x' || !objects_library_matches(pattern, path))
			continue;
		char *end;
		u64 low = strtoull(line, &end, 16), high = strtoull(end + 1, NULL, 16);
		const char *link = arena_printf(arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						pid, low, high);
		struct object *library = open_mapped(resolver, link, path, &ignored);

		if (library != program->object)
			add_file(resolver, files, library, before, "library", program->pid);
	}
}

static void add_libraries(struct resolver *resolver, const struct process_file *program,
			  const char *pattern, struct process_files *files, struct error *error)
{
	struct objects *objects = resolver_objects(resolver);
	int running = program->pid || resolver->command ? program->pid : resolver->target;
	struct names paths = {};
	size_t before = files->count;

	error_set(error, 0, "%s uses no library that matches %s", object_path(program->object),
		  pattern);
	if (running)
		add_mapped_libraries(resolver, program, running, pattern, files);
	if (files->count == before)
		objects_find_libraries(objects, program->object, pattern, &paths, resolver->arena);
	vec_for_each(path, &paths)
		add_file(resolver, files, objects_open(objects, *path, error),
			 arena_printf(resolver->arena, "%s.", program->prefix), "library",
			 program->pid);
}

/* A library is mapped by other programs too, which `process("a").library("b")` does not mean. */
static const char *confine_to_program(struct resolver *resolver, const struct process_file *program)
{
	struct stat status;

	if (program->pid || fstat(object_descriptor(program->object), &status))
		return program->filter;
	/* overlayfs may put a layer's number in the high bits. */
	return arena_printf(resolver->arena,
			    "%s; if ((__executable_inode() & 0xffffffff) != %" PRIu32 ") next",
			    program->filter ? program->filter : "{}", (u32)status.st_ino);
}

bool process_files_find(struct resolver *resolver, const struct point *point,
			struct process_files *files, struct error *error)
{
	const struct component *library = point_find(point, "library");
	struct process_files programs = {};

	find_programs(resolver, point_find(point, "process"), library ? &programs : files, error);
	vec_for_each(program, &programs) {
		size_t first = files->count;

		add_libraries(resolver, program, library->string, files, error);
		for (size_t i = first; i < files->count; i++) {
			files->items[i].filter = confine_to_program(resolver, program);
			files->items[i].program = program->object;
		}
	}
	return files->count > 0;
}

bool process_scope(struct resolver *resolver, const struct point *point, const char **filter,
		   struct error *error)
{
	const struct component *process = point_find(point, "process");
	struct process_files programs = {};

	if (process->type == TYPE_UNKNOWN) {
		*filter = process_filter(resolver, 0);
		return true;
	}
	find_programs(resolver, process, &programs, error);
	if (programs.count > 1)
		return fail(error, "%s matches several programs, and this probe takes one",
			    process->string);
	if (programs.count)
		*filter = confine_to_program(resolver, &programs.items[0]);
	return programs.count > 0;
}
