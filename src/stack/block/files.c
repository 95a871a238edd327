#include "stack/block/files.h"

#include <fcntl.h>

#include "debuginfo/elf/objects.h"
#include "stack/unwind/table.h"
#include "sys/process.h"
#include "sys/root.h"

/* A table that is in the block is read from there. Any other is kept as the file's state. */
static void publish(void *data, struct mapped_file *file, int fd)
{
	struct stack_files *files = data;
	u64 start = monotonic_ns();
	struct unwind_table *table =
		file->object && files->needs->unwinds ? unwind_table_of(file->object) : NULL;

	if (files->vms)
		vms_note_file(files->vms, file);
	stack_block_add_file(files->block, file, fd, table, files->needs);
	diag_verbose(2, "loaded %u bytes of unwind tables in %" PRIu64 " us, for %s",
		     table ? table->size : 0, (monotonic_ns() - start) / 1000, file->path);
	if (files->block->memory->objects[file->number].table)
		free(table);
	else
		file->state = table;
}

const struct unwind_table *stack_files_table(const struct stack_files *files,
					     const struct mapped_file *file)
{
	const struct stack_memory *memory = files->block->memory;
	u32 offset = memory->objects[file->number].table;

	return offset ? (const void *)((const char *)memory + offset) : file->state;
}

enum trace_ending stack_files_describe(const struct stack_files *files,
				       const struct tracked_region *region,
				       struct unwind_region *found)
{
	if (region->path && !region->file && !starts_with(region->path, "/memfd:") &&
	    !streq(region->path, "/dev/zero"))
		return ENDING_NO_FILE;
	*found = (struct unwind_region){ region->start, region->end, .offset = region->offset };
	if (region->file && region->file->object) {
		found->object = region->file->number;
		found->table = (uintptr_t)stack_files_table(files, region->file);
		found->vm_layout = files->block->memory->objects[found->object].vm_layout;
	}
	return ENDING_NOT_YET;
}

void stack_files_init(struct stack_files *files, struct stack_block *block,
		      const struct stack_needs *needs, struct loop *loop, struct resolver *resolver)
{
	*files = (struct stack_files){
		.block = block,
		.needs = needs,
		.loop = loop,
		.resolver = resolver,
		.mapped = { .opened = publish, .data = files },
		.tracker = tracker_create(&files->mapped),
	};
}

void stack_files_free(struct stack_files *files)
{
	process_events_close(files->events);
	tracker_destroy(files->tracker);
	vms_destroy(files->vms);
	vec_for_each(file, &files->mapped.all)
		free((*file)->state);
	mapped_free(&files->mapped);
}

/* Most files that a whole system maps never appear in a stack, so those are opened lazily. */
static bool opens_at_once(const struct stack_files *files)
{
	return files->needs->files_first || !process_events_are_global(files->events);
}

static void take_event(void *data, const struct process_event *event)
{
	struct stack_files *files = data;
	struct tracked_region region;

	tracker_apply(files->tracker, event);
	if (files->vms)
		vms_note_event(files->vms, event);
	if (event->kind == PROCESS_MAPPED && event->mapping.inode && opens_at_once(files))
		tracker_find(files->tracker, event->pid, event->time, event->mapping.start,
			     &region);
}

void stack_files_catch_up(struct stack_files *files)
{
	if (files->events)
		process_events_drain(files->events, take_event, files);
}

static void read_events(void *files)
{
	stack_files_catch_up(files);
}

static bool listen_to(struct stack_files *files, int pid, struct error *error)
{
	struct process_events *events = process_events_open(pid, error);

	if (!events)
		return false;
	if (files->events) {
		stack_files_catch_up(files);
		loop_forget(files->loop, process_events_descriptor(files->events));
		process_events_close(files->events);
	}
	files->events = events;
	files->follows_all = process_events_are_global(events);
	loop_watch(files->loop, process_events_descriptor(events), read_events, files);
	tracker_scan(files->tracker, pid);
	return true;
}

