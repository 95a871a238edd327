#include "stack/vm/vms.h"

#include <gelf.h>
#include <signal.h>

#include "arch/registers.h"
#include "debuginfo/name/demangle.h"
#include "stack/routines/vm.h"
#include "stack/vm/type.h"
#include "sys/process.h"

/* A process is asked often while it is new, since its first frames come within milliseconds. */
enum {
	QUICK_RETRY_NS = 2 * 1000 * 1000,
	SLOW_RETRY_NS = 200 * 1000 * 1000,
	QUICK_PERIOD_NS = 2000 * 1000 * 1000,
};

static const struct vm_type *const types[VM_KINDS] = {
#define X(name) &name##_vm,
	VMS(X)
#undef X
};

struct vm_file {
	enum vm_kind kind; /* VM_KINDS for any other file */
	const char *path;
	struct object *object;	     /* only if its type reads processes */
	u64 text_offset, text_shift; /* of its first segment of code */
	u32 layout;		     /* unless its type reads processes; or 0 */
	const char *warning;	     /* that is still to be given; or NULL */
	bool has_warning;
	const char *advice; /* the same, for a stack whose innermost frame is inexact */
	bool has_advice;
};

struct starting_vm {
	struct vm_loaded process;
	struct vm_file *file;
	u64 since;
};

struct vms {
	struct vm_source source;
	struct vm_walk walk; /* only to add entries with */
	struct loop *loop;
	struct diagnostics *diagnostics;
	struct arena arena;

	struct map files;	      /* by identity */
	struct map warned_by_object;  /* the files that may have a warning, by their number */
	struct map warned_by_process; /* the same, by pid */
	unsigned warning_count;
	bool expects_none;
	VEC(struct starting_vm) starting;
	u64 retry_at;	  /* or 0 */
	struct map lines; /* by the ref of their place */
};

struct vms *vms_create(struct stack_memory *memory, struct loop *loop,
		       struct diagnostics *diagnostics)
{
	struct vms *vms = xcalloc(1, sizeof(*vms));

	vms->source.memory = memory;
	vms->walk.source = (uintptr_t)&vms->source;
	vms->loop = loop;
	vms->diagnostics = diagnostics;
	vms->files.arena = vms->lines.arena = &vms->arena;
	vms->warned_by_object.arena = vms->warned_by_process.arena = &vms->arena;
	return vms;
}

void vms_destroy(struct vms *vms)
{
	if (!vms)
		return;
	map_for_each(entry, &vms->files)
		object_close(((struct vm_file *)entry->value)->object);
	vec_free(&vms->starting);
	arena_free(&vms->arena);
	free(vms);
}

static const char *escaped(struct vms *vms, const char *string)
{
	AUTO_TEXT struct text text = {};

	symbol_add_escaped(&text, string);
	return arena_strdup(&vms->arena, text_string(&text));
}

static void refuse(struct vms *vms, struct vm_file *file, const char *reason)
{
	if (file->has_warning)
		return;
	file->has_warning = true;
	file->warning = arena_printf(&vms->arena, "stacks in %s have no %s frames, because %s",
				     file->path, types[file->kind]->name, reason);
	vms->warning_count++;
}

/* Returns the ref of its layout, VM_STARTING, or 0. */
static u32 describe(struct vms *vms, struct vm_file *file, struct object *object,
		    const struct vm_loaded *process)
{
	const struct vm_type *type = types[file->kind];
	AUTO_FREE struct vm_layout *layout = xcalloc(1, type->layout_size);
	struct error error;
	enum vm_answer answer = type->describe(object, process, layout, &error);

	if (vms->expects_none) {
		refuse(vms, file, "the traced program showed no sign that it could load that file");
		return 0;
	}
	if (answer == VM_INEXACT && !file->has_advice) {
		file->has_advice = true;
		file->advice = arena_strdup(&vms->arena, error.text);
		vms->warning_count++;
	}
	if (answer == VM_NOT_YET)
		return VM_STARTING;
	if (answer == VM_REFUSED) {
		if (error.code != ESRCH)
			refuse(vms, file, error.text);
		return 0;
	}
	layout->kind = file->kind;
	layout->text_shift = file->text_shift;
	layout->label = vm_keep_bytes(&vms->walk, type->label, strlen(type->label) + 1);

	u32 kept = layout->label ? vm_keep_bytes(&vms->walk, layout, type->layout_size) : 0;

	if (!kept)
		refuse(vms, file, "the memory for stacks is full");
	return kept;
}

static enum vm_kind kind_of(struct object *object)
{
	enum vm_kind kind = object_registers(object) == machine_host() ? 0 : VM_KINDS;

	while (kind < VM_KINDS && !vm_find_symbol(object, types[kind]->marker).address)
		kind++;
	return kind;
}

