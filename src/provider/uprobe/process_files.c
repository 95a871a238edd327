#include "provider/uprobe/process_files.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/maps.h"
#include "sys/process.h"
#include "sys/root.h"
#include "sys/uprobe.h"

struct probed_links *probed_links(struct resolver *resolver)
{
	return resolver_state(resolver, "probed links", sizeof(struct probed_links), NULL);
}

void probed_links_add(struct resolver *resolver, struct object *object, int fd)
{
	vec_push_in(resolver->arena, probed_links(resolver),
		    (struct probed_link){ object, fd, false });
}

/* Confines a probe to process @pid; or for 0, under -c or -x, to the target set. */
static struct site_filter process_filter(struct resolver *resolver, int pid)
{
	return (struct site_filter){ .pid = pid, .in_target_set = !pid && resolver->target };
}

/* @link, in /proc, leads to the file even if it has been deleted or is in another namespace. */
static struct object *open_link(struct resolver *resolver, const char *link, struct error *error)
{
	const char *path = root_resolve(resolver->arena, "", link);

	if (!path)
		return fail_with(NULL, error, errno, "cannot read %s", link);
	return objects_open(resolver_objects(resolver), path, error);
}

static struct object *open_executable(struct resolver *resolver, int pid, struct error *error)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", process_live_thread(pid));
	struct object *object = open_link(resolver, link, error);

	if (!object && error->code == ENOENT)
		error_set(error, 0, "there is no process %d", pid);
	return object;
}

/* Hard links and mounts give one file several names, and it must be probed only once. */
static bool is_same_object(const struct object *a, const struct object *b)
{
	struct stat first, second;

	return a == b ||
	       (a && b && fstat(object_descriptor(a), &first) == 0 &&
		fstat(object_descriptor(b), &second) == 0 && is_same_file(&first, &second));
}

static void add_file(struct resolver *resolver, struct process_files *files, struct object *object,
		     const char *before, const char *component, int pid)
{
	AUTO_TEXT struct text prefix = {};

	if (!object)
		return;
	vec_for_each(file, files) {
		if (starts_with(file->prefix, before) && is_same_object(file->object, object))
			return;
	}
	text_add_string(&prefix, before);
	if (component)
		component_print(component, object_path(object), &prefix);
	vec_push_in(resolver->arena, files,
		    (struct process_file){ object,
					   arena_strdup(resolver->arena, text_string(&prefix)),
					   process_filter(resolver, pid), pid });
}

/* The mappings of code from files in one process. */
struct mapped_code {
	int tid;
	VEC(struct maps_entry) entries;
};

static struct mapped_code list_mapped(struct resolver *resolver, int pid)
{
	struct mapped_code code = { .tid = process_live_thread(pid) };
	AUTO_TEXT struct text maps = {};
	struct maps_entry entry;

	maps_read(code.tid, &maps, IGNORE_ERROR);
	for (char *rest = arena_strdup(resolver->arena, text_string(&maps));
	     maps_next(&rest, &entry);)
		if (entry.executable && entry.path[0] == '/')
			vec_push_in(resolver->arena, &code.entries, entry);
	return code;
}

/* The mapping's path, without any " (deleted)". */
static const char *mapped_name(struct resolver *resolver, const struct maps_entry *entry)
{
	return arena_strndup(resolver->arena, entry->path, maps_name_length(entry->path));
}

static struct object *open_mapped(struct resolver *resolver, int tid,
				  const struct maps_entry *entry)
{
	const char *path = maps_locate(resolver->arena, tid, entry);

	return path ? open_link(resolver, path, IGNORE_ERROR) : NULL;
}

/* The process of -x, or 0. The one of -c has not begun to run its program. */
static int running_target(struct resolver *resolver)
{
	bool is_child =
		resolver->target && process_status_number(resolver->target, "PPid") == getpid();

	return is_child ? 0 : resolver->target;
}

/* @name, which need not exist and may end in a glob, as the kernel would show it. */
static const char *shown_name(struct resolver *resolver, const char *name)
{
	struct arena *arena = resolver->arena;
	const char *folder = dirname(arena_strdup(arena, name)), *slash = strrchr(name, '/');
	const char *found = objects_find_program(resolver_objects(resolver),
						 arena_printf(arena, "%s/", folder), IGNORE_ERROR);
	AUTO_CLOSE int handle = found ? root_open("", found, O_PATH | O_CLOEXEC) : -1;
	const char *shown = handle >= 0 ? root_shown_path(arena, handle) : folder;

	return arena_printf(arena, "%s/%s", streq(shown, "/") ? "" : shown,
			    slash ? slash + 1 : name);
}

/* libz.so.1 is a link to libz.so.1.2, and an upgrade points it at that file's successor. */
static bool was_called(const char *name, const char *path)
{
	return glob_matches(name, path) ||
	       (strstr(name, ".so") && starts_with(path, name) && path[strlen(name)] == '.');
}