void stack_files_follow(struct stack_files *files, int pid)
{
	struct error error;

	stack_files_catch_up(files);
	if (!files->events || files->follows_all || tracker_knows(files->tracker, pid))
		return;

	/* The script takes stacks outside its target, so listen to every process from now on. */
	files->follows_all = true;
	tracker_scan(files->tracker, pid);
	if (!listen_to(files, -1, &error))
		report_warning_to(files->resolver->diagnostics,
				  "stacks of other processes than the target may be cut: %s",
				  error.text);
}

/* Stacks show the path that the process sees, which in a container differs from spile's. */
static void open_path(struct stack_files *files, const char *path)
{
	AUTO_CLOSE int handle = root_open("", path, O_PATH | O_CLOEXEC);

	if (handle < 0)
		return;

	const char *shown = root_strip(path) ?: root_resolve(files->resolver->arena, "", path);

	mapped_open(&files->mapped, handle, shown ?: path, 0);
}

static void open_with_libraries(struct stack_files *files, const char *path)
{
	struct objects *objects = resolver_objects(files->resolver);
	struct names libraries = {};
	struct error ignored;
	struct object *object = objects_open(objects, path, &ignored);

	if (!object)
		return;
	open_path(files, path);
	if (object_section(object, ".interp"))
		objects_find_libraries(objects, object, "*", &libraries, files->resolver->arena);
	vec_for_each(library, &libraries) {
		AUTO_FREE char *launched = files->vms ? vms_launched_by(*library) : NULL;

		open_path(files, *library);
		if (launched)
			open_path(files, launched);
	}
}

/* Returns whether some handler can fire outside the probed files, as a tracepoint's does. */
static bool open_probed_files(struct stack_files *files, const struct program *program)
{
	struct map opened = { .arena = files->resolver->arena };
	bool fires_anywhere = false;

	vec_for_each(handler, &program->handlers) {
		vec_for_each(item, &(*handler)->sites) {
			const struct site *site = *item;
			const char *path = site->module;

			if (*path != '/') {
				fires_anywhere |= site->trigger == TRIGGER_KERNEL;
			} else if (!map_get(&opened, path)) {
				*map_put(&opened, path) = files;
				open_with_libraries(files, path);
			}
		}
	}
	return fires_anywhere;
}

static void open_all_mapped_files(struct stack_files *files)
{
	struct process_ids all = process_list_ids();

	vec_for_each(pid, &all)
		tracker_open_files(files->tracker, *pid, monotonic_ns());
	vec_free(&all);
}

static void note_mapping(void *vms, int pid, const struct maps_entry *mapping)
{
	vms_note_mapping(vms, pid, mapping);
}

/* Events tell only of the children that are yet to come. */
static void scan_descendants(struct stack_files *files, int pid)
{
	AUTO_VEC struct process_ids family = process_list_family(pid);

	for (size_t i = 1; i < family.count; i++)
		vms_scan(files->vms, family.items[i]);
}

bool stack_files_start(struct stack_files *files, const struct program *program,
		       struct error *error)
{
	const struct resolver *resolver = files->resolver;

	if (files->needs->unwinds) {
		files->vms = vms_create(files->block->memory, files->loop, resolver->diagnostics);
		if (files->omits_vms)
			vms_expect_none(files->vms);
		tracker_watch(files->tracker, note_mapping, files->vms);
	}
	if (!listen_to(files, resolver->target ?: -1, error))
		return false;
	if (files->vms && resolver->target && !resolver->command)
		scan_descendants(files, resolver->target);
	mapped_vdso(&files->mapped);

	bool fires_anywhere = open_probed_files(files, program);

	if (resolver->command)
		open_with_libraries(files, resolver->command);
	else if (resolver->target)
		tracker_open_files(files->tracker, resolver->target, monotonic_ns());
	else if (fires_anywhere && files->needs->files_first)
		open_all_mapped_files(files);
	return true;
}
