/*
 * Converts between traces and a script's strings. If a BPF handler needs the real text of a stack
 * or a name, it is formatted here, and must match what stack/trace/format.c gives.
 */
#include "runtime/string.h"
#include "stack/routines/vm.h"

ROUTINE rt_stack_none(ref frame, u64 space, u64 ending)
{
	u64 trace = WORK_FIELD(work_of(frame), other);

	begin_trace(trace, space);
	((struct trace *)stack_at(trace))->ending = ending;
	return trace;
}

#ifdef __bpf__

/* Fills in the file of a frame of the current process, or returns why it cannot. */
INLINE u64 locate(u64 place, struct trace_frame *frame)
{
	struct stack_work *work = stack_at(place);

	work->mm = kernel_word(bpf_get_current_task() + LAYOUT(task_mm));
	if (!work->mm)
		return ENDING_NOT_CODE;

	u64 ending = rt_stack_find_region(place, frame->address, WORK_FIELD(place, region), false);

	/* Most of .bss is anonymous memory, which follows the file's last mapping. */
	bool is_anonymous = !ending && !work->region.object;

	if (ending || (is_anonymous && rt_stack_find_region(place, work->region.start - 1,
							    WORK_FIELD(place, region), false)))
		return ending;

	const struct stack_object *object = stack_at(offsetof(struct stack_memory, objects) +
						     work->region.object * sizeof(*object));
	u64 offset = frame->address - work->region.start + work->region.offset;

	if (!is_anonymous || offset < object->data_end) {
		frame->object = work->region.object;
		frame->offset = offset;
	}
	return ending;
}

#else

INLINE u64 locate(u64 place UNUSED, struct trace_frame *frame)
{
	return current_runtime->stacks.locate(current_runtime->stacks.data, frame) ?
		       ENDING_NOT_YET :
		       ENDING_NOT_CODE;
}

#endif

/* A script can make up any number, so it is checked against the key of its entry. */
INLINE bool is_place(u64 address)
{
	u64 place = address - VM_ADDRESS_TAG - sizeof(struct vm_entry);

	if (place >= stack_memory()->room || place % sizeof(u64))
		return false;

	const struct vm_entry *entry = stack_at(place);

	return entry->key == vm_place_key(stack_memory(), (const struct vm_place *)(entry + 1));
}

/* Adds a frame to a short trace. Returns whether it is a user address that lies in a file. */
ROUTINE rt_stack_add_address(u64 work, u64 place, u64 address)
{
	const struct trace *trace = stack_at(place);
	u64 index = trace->count;

	add_frame(place, address, TRACE_EXACT);
	if (!trace->time || index == trace->count)
		return false;

	struct trace_frame *frame = trace_frame_at(place, index);

	if (is_place(address)) {
		*frame = vm_named_frame((u32)address, 0);
		return true;
	}

	u64 ending = locate(work, frame);

	if (ending == ENDING_NO_TABLE)
		frame->flags |= TRACE_UNKNOWN_FILE;
	return ending == ENDING_NO_TABLE || frame->object;
}

ROUTINE rt_stack_of(ref frame, u64 space, u64 address)
{
	u64 trace = rt_stack_none(frame, space, ENDING_WHOLE);

	rt_stack_add_address(work_of(frame), trace, address);
	return trace;
}

ROUTINE rt_stack_is_in_file(ref frame, u64 address)
{
	return rt_stack_add_address(work_of(frame), rt_stack_none(frame, SPACE_USER, ENDING_WHOLE),
				    address);
}

/* .hash gathers the digits of a number, and .end counts them. */
static long parse_step(u64 round, const u64 *place)
{
	struct stack_work *work = stack_at(*place);
	u64 byte = rt_string_byte(work->string, (u32)round), letter = byte | 0x20;

	if (byte - '0' < 10 || letter - 'a' < 6) {
		work->hash = work->hash << 4 | (byte <= '9' ? byte - '0' : letter - 'a' + 10);
		work->end++;
	} else if (letter != 'x') {
		if (work->end)
			rt_stack_add_address(*place, WORK_FIELD(*place, other), work->hash);
		work->hash = work->end = 0;
	}
	return !byte;
}

/* Makes a trace from hex addresses. From a token, it makes one that has only the id. */
ROUTINE rt_stack_parse(ref frame, u64 space, ref text)
{
	u64 trace = rt_stack_none(frame, space, ENDING_WHOLE), id = 0;
	struct stack_work *work = stack_at(work_of(frame));
	const struct string *string = heap_at(text);

	if (string->length == TOKEN_LENGTH && string->text[0] == TOKEN_MARK) {
		for (int i = 0; i < TOKEN_DIGITS; i++)
			id |= (u64)(string->text[2 + i] & 63) << 6 * i;
		((struct trace *)stack_at(trace))->id = id;
		return trace;
	}
	work->string = text;
	work->hash = work->end = 0;
	repeat(SETTING(string_size), parse_step, work_of(frame));
	return trace;
}

