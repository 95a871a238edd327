/*
 * Finds objects by the names that people use, in the running system or in another one, and keeps
 * each open once. They last until objects_destroy().
 */
#pragma once

#include "base/vec.h"
#include "debuginfo/elf/object.h"

struct objects;

/*
 * @sysroot is NULL for this system. @release is NULL for the running kernel; a path names a build
 * tree, or a vmlinux.
 */
struct objects *objects_create(const char *sysroot, const char *release);
void objects_destroy(struct objects *objects);

/*
 * From now on programs, libraries and their debug files are looked for in the root of process @pid
 * first, and then in spile's own. A sysroot takes precedence.
 */
void objects_set_target(struct objects *objects, int pid);

/* Whether the target's root differs from spile's; and the program @name in that root, or NULL. */
bool objects_have_other_root(const struct objects *objects);
const char *objects_find_in_target(struct objects *objects, const char *name);

const char *objects_release(const struct objects *objects);

/* Whether the kernel meant is the running one, so that /proc and /sys describe it. */
bool objects_are_live(const struct objects *objects);

/* The file at exactly @path. */
struct object *objects_open(struct objects *objects, const char *path, struct error *error);

/*
 * The full path of a program, with links followed: @name is looked up in $PATH unless it has a
 * slash, and under the sysroot. A path through /proc/PID stays that process's (sys/root.h).
 * objects_program() opens it too.
 */
const char *objects_find_program(struct objects *objects, const char *name, struct error *error);
struct object *objects_program(struct objects *objects, const char *name, struct error *error);

/* Adds the full paths of the files that match a glob. */
void objects_match_programs(struct objects *objects, const char *pattern, struct names *paths,
			    struct arena *arena);

/*
 * Adds the full paths of the libraries that the dynamic loader would give @program, the loader
 * among them, whose name or path matches @pattern; "libc" and "c" match libc.so.6. With none, it
 * tries the installed libraries, for one that is opened later. Nothing is run to find out.
 */
void objects_find_libraries(struct objects *objects, struct object *program, const char *pattern,
			    struct names *paths, struct arena *arena);
bool objects_library_matches(const char *pattern, const char *path);

/* The vmlinux. One that is not the running kernel's is refused; the error names the package. */
struct object *objects_kernel(struct objects *objects, struct error *error);

/* A module by name or by path. One that differs from the loaded module is refused. */
struct object *objects_module(struct objects *objects, const char *name, struct error *error);

/* Adds the names of the installed modules that match @pattern. */
void objects_find_modules(struct objects *objects, const char *pattern, struct names *names,
			  struct arena *arena);

/* "kernel", a module's name or path, or a program's path: what @cast and @var call a module. */
struct object *objects_any(struct objects *objects, const char *name, struct error *error);

/* Whether the running kernel has loaded @module, whose name is from objects_module_name(). */
bool objects_module_is_loaded(const char *module);

/* The build ID of the running kernel (@module is NULL) or of a loaded module. */
bool objects_live_build_id(const char *module, struct build_id *id);

/* A module's name as the kernel writes it, with underscores, from its name or its path. */
const char *objects_module_name(struct arena *arena, const char *name_or_path);