bool vms_is_vm(struct object *object)
{
	return kind_of(object) < VM_KINDS;
}

void vms_expect_none(struct vms *vms)
{
	vms->expects_none = true;
}

static void examine(struct vms *vms, struct vm_file *file, struct object *object)
{
	GElf_Phdr header;

	file->kind = kind_of(object);
	if (file->kind == VM_KINDS)
		return;
	file->path = escaped(vms, object_path(object));
	for (int i = 0; gelf_getphdr(object_elf(object), i, &header); i++) {
		if (header.p_type == PT_LOAD && header.p_flags & PF_X) {
			file->text_offset = header.p_offset;
			file->text_shift = header.p_offset - header.p_vaddr;
			break;
		}
	}
	if (!types[file->kind]->reads_process)
		file->layout = describe(vms, file, object, NULL);
}

/* Sets *@is_new if the file has not been seen before, and so is still to be examined. */
static struct vm_file *file_of(struct vms *vms, const struct stat *status, bool *is_new)
{
	struct vm_file **known =
		(struct vm_file **)map_put_number(&vms->files, mapped_identity(status));

	*is_new = !*known;
	if (*is_new) {
		*known = arena_new(&vms->arena, struct vm_file);
		(*known)->kind = VM_KINDS;
	}
	return *known;
}

/* A file that has been laid out anew after linking may have code at several shifts. */
static bool has_one_shift(struct object *object, u64 shift)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(object_elf(object), i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    header.p_offset - header.p_vaddr != shift)
			return false;
	return true;
}

void vms_note_file(struct vms *vms, const struct mapped_file *mapped)
{
	bool is_new;
	struct vm_file *file = mapped->object ? file_of(vms, &mapped->status, &is_new) : NULL;

	if (!file)
		return;
	if (is_new)
		examine(vms, file, mapped->object);
	if (file->has_warning)
		*map_put_number(&vms->warned_by_object, mapped->number) = file;
	if (file->layout && has_one_shift(mapped->object, file->text_shift))
		vms->source.memory->objects[mapped->number].vm_layout = file->layout;
}

static struct vm_process *find_process(struct vms *vms, u64 pid)
{
	for (u64 i = 0; i < VM_PROCESS_PROBES; i++) {
		struct vm_process *process =
			&vms->source.memory->vm.processes[VM_PROCESS_SLOT(pid, i)];

		if (process->pid == pid)
			return process;
	}
	return NULL;
}

/* If all of its slots are of live processes, it takes the last. */
static struct vm_process *add_process(struct vms *vms, u64 pid)
{
	struct vm_process *process = find_process(vms, pid);

	if (process)
		return process;
	for (u64 i = 0; i < VM_PROCESS_PROBES; i++) {
		process = &vms->source.memory->vm.processes[VM_PROCESS_SLOT(pid, i)];
		if (!process->pid || (kill((int)process->pid, 0) && errno == ESRCH))
			break;
	}
	*process = (struct vm_process){};
	__atomic_store_n(&process->pid, pid, __ATOMIC_RELEASE);
	return process;
}

/* Returns whether it is still starting. */
static bool publish(struct vms *vms, struct vm_file *file, const struct vm_loaded *process)
{
	u64 layout = file->object ? describe(vms, file, file->object, process) : file->layout;
	struct vm_instance *instance = &add_process(vms, process->pid)->instances[file->kind];

	instance->bias = process->bias;
	__atomic_store_n(&instance->layout, layout, __ATOMIC_RELEASE);
	if (file->warning || file->advice)
		*map_put_number(&vms->warned_by_process, process->pid) = file;
	return layout == VM_STARTING;
}

void vms_catch_up(struct vms *vms)
{
	vec_retain(starting, &vms->starting, publish(vms, starting->file, &starting->process));
}

static void plan_retry(struct vms *vms);

static void retry(void *data)
{
	struct vms *vms = data;

	if (!vms->retry_at || monotonic_ns() < vms->retry_at)
		return;
	vms->retry_at = 0;
	vms_catch_up(vms);
	plan_retry(vms);
}

static void plan_retry(struct vms *vms)
{
	if (!vms->loop || !vms->starting.count)
		return;

	u64 now = monotonic_ns();
	u64 at = now + (now - vec_last(&vms->starting)->since < QUICK_PERIOD_NS ? QUICK_RETRY_NS :
										  SLOW_RETRY_NS);

	if (!vms->retry_at || at < vms->retry_at)
		loop_at(vms->loop, vms->retry_at = at, retry, vms);
}

static bool has_usual_name(const char *path)
{
	for (enum vm_kind kind = 0; kind < VM_KINDS; kind++)
		for (size_t i = 0; i < ARRAY_SIZE(types[kind]->files) && types[kind]->files[i]; i++)
			if (glob_matches(types[kind]->files[i], basename(path)))
				return true;
	return false;
}

