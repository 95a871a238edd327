#include "stack/block/reach.h"

#include "debuginfo/elf/objects.h"
#include "stack/vm/type.h"
#include "stack/vm/vms.h"

static const char *const loaders[] = { "dlopen", "dlmopen", NULL };
static const char *const starters[] = { "exec*", "fexecve", "posix_spawn*", "system",
					"popen", "wordexp", "syscall",	    NULL };

/* A static program, and Go's, call the kernel themselves. */
static bool can_start_programs(struct object *object)
{
	return !object_section(object, ".dynsym") || object_section(object, ".note.go.buildid") ||
	       vm_imports_any(object, starters);
}

static bool file_can_reach(struct object *object, bool with_children)
{
	return !object || vms_is_vm(object) || vm_imports_any(object, loaders) ||
	       (with_children && can_start_programs(object));
}

/* Whether a process that runs the program at @path, or if asked a descendant, can have one. */
static bool program_can_reach(struct resolver *resolver, const char *path, bool with_children)
{
	struct objects *objects = resolver_objects(resolver);
	struct object *object = objects_open(objects, path, IGNORE_ERROR);
	struct names libraries = {};

	if (file_can_reach(object, with_children))
		return true;
	if (!object_section(object, ".interp"))
		return !object_is_fixed(object);
	objects_find_libraries(objects, object, "*", &libraries, resolver->arena);
	vec_for_each(library, &libraries)
		if (file_can_reach(objects_open(objects, *library, IGNORE_ERROR), with_children))
			return true;

	/* A library that can also be run, as the C library can, is in all sorts of processes. */
	return strstr(basename(path), ".so") != NULL;
}

static bool takes_user_stack(const struct handler *handler)
{
	ir_for_each_instruction(instruction, &handler->ir)
		if (instruction->opcode == IR_ROUTINE &&
		    (instruction->number == RT_stack_user ||
		     instruction->number == RT_stack_user_from))
			return true;
	return false;
}

bool stacks_can_reach_vms(const struct program *program, struct resolver *resolver)
{
	bool target_can =
		!resolver->command || program_can_reach(resolver, resolver->command, true);
	const char *cleared = "";

	vec_for_each(handler, &program->handlers) {
		if (!takes_user_stack(*handler))
			continue;
		vec_for_each(item, &(*handler)->sites) {
			const struct site *site = *item;

			if ((site->filter.in_target_set && !target_can) ||
			    streq(site->module, cleared))
				continue;
			if (*site->module != '/' ||
			    program_can_reach(resolver, site->module, false))
				return true;
			cleared = site->module;
		}
	}
	return false;
}