/* The number of frames, up to @limit. User space will not finish the stack, so count a cut. */
ROUTINE rt_stack_count(ref frame, u64 place, u64 limit)
{
	struct stack_work *work = stack_at(work_of(frame));
	const struct trace *trace = stack_at(place);

	if (limit <= trace->count)
		return limit;
	if ((place == WORK_FIELD(work_of(frame), user.trace) ||
	     trace->ending == ENDING_NOT_RUNNING) &&
	    !done_before(frame, &work->user_counted)) {
		count_cut(trace->ending);
#ifdef __bpf__
		if (trace->ending == ENDING_NO_TABLE)
			rt_stack_report_miss(place);
#endif
	}
	return trace->count;
}

ROUTINE rt_stack_address(u64 trace, u64 index)
{
	return trace_frame_at(trace, index)->address;
}

#ifdef __bpf__

ROUTINE rt_stack_append_hex(ref string, u64 before, u64 value)
{
	rt_string_append_byte(string, before);
	rt_string_append_byte(string, '0');
	rt_string_append_byte(string, 'x');
	for (int shift = 60; shift >= 0; shift -= 4) {
		u64 digit = value >> shift & 15;
		u64 shown = shift ? ~mask_if_below(value >> shift, 1) : UINT64_MAX;

		rt_string_append_byte(string, ('0' + digit + (digit + 6) / 16 * 39) & shown);
	}
	return 0;
}

INLINE u64 append_decimal(ref string, u64 value)
{
	for (u64 i = 0, unit = 1000000000; i < 9; i++, unit /= 10)
		rt_string_append_byte(string,
				      ('0' + value / unit % 10) & ~mask_if_below(value, unit));
	return rt_string_append_byte(string, '0' + value % 10);
}

ROUTINE rt_stack_append_name(ref place, u64 name)
{
	struct string *string = heap_at(place);
	u64 room = limit_of(string) - string->length;
	char *end = heap_bytes(place + sizeof(*string) + string->length);

	OPAQUE(room);
	if (room <= STRING_SIZE_LIMIT) {
		long size = bpf_probe_read_kernel_str(end, room, stack_at(name));

		string->length += size > 0 ? size - 1 : 0;
		if ((u64)size == room && *(const char *)stack_at(name + room - 1))
			mark_string(string, STRING_CUT);
	}
	return 0;
}

INLINE const struct stack_object *object_of(const struct trace_frame *frame)
{
	return stack_at(offsetof(struct stack_memory, objects) +
			frame->object * sizeof(struct stack_object));
}

INLINE void append_pair(ref string, char first, char second)
{
	rt_string_append_byte(string, first);
	rt_string_append_byte(string, second);
}

/* The row of frame number @index, or 0. */
INLINE u64 row_of(u64 trace, u64 index)
{
	const struct trace_frame *frame = trace_frame_at(trace, index);
	u64 back = !(frame->flags & TRACE_EXACT);

	if (!((const struct trace *)stack_at(trace))->time)
		return rt_stack_kernel_row(frame->address - back);
	return rt_stack_search(READ_ONCE(object_of(frame)->symbols), frame->offset - back);
}

/* As rt_stack_append_symbol(), for the frame of a virtual machine. */
ROUTINE rt_stack_append_place(ref string, u64 offset, u64 form)
{
	const struct vm_place *place = stack_at(offset);

	rt_stack_append_name(string, form == FORM_MODULE ? place->label : place->name);
	if (form == FORM_MODULE || form == FORM_NAME)
		return 0;
	if (place->file) {
		rt_string_append_word(string, ' ' | 'a' << 8 | 't' << 16 | ' ' << 24, 4);
		rt_stack_append_name(string, place->file);
		rt_string_append_byte(string, ':' & mask_if_below(0, place->line));
		if (place->line)
			append_decimal(string, place->line);
	}
	append_pair(string, ' ', '[');
	rt_stack_append_name(string, place->label);
	return rt_string_append_byte(string, ']');
}

