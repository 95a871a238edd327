#include "stack/trace/format.h"

static const char *const reasons[ENDING_KINDS] = {
	[ENDING_TOO_DEEP] = "there are more frames than the limit",
	[ENDING_NO_TABLE] = "the unwind table of the last frame was not loaded yet",
	[ENDING_NO_DATA] = "the last frame has no unwind data and no frame pointer",
	[ENDING_UNSUPPORTED] = "the unwind data of the last frame cannot be followed",
	[ENDING_UNREADABLE] = "the rest of the stack cannot be read",
	[ENDING_NOT_CODE] = "the next address is not in code",
	[ENDING_NO_FILE] = "the file of the last frame cannot be opened",
	[ENDING_NOT_64_BIT] = "the process is not a 64-bit one",
	[ENDING_NO_CONTEXT] = "this probe does not fire in such code",
	[ENDING_RUNNING] = "the task is running",
	[ENDING_KERNEL_STOPPED] = "the kernel cannot be unwound past the last frame",
	[ENDING_NOT_RUNNING] = "the task is not running yet",
	[ENDING_NO_ROOM] = "the string that it was joined to is full",
	[ENDING_VM] = "the runtime's next frame cannot be found",
};

const char *trace_cut_reason(enum trace_ending ending)
{
	return reasons[ending];
}

bool frame_lacks_jit_name(const struct named_frame *frame)
{
	return !frame->symbol.name && !(frame->flags & TRACE_VM) &&
	       !(frame->file && frame->file->object);
}

const struct symbol *frame_find_jit_name(const struct named_frame *frame,
					 const struct trace_origin *origin)
{
	return tracker_find_jit(origin->tracker, (int)origin->pid, origin->time, origin->uid,
				frame->address - !(frame->flags & TRACE_EXACT));
}

struct frame_description frame_describe(const struct named_frame *frame)
{
	struct frame_description found = { .frame = frame,
					   .name = frame->symbol.name,
					   .module = frame->module };
	u64 back = !(frame->flags & TRACE_EXACT);

	if (frame->vm) {
		found.name = frame->vm->name;
		found.module = frame->vm->label;
		return found;
	}
	found.into = found.name ? frame->address - frame->symbol.start : frame->offset;
	found.size = frame->symbol.size;
	if (!frame->file || found.name)
		return found;
	found.module = frame->file->path;
	found.size = frame->file->span;
	found.object = mapped_object(frame->file);
	if (!found.object ||
	    !symbol_address_of(found.object, frame->offset - back, &found.own_address)) {
		found.object = NULL;
		return found;
	}

	const struct symbol *symbol = symbol_at(found.object, found.own_address);

	if (symbol) {
		found.name = symbol->name;
		found.into = found.own_address + back - symbol->start;
		found.size = symbol->size;
	}
	return found;
}

size_t frame_find_lines(const struct frame_description *found, struct kernel_names *kernel,
			struct symbol_line lines[static SYMBOL_INLINE_LIMIT])
{
	struct object *object = found->object;
	u64 address = found->own_address;

	if (found->frame->vm) {
		const struct vm_line *line = found->frame->vm;

		lines[0] = (struct symbol_line){ line->name, line->file, (int)line->line };
		return line->file != NULL;
	}
	if (kernel)
		object = kernel_names_object(
			kernel, found->frame->address - !(found->frame->flags & TRACE_EXACT),
			&address);

	size_t count = object ? symbol_lines(object, address, lines) : 0;

	return count && lines[0].file ? count : 0;
}

static void add_name(struct text *text, const struct frame_description *found)
{
	if (found->name)
		text_add_string(text, found->name);
	else
		text_printf(text, "0x%" PRIx64, found->frame->address);
}

static void add_offset(struct text *text, const struct frame_description *found, bool is_long)
{
	text_printf(text, "+0x%" PRIx64, found->into);
	if (is_long)
		text_printf(text, "/0x%" PRIx64, found->size);
}

static void add_line(struct text *text, const struct symbol_line *line)
{
	if (line && line->file)
		text_printf(text, " at %s:%d", line->file, line->line);
}