/* A running target still uses the files that it loaded, even if they have been replaced. */
static void add_loaded_copies(struct resolver *resolver, const char *name,
			      struct process_files *files)
{
	if (!running_target(resolver) || resolver->sysroot ||
	    (starts_with(name, "/proc/") && !root_strip(name)))
		return;

	struct mapped_code code = list_mapped(resolver, resolver->target);
	struct names names = {};

	vec_push_in(resolver->arena, &names, shown_name(resolver, name));
	vec_for_each(file, files)
		vec_push_in(resolver->arena, &names,
			    root_shown_path(resolver->arena, object_descriptor(file->object)));
	vec_for_each(entry, &code.entries)
		vec_for_each(each, &names)
			if (entry->path[maps_name_length(entry->path)] &&
			    was_called(*each, mapped_name(resolver, entry)))
				add_file(resolver, files, open_mapped(resolver, code.tid, entry),
					 "", "process", 0);
}

/* Warns of a file outside the target's root, unless the target maps it, as by a bind mount. */
static void warn_if_outside(struct resolver *resolver, const char *name, struct object *object)
{
	struct objects *objects = resolver_objects(resolver);

	if (!object || !objects_have_other_root(objects) || starts_with(name, "/proc/") ||
	    objects_find_in_target(objects, name))
		return;

	struct mapped_code code = list_mapped(resolver, resolver->target);

	vec_for_each(entry, &code.entries)
		if (is_same_object(open_mapped(resolver, code.tid, entry), object))
			return;
	report_warning_to(resolver->diagnostics,
			  "process %d has no %s in its root, and has not loaded the one outside",
			  resolver->target, name);
}

static void add_matching_programs(struct resolver *resolver, const char *pattern,
				  struct process_files *files, struct error *error)
{
	struct objects *objects = resolver_objects(resolver);
	struct names paths = {};

	objects_match_programs(objects, pattern, &paths, resolver->arena);
	vec_for_each(path, &paths)
		add_file(resolver, files, objects_open(objects, *path, error), "", "process", 0);
	error_set(error, 0, "no program matches %s", pattern);
}

/* What runs a script: the first word of its #! line, or the second after env. Or else NULL. */
static const char *find_interpreter(struct resolver *resolver, const char *path)
{
	char line[256] = "", *rest = NULL;
	AUTO_CLOSE int fd = root_open("", path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !starts_with(line, "#!"))
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	const char *word = strtok_r(line + 2, " \t", &rest);

	if (word && ends_with(word, "/env"))
		word = strtok_r(NULL, " \t", &rest);
	return word ? arena_strdup(resolver->arena, word) : NULL;
}

static void add_named_program(struct resolver *resolver, const char *name,
			      struct process_files *files, struct error *error)
{
	struct objects *objects = resolver_objects(resolver);
	const char *path = objects_find_program(objects, name, error);

	if (!path)
		return;

	const char *interpreter = find_interpreter(resolver, path);
	const char *root = root_of_path(resolver->arena, path);
	struct object *object;

	if (interpreter && *interpreter == '/')
		interpreter = arena_printf(resolver->arena, "%s%s", root, interpreter);
	object = interpreter ? objects_program(objects, interpreter, error) :
			       objects_open(objects, path, error);
	warn_if_outside(resolver, interpreter ?: name, object);
	add_file(resolver, files, object, "", "process", 0);
}

static void find_programs(struct resolver *resolver, const struct component *process,
			  struct process_files *files, struct error *error)
{
	const char *name = process->type == TYPE_STRING ? process->string : resolver->command;

	if (process->type == TYPE_LONG) {
		int pid = (int)(process_status_number((int)process->number, "Tgid") ?:
					process->number);

		add_file(resolver, files, open_executable(resolver, pid, error),
			 arena_printf(resolver->arena, "process(%d)", pid), NULL, pid);
	} else if (name) {
		if (process->type == TYPE_STRING && is_glob(name))
			add_matching_programs(resolver, name, files, error);
		else
			add_named_program(resolver, name, files, error);
		add_loaded_copies(resolver, name, files);
	} else if (running_target(resolver)) {
		add_file(resolver, files, open_executable(resolver, resolver->target, error), "",
			 "process", 0);
	} else {
		error_set(error, 0,
			  resolver->target ?
				  "process needs a path here, since only a shell can tell what -c "
				  "will run" :
				  "process needs a path or a PID here, or else -c or -x");
	}
}