/* It opens the file itself, so that handlers need not wait for its unwind table. */
void vms_note_mapping(struct vms *vms, int pid, const struct maps_entry *mapping)
{
	AUTO_FREE char *path = strndup(mapping->path, maps_name_length(mapping->path));

	if (!path || !mapping->inode || !has_usual_name(path))
		return;

	struct stat status;
	AUTO_CLOSE int handle = maps_open(process_live_thread(pid), mapping, &status);
	bool is_new;
	struct vm_file *file = handle >= 0 ? file_of(vms, &status, &is_new) : NULL;

	if (!file)
		return;
	if (is_new ||
	    (file->kind < VM_KINDS && types[file->kind]->reads_process && !file->object)) {
		struct object *object =
			object_open_descriptor(file_reopen(handle), path, NULL, IGNORE_ERROR);

		if (object && is_new)
			examine(vms, file, object);
		if (file->kind < VM_KINDS && types[file->kind]->reads_process)
			file->object = object;
		else
			object_close(object);
	}

	struct vm_loaded process = { pid, mapping->start - mapping->offset + file->text_shift };

	if (file->kind == VM_KINDS || mapping->offset > file->text_offset ||
	    mapping->offset + (mapping->end - mapping->start) <= file->text_offset)
		return;
	if (publish(vms, file, &process)) {
		vec_push(&vms->starting, (struct starting_vm){ process, file, monotonic_ns() });
		plan_retry(vms);
	}
}

void vms_note_event(struct vms *vms, const struct process_event *event)
{
	if (event->kind != PROCESS_FORKED && event->kind != PROCESS_EXECUTED)
		return;

	const struct vm_process *parent =
		event->kind == PROCESS_FORKED ? find_process(vms, event->parent) : NULL;
	struct vm_process inherited = parent ? *parent : (struct vm_process){};
	struct vm_process *process =
		parent ? add_process(vms, event->pid) : find_process(vms, event->pid);

	vec_retain(starting, &vms->starting, starting->process.pid != event->pid);
	if (!process)
		return;
	for (enum vm_kind kind = 0; kind < VM_KINDS; kind++)
		if (inherited.instances[kind].layout == VM_STARTING)
			inherited.instances[kind].layout = 0;
	inherited.pid = parent ? event->pid : 0;
	*process = inherited;
}

void vms_scan(struct vms *vms, int pid)
{
	AUTO_TEXT struct text maps = {};
	struct maps_entry entry;

	if (!maps_read(process_live_thread(pid), &maps, IGNORE_ERROR))
		return;
	for (char *rest = maps.bytes; maps_next(&rest, &entry);)
		if (entry.executable)
			vms_note_mapping(vms, pid, &entry);
}

char *vms_launched_by(const char *library)
{
	const char *name = basename(library);

	for (enum vm_kind kind = 0; kind < VM_KINDS; kind++)
		if (types[kind]->launcher && streq(name, types[kind]->launcher))
			return xasprintf("%.*s%s", (int)(name - library), library,
					 types[kind]->launched);
	return NULL;
}

static void warn(struct vms *vms, const char **warning)
{
	if (!*warning)
		return;
	report_warning_to(vms->diagnostics, "%s", *warning);
	*warning = NULL;
	vms->warning_count--;
}

void vms_note_trace(struct vms *vms, const struct trace *trace)
{
	if (!vms->warning_count || !trace->count)
		return;

	struct vm_file *file = map_get_number(&vms->warned_by_process, trace->pid);

	if (file)
		warn(vms, &file->warning);
	if (file && trace->frames[0].flags & TRACE_VM && trace->frames[0].flags & TRACE_GUESSED)
		warn(vms, &file->advice);
	for (u32 i = 0; i < trace->count; i++) {
		file = map_get_number(&vms->warned_by_object, trace->frames[i].object);
		if (file)
			warn(vms, &file->warning);
	}
}

const struct vm_line *vms_line(struct vms *vms, const struct trace_frame *frame)
{
	if (frame->object != VM_OBJECT)
		return NULL;

	struct vm_line **line = (struct vm_line **)map_put_number(&vms->lines, frame->offset);
	const struct vm_place *place = vm_ref(&vms->walk, frame->offset);

	if (!*line) {
		*line = arena_new(&vms->arena, struct vm_line);
		**line = (struct vm_line){
			.name = escaped(vms, vm_ref(&vms->walk, place->name)),
			.label = vm_ref(&vms->walk, place->label),
			.file = place->file ? escaped(vms, vm_ref(&vms->walk, place->file)) : NULL,
			.line = place->line,
		};
	}
	return *line;
}