/* "f+0x9/0x20 [/bin/x]" or "0x5599 [/bin/x+0x1199/0x4000]"; and without sizes or folders. */
static void add_data(struct text *text, const struct frame_description *found, bool is_long,
		     const struct symbol_line *line)
{
	const struct vm_line *vm = found->frame->vm;

	add_name(text, found);
	if (vm) {
		if (vm->file)
			text_printf(text, vm->line ? " at %s:%u" : " at %s", vm->file, vm->line);
		text_printf(text, " [%s]", vm->label);
		return;
	}
	if (found->name)
		add_offset(text, found, is_long);
	add_line(text, line);
	if (!found->module)
		return;
	text_printf(text, " [%s", is_long ? found->module : basename(found->module));
	if (!found->name)
		add_offset(text, found, is_long);
	text_add_char(text, ']');
}

static void add_address(struct text *text, const struct frame_description *found)
{
	text_printf(text, " 0x%" PRIx64 " : ", found->frame->address);
}

static void add_full(struct text *text, const struct frame_description *found,
		     const struct symbol_line *lines, size_t line_count)
{
	for (size_t i = 0; i + 1 < line_count; i++) {
		add_address(text, found);
		text_printf(text, "%s (inlined)", lines[i].function ?: "?");
		add_line(text, &lines[i]);
		text_add_char(text, '\n');
	}
	if (found->name)
		add_address(text, found);
	else
		text_add_char(text, ' ');
	add_data(text, found, true, line_count ? &lines[line_count - 1] : NULL);
}

static void add_frame(struct text *text, const struct named_frame *frame, enum stack_form form,
		      struct kernel_names *kernel)
{
	struct frame_description found = frame_describe(frame);
	struct symbol_line lines[SYMBOL_INLINE_LIMIT];

	if (form == FORM_FULL || form == FORM_LINES) {
		add_full(text, &found, lines,
			 form == FORM_LINES ? frame_find_lines(&found, kernel, lines) : 0);
		text_add_string(text, frame->flags & TRACE_GUESSED ? " (inexact)" : "");
	} else if (form == FORM_BRIEF) {
		add_name(text, &found);
		if (found.name && !frame->vm)
			add_offset(text, &found, false);
	} else {
		if (form == FORM_SYMBOLS)
			add_address(text, &found);
		add_data(text, &found, form == FORM_SYMBOLS, NULL);
	}
	text_add_char(text, '\n');
}

static void add_symbol(struct text *text, const struct named_frame *frame, enum stack_form form,
		       struct kernel_names *kernel)
{
	struct frame_description found = frame_describe(frame);
	struct symbol_line lines[SYMBOL_INLINE_LIMIT];

	if (form == FORM_NAME)
		add_name(text, &found);
	else if (form == FORM_DATA)
		add_data(text, &found, true, NULL);
	else if (form == FORM_MODULE && found.module)
		text_add_string(text, found.module);
	else if (form == FORM_MODULE || !frame_find_lines(&found, kernel, lines))
		text_printf(text, "0x%" PRIx64, frame->address);
	else if (form == FORM_FILE)
		text_add_string(text, lines[0].file);
	else if (form == FORM_LINE)
		text_printf(text, "%d", lines[0].line);
	else
		text_printf(text, "%s:%d", lines[0].file, lines[0].line);
}

static void add_ending(struct text *text, const struct named_trace *trace, enum stack_form form)
{
	const char *space = trace->space == SPACE_USER ? "user" : "kernel";

	if (!trace->count && trace->ending == ENDING_WHOLE)
		text_printf(text, "<no %s backtrace>\n", space);
	else if (!trace->count)
		text_printf(text, "<no %s backtrace: %s>\n", space, reasons[trace->ending]);
	else if (trace->ending != ENDING_WHOLE)
		text_printf(text, "%s<stack cut: %s>\n",
			    form == FORM_SIMPLE || form == FORM_BRIEF ? "" : " ",
			    reasons[trace->ending]);
}

void trace_format(struct text *text, const struct named_trace *trace, enum stack_form form,
		  struct kernel_names *kernel)
{
	if (trace->space == SPACE_USER)
		kernel = NULL;
	if (!trace->count && form != FORM_FULL && form != FORM_BRIEF && form != FORM_LINES)
		return;
	if (form >= FORM_NAME) {
		add_symbol(text, &trace->frames[0], form, kernel);
	} else if (form == FORM_ADDRESSES || form == FORM_CALLERS) {
		for (size_t i = 0; i < trace->count; i++)
			text_printf(text, "0x%" PRIx64 "%s", trace->frames[i].address,
				    form == FORM_ADDRESSES || i + 1 < trace->count ? " " : "");
	} else {
		for (size_t i = 0; i < trace->count; i++)
			add_frame(text, &trace->frames[i], form, kernel);
		add_ending(text, trace, form);
	}
}