/* A running process's mappings show all its libraries, those from dlopen() too. */
static void add_mapped_libraries(struct resolver *resolver, const struct process_file *program,
				 int pid, const char *pattern, struct process_files *files)
{
	const char *before = arena_printf(resolver->arena, "%s.", program->prefix);

	if (!is_same_object(open_executable(resolver, pid, IGNORE_ERROR), program->object))
		return;

	struct mapped_code code = list_mapped(resolver, pid);
	const char *shown = strchr(pattern, '/') ? shown_name(resolver, pattern) : pattern;

	vec_for_each(entry, &code.entries) {
		const char *path = mapped_name(resolver, entry);

		if (!objects_library_matches(pattern, path) &&
		    !was_called(shown, strchr(pattern, '/') ? path : strrchr(path, '/') + 1))
			continue;

		struct object *library = open_mapped(resolver, code.tid, entry);

		if (!is_same_object(library, program->object))
			add_file(resolver, files, library, before, "library", program->pid);
	}
}

static void add_libraries(struct resolver *resolver, const struct process_file *program,
			  const char *pattern, struct process_files *files, struct error *error)
{
	struct objects *objects = resolver_objects(resolver);
	int running = program->pid ?: running_target(resolver);
	struct names paths = {};
	size_t before = files->count;

	error_set(error, 0, "%s uses no library that matches %s", object_path(program->object),
		  pattern);
	if (running)
		add_mapped_libraries(resolver, program, running, pattern, files);
	if (files->count == before)
		objects_find_libraries(objects, program->object, pattern, &paths, resolver->arena);
	/* The main thread may be gone when these are loaded, so the kernel is not given its ID. */
	vec_for_each(path, &paths)
		add_file(resolver, files, objects_open(objects, *path, error),
			 arena_printf(resolver->arena, "%s.", program->prefix), "library", 0);
}

/* overlayfs may put a layer's number in the high bits. */
static u32 inode_of(const struct object *object)
{
	struct stat status;

	return fstat(object_descriptor(object), &status) ? 0 : (u32)status.st_ino;
}

/* A library is mapped by other programs too, which `process("a").library("b")` does not mean. */
static struct site_filter confine_to_programs(struct resolver *resolver,
					      const struct process_file *programs, size_t count)
{
	struct site_filter filter = programs->filter;

	for (size_t i = 0; !programs->pid && i < count; i++) {
		vec_push_in(resolver->arena, &filter.programs, inode_of(programs[i].object));
		probed_links_add(resolver, programs[i].object, -1);
	}
	return filter;
}

/* The processes in which one resolved point can fire. */
struct firing_scope {
	int pid;     /* or 0, for any */
	u32 program; /* the same, by inode */
};

struct firing_scopes VEC_OF(struct firing_scope);

static struct firing_scopes *scopes_of(struct resolver *resolver)
{
	return resolver_state(resolver, "process scopes", sizeof(struct firing_scopes), NULL);
}

bool process_is_probed(struct resolver *resolver, int pid, bool is_in_target_set)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", process_live_thread(pid));
	struct stat program;

	vec_for_each(scope, scopes_of(resolver)) {
		if (scope->pid ?
			    scope->pid == pid :
			    (is_in_target_set || !resolver->target) &&
				    (!scope->program || (stat(link, &program) == 0 &&
							 (u32)program.st_ino == scope->program)))
			return true;
	}
	return false;
}

/*
 * The kernel filters uprobes by a process's main thread, and places none if that thread has exited.
 * A perf event, which older kernels use for uprobes, even stops firing when it exits.
 */
static bool kernel_can_confine(int pid)
{
	return uprobe_has_multi() && process_live_thread(pid) == pid;
}

bool process_files_find(struct resolver *resolver, const struct point *point,
			struct process_files *files, struct error *error)
{
	const struct component *library = point_find(point, "library");
	struct process_files programs = {};

	find_programs(resolver, point_find(point, "process"), &programs, error);
	vec_for_each(program, &programs) {
		size_t first = files->count;

		vec_push_in(resolver->arena, scopes_of(resolver),
			    (struct firing_scope){ program->pid,
						   library ? inode_of(program->object) : 0 });
		if (library)
			add_libraries(resolver, program, library->string, files, error);
		else
			vec_push_in(resolver->arena, files, *program);
		for (size_t i = first; library && i < files->count; i++)
			files->items[i].filter = confine_to_programs(resolver, program, 1);
	}
	vec_for_each(file, files)
		if (file->pid && !kernel_can_confine(file->pid))
			file->pid = 0;
	return files->count > 0;
}

bool process_scope(struct resolver *resolver, const struct point *point, struct site_filter *filter,
		   struct error *error)
{
	const struct component *process = point_find(point, "process");
	struct process_files programs = {};

	if (process->type == TYPE_UNKNOWN) {
		*filter = process_filter(resolver, 0);
		return true;
	}
	find_programs(resolver, process, &programs, error);
	if (programs.count > 1 && is_glob(process->string))
		return fail(error, "%s matches several programs, and this probe takes one",
			    process->string);
	if (programs.count)
		*filter = confine_to_programs(resolver, programs.items, programs.count);
	return programs.count > 0;
}
