#include "path/record/crash.h"

#include <stdio.h>
#include <unistd.h>

#include "arch/registers.h"
#include "path/view/last_lines.h"
#include "stack/trace/format.h"
#include "stack/unwind/table.h"
#include "stack/unwind/walk.h"
#include "sys/process.h"

enum {
	FRAME_LIMIT = 64,
	LINE_LIMIT = 10,
};

struct crashed_file {
	struct object *object;
	struct unwind_table *table;
};

struct crash_walk {
	struct task *task;
	VEC(struct crashed_file) files; /* a frame's .object is an index, plus one */
};

/* A recorder is a process of its own, which reports one crash at most. */
static struct {
	int tid, signal;
	struct text text;
} last;

static bool read_word(void *data, u64 address, u64 *word)
{
	return space_read(((struct crash_walk *)data)->task->space, address, word, sizeof(*word));
}

static struct object *open_mapped(int tid, const struct maps_entry *mapping)
{
	struct stat status;
	AUTO_CLOSE int handle = mapping->inode ? maps_open(tid, mapping, &status) : -1;
	int fd = handle < 0 ? -1 : file_reopen(handle);

	if (streq(mapping->path, "[vdso]"))
		return symbol_open_vdso(IGNORE_ERROR);
	return fd < 0 ? NULL : object_open_descriptor(fd, mapping->path, NULL, IGNORE_ERROR);
}

static enum trace_ending find_region(void *data, u64 address, struct unwind_region *region)
{
	struct crash_walk *walk = data;
	const struct space_mapping *mapping =
		space_mapping(walk->task->space, walk->task->tid, address);
	struct object *object = mapping ? open_mapped(walk->task->tid, &mapping->entry) : NULL;

	if (!mapping)
		return ENDING_NOT_CODE;
	*region = (struct unwind_region){ mapping->entry.start, mapping->entry.end,
					  .offset = mapping->entry.offset };
	if (!object)
		return ENDING_NOT_YET;
	object_stay_offline(object);
	region->object = 1;
	vec_for_each(file, &walk->files) {
		if (streq(object_path(file->object), object_path(object)))
			break;
		region->object++;
	}
	if (region->object > walk->files.count)
		vec_push(&walk->files, (struct crashed_file){ object, unwind_table_of(object) });
	else
		object_close(object);
	region->table = (uintptr_t)walk->files.items[region->object - 1].table;
	return ENDING_NOT_YET;
}

static void add_frame(const struct crash_walk *walk, const struct trace_frame *frame,
		      struct text *text)
{
	struct object *object = frame->object ? walk->files.items[frame->object - 1].object : NULL;
	struct symbol_line lines[SYMBOL_INLINE_LIMIT] = {};
	const struct symbol *symbol = NULL;
	size_t count = 0;
	u64 address;

	if (object && object_address_of_offset(object, frame->offset, &address)) {
		address -= !(frame->flags & TRACE_EXACT);
		symbol = symbol_at(object, address);
		count = symbol_lines(object, address, lines);
	}
	for (size_t i = 0; i < MAX(count, 1); i++) {
		bool is_inlined = i + 1 < count;

		text_printf(text, "  0x%" PRIx64 " ", frame->address);
		symbol_add_escaped(
			text, (is_inlined || !symbol ? lines[i].function : symbol->name) ?: "?");
		if (lines[i].file) {
			text_add_string(text, " at ");
			symbol_add_escaped(text, lines[i].file);
			text_printf(text, ":%d", lines[i].line);
		}
		text_add_string(text, is_inlined ? " (inlined) [" : " [");
		symbol_add_escaped(text, object ? basename(object_path(object)) : "?");
		text_add_string(text, "]\n");
	}
}

static void add_stack(struct task *task, struct text *text)
{
	const struct machine *machine = machine_host();
	AUTO_FREE struct unwind *unwind = xcalloc(1, sizeof(*unwind));
	struct crash_walk walk = { .task = task };
	u64 registers[UNWIND_REGISTERS + 1] = {};

	for (unsigned i = 0; i < machine->general_count; i++)
		memcpy(&registers[i], (u8 *)&task->registers + machine->registers[i].offset,
		       sizeof(u64));
	unwind_begin(unwind, UNWIND_HOST, registers, task->registers.TRACEE_PC);
	unwind->address_mask = machine_address_mask();
	unwind->limit = FRAME_LIMIT;
	unwind_finish(unwind, UNWIND_HOST,
		      &(struct unwind_source){ read_word, find_region, .data = &walk });
	for (u32 i = 0; i < unwind->trace.count; i++)
		add_frame(&walk, &unwind->trace.frames[i], text);
	if (unwind->trace.ending != ENDING_WHOLE)
		text_printf(text, "  <stack cut because %s>\n",
			    trace_cut_reason(unwind->trace.ending));
	vec_for_each(file, &walk.files) {
		free(file->table);
		object_close(file->object);
	}
	vec_free(&walk.files);
}

/* These end a program in the ordinary way, and tell of no fault in it. */
static bool is_request(int signal)
{
	return signal == SIGINT || signal == SIGPIPE || signal == SIGHUP;
}

static void crashed(UNUSED void *state, struct task *task)
{
	AUTO_FREE char *name = process_status(task->tid, "Name");

	if (is_request(task->last_signal))
		return;
	last.tid = task->tid;
	last.signal = task->last_signal;
	text_truncate(&last.text, 0);
	symbol_add_escaped(&last.text, name ?: "?");
	text_printf(&last.text, " (thread %d) was killed by SIG%s, here:\n", task->tid,
		    sigabbrev_np(last.signal) ?: "RT");
	add_stack(task, &last.text);
}

void crash_report(int status, const char *file)
{
	if (last.tid && status == 128 + last.signal) {
		if (file)
			last_lines_add(file, last.tid, LINE_LIMIT, &last.text);
		file_write_all(STDERR_FILENO, last.text.bytes, last.text.length);
	}
	text_free(&last.text);
}

static bool is_wanted(const struct record_options *options)
{
	return options->command;
}

const struct path_source crash_source = { .is_wanted = is_wanted, .crashed = crashed };