/* Appends a frame as FORM_NAME, FORM_MODULE, FORM_DATA or FORM_SIMPLE has it. */
ROUTINE rt_stack_append_symbol(ref string, u64 trace, u64 index, u64 form)
{
	const struct trace_frame *frame = trace_frame_at(trace, index);

	if (frame->object == VM_OBJECT)
		return rt_stack_append_place(string, frame->offset, form);
	if (frame->flags & TRACE_VM)
		__sync_fetch_and_add(&stack_memory()->vm_unnamed, 1);

	const struct stack_object *object = object_of(frame);
	u64 found = row_of(trace, index);
	const struct symbol_row *row = stack_at(found);
	u64 module = form == FORM_SIMPLE ? object->base_name : object->path;

	if (found && row->module)
		module = ((const struct stack_module *)stack_at(row->module))->name;
	if (form == FORM_MODULE && module)
		return rt_stack_append_name(string, module);
	if (found)
		rt_stack_append_name(string, row->name);
	else
		rt_stack_append_hex(string, 0, frame->address);
	if (form == FORM_NAME || !module)
		return 0;
	if (found) {
		rt_stack_append_hex(string, '+',
				    (frame->object ? frame->offset : frame->address) - row->start);
		if (form == FORM_DATA)
			rt_stack_append_hex(string, '/', row->size);
	}
	append_pair(string, ' ', '[');
	rt_stack_append_name(string, module);
	if (!found) {
		rt_stack_append_hex(string, '+', frame->offset);
		if (form == FORM_DATA)
			rt_stack_append_hex(string, '/', object->span);
	}
	return rt_string_append_byte(string, ']');
}

/* The struct line_row of a trace's first frame, or 0. */
ROUTINE rt_stack_find_line(u64 trace)
{
	struct stack_memory *memory = stack_memory();
	const struct trace_frame *frame = trace_frame_at(trace, 0);
	u64 address = frame->address, rows;

	if (((const struct trace *)stack_at(trace))->time) {
		if (!frame->object)
			return 0;
		rows = object_of(frame)->lines;
		address = frame->offset;
	} else if (rt_stack_search(memory->kernel_symbols, address)) {
		rows = memory->kernel_lines;
	} else if (rt_stack_search(READ_ONCE(memory->module_symbols), address)) {
		rows = READ_ONCE(memory->module_lines);
	} else {
		return 0;
	}
	if (!rows)
		__sync_fetch_and_add(&memory->unnamed, 1);
	return search_block_rows(rows, sizeof(struct line_row), address);
}

/* Appends a trace's first frame as FORM_FILE, FORM_LINE or FORM_FILE_LINE has it. */
ROUTINE rt_stack_append_line(ref string, u64 trace, u64 form)
{
	const struct trace_frame *frame = trace_frame_at(trace, 0);
	u64 file, line;

	if (frame->object == VM_OBJECT) {
		const struct vm_place *place = stack_at(frame->offset);

		file = place->file;
		line = place->line;
	} else {
		u64 found = rt_stack_find_line(trace);
		const struct line_row *row = stack_at(found);

		file = found ? row->file : 0;
		line = row->line;
	}
	if (!file)
		return rt_stack_append_hex(string, 0, frame->address);
	if (form != FORM_LINE)
		rt_stack_append_name(string, file);
	rt_string_append_byte(string, form == FORM_FILE_LINE ? ':' : 0);
	return form == FORM_FILE ? 0 : append_decimal(string, line);
}

static long format_step(u64 round, const u64 *place)
{
	const struct stack_work *work = stack_at(*place);
	u64 index = (u32)round, address = trace_frame_at(work->trace, index)->address;
	u64 form = work->form;
	ref string = work->string;

	if (form == FORM_ADDRESSES || form == FORM_CALLERS) {
		rt_stack_append_hex(string, form == FORM_CALLERS && index ? ' ' : 0, address);
		rt_string_append_byte(string, form == FORM_ADDRESSES ? ' ' : 0);
		return REPEAT_CONTINUE;
	}
	if (form == FORM_SYMBOLS) {
		rt_stack_append_hex(string, ' ', address);
		append_pair(string, ' ', ':');
		rt_string_append_byte(string, ' ');
	}
	rt_stack_append_symbol(string, work->trace, index, form == FORM_SYMBOLS ? FORM_DATA : form);
	rt_string_append_byte(string, form < FORM_NAME ? '\n' : 0);
	return REPEAT_CONTINUE;
}

ROUTINE rt_stack_format(ref frame, ref result, u64 place, u64 style, u64 limit)
{
	struct stack_work *work = stack_at(work_of(frame));
	struct string *string = heap_at(result);
	const struct trace_frame *first = trace_frame_at(place, 0);

	if (STYLE_MODE(style) == MODE_TEXT_IF_KNOWN && !first->object && !row_of(place, 0))
		return rt_stack_token(frame, result, place, style, limit);

	u64 count = rt_stack_count(frame, place, limit);

	if (count && first->flags & TRACE_UNKNOWN_FILE) {
		__sync_fetch_and_add(&stack_memory()->unnamed, 1);
		rt_stack_report_miss(place);
	}
	*string =
		(struct string){ .flags = STYLE_FORM(style) < FORM_NAME ? STRING_HOLDS_STACK : 0 };
	string->text[0] = '\0';
	if (count && STYLE_FORM(style) >= FORM_FILE)
		return rt_stack_append_line(result, place, STYLE_FORM(style));
	work->trace = place;
	work->string = result;
	work->form = STYLE_FORM(style);
	repeat(count, format_step, work_of(frame));
	return 0;
}

#endif
