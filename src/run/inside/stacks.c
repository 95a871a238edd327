/*
 * The routines of stack/routines/, for a thread that waits while spile reads its stack. What a
 * handler calls a trace is here the index of one of its slot's two.
 */
#include "arch/registers.h"
#include "run/inside/inside.h"
#include "runtime/string.h"
#include "stack/routines/routines.h"
#include "stack/trace/live.h"
#include "stack/trace/traces.h"
#include "sys/process.h"

enum {
	TRACE_UNWOUND,
	TRACE_LISTED,
	TRACE_KINDS
};

struct slot_traces {
	struct trace traces[TRACE_KINDS];
	bool was_counted; /* the unwound one's cut */
};

static struct traces *traces_of(const struct waiting_thread *thread)
{
	return thread->process->inside->session->output.traces;
}

static struct slot_traces *slot_traces(const struct waiting_thread *thread)
{
	void **traces = map_put_number(&thread->process->traces, thread->slot);

	return *traces = *traces ?: xcalloc(1, sizeof(struct slot_traces));
}

/* With no privilege, nothing reports a process's mappings, so they are read if they may differ. */
static void begin_walk(struct live_thread *walk, const struct waiting_thread *thread)
{
	struct inside_process *process = thread->process;

	walk->files = traces_files(traces_of(thread));
	walk->pid = process->pid;
	walk->tid = thread->tid;
	walk->page_address = 0;
	walk->has_rescanned = process->mappings_seen != thread->request.loads + 1;
	stack_files_catch_up(walk->files);
	if (walk->has_rescanned)
		tracker_rescan(walk->files->tracker, process->pid);
	process->mappings_seen = thread->request.loads + 1;
}

static void begin_user_trace(struct trace *trace, const struct waiting_thread *thread)
{
	memset(trace, 0, TRACE_SIZE(0));
	trace->time = 1;
	trace->pid = thread->process->pid;
	trace->ending = ENDING_WHOLE;
}

/* Returns whether it lies in a file. */
static bool add_address(struct live_thread *walk, struct trace *trace, u64 address)
{
	struct trace_frame frame = { .address = address, .flags = TRACE_EXACT };

	if (trace->time)
		live_locate(walk, &frame);
	if (trace->count < SHORT_TRACE_LIMIT)
		trace->frames[trace->count++] = frame;
	return frame.object;
}

/* A nonzero @function has just returned. @from is NULL, or a pc, an sp and an fp. */
static u64 unwind(const struct waiting_thread *thread, u64 function, const u64 *from)
{
	const struct machine *machine = machine_host();
	struct slot_traces *own = slot_traces(thread);
	struct live_thread walk;
	struct unwind state;

	begin_walk(&walk, thread);
	live_begin(&walk, &state, thread->request.registers);
	if (from) {
		state.pc = from[0];
		state.floor = state.registers[machine->sp] = from[1];
		state.registers[machine->frame_pointer] = from[2];
		state.known = 1ULL << machine->sp | 1ULL << machine->frame_pointer;
	}
	if (function) {
		add_address(&walk, &state.trace, function);
		state.flags = 0;
	}
	live_finish(&walk, &state, thread->request.thread_pointer);
	memcpy(&own->traces[TRACE_UNWOUND], &state.trace, TRACE_SIZE(state.trace.count));
	own->was_counted = false;
	return TRACE_UNWOUND;
}

/* A trace of the kernel's stays empty, since its names are not for a process to ask about. */
static struct trace *begin_list(const struct waiting_thread *thread, u64 space, u64 ending)
{
	struct trace *trace = &slot_traces(thread)->traces[TRACE_LISTED];

	begin_user_trace(trace, thread);
	trace->ending = ending < ENDING_KINDS ? ending : ENDING_WHOLE;
	if (space != SPACE_USER)
		trace->time = trace->pid = 0;
	return trace;
}

static bool list_address(const struct waiting_thread *thread, u64 space, u64 address)
{
	struct trace *trace = begin_list(thread, space, ENDING_WHOLE);
	struct live_thread walk;

	begin_walk(&walk, thread);
	return space == SPACE_USER && add_address(&walk, trace, address);
}

/* From a token, it makes a trace that has only the id. */
static void list_parsed(const struct waiting_thread *thread, u64 space, const char *text)
{
	struct trace *trace = begin_list(thread, space, ENDING_WHOLE);
	struct live_thread walk;
	enum stack_form form;
	char *end;

	if (*text == TOKEN_MARK && traces_read_token(text, strlen(text), &form, &trace->id))
		return;
	begin_walk(&walk, thread);
	while (space == SPACE_USER && *(text += strcspn(text, "0123456789abcdefABCDEF"))) {
		add_address(&walk, trace, strtoull(text, &end, 16));
		text = end;
	}
}

static u64 count_frames(const struct waiting_thread *thread, u64 index, u64 limit)
{
	struct slot_traces *own = slot_traces(thread);
	const struct trace *trace = &own->traces[index % TRACE_KINDS];

	if (limit > trace->count && index == TRACE_UNWOUND && !own->was_counted) {
		own->was_counted = true;
		count_cut(trace->ending);
	}
	return MIN(limit, trace->count);
}

/* As rt_stack_identify(): a form without addresses has one id, wherever its files are mapped. */
static u64 identify(const struct trace *trace, enum stack_form form)
{
	u64 hash = mix(SETTING(seed), trace->ending << 1 | (trace->time != 0));

	for (const struct trace_frame *frame = trace->frames; frame < trace->frames + trace->count;
	     frame++) {
		u64 where = mix(frame->object ? 0 : trace->pid,
				frame->object && form == FORM_SIMPLE ? 0 : frame->address);

		hash = mix(hash + where, load_word((const char *)&frame->offset));
	}
	return (hash & TRACE_ID_MASK) ?: 1;
}

static void add_token(const struct waiting_thread *thread, const struct trace *whole, u64 count,
		      enum stack_form form, struct text *token)
{
	struct trace trace;

	memcpy(&trace, whole, TRACE_SIZE(count));
	trace.count = count;
	trace.ending = count < whole->count ? ENDING_WHOLE : whole->ending;
	trace.id = identify(&trace, form);
	traces_add_token(token, form, trace.id);
	if (!traces_find(traces_of(thread), token->bytes)) {
		trace.uid = process_status_number(thread->tid, "Uid");
		trace.time = trace.time ? monotonic_ns() : 0;
		thread->process->inside->new_traces++;
	}
	traces_receive(traces_of(thread), &trace, TRACE_SIZE(count));
}

/* @arguments are those of rt_stack_token(). A trace that came from a token never becomes text. */
static void write_string(const struct waiting_thread *thread, const u64 *arguments, bool is_text)
{
	const struct trace *trace = &slot_traces(thread)->traces[arguments[2] % TRACE_KINDS];
	enum stack_form form = STYLE_FORM(arguments[3]) % FORM_COUNT;
	u64 count = count_frames(thread, arguments[2], arguments[4]);
	AUTO_TEXT struct text token = {};
	AUTO_TEXT struct text text = {};

	if (trace->id)
		traces_add_token(&token, form, trace->id);
	else if (count || form == FORM_FULL || form == FORM_BRIEF || form == FORM_LINES)
		add_token(thread, trace, count, form, &token);
	if (!is_text || trace->id ||
	    (STYLE_MODE(arguments[3]) == MODE_TEXT_IF_KNOWN && !trace->frames[0].object)) {
		store_string(arguments[1], text_string(&token), token.length, 0);
		return;
	}
	traces_expand(traces_of(thread), text_string(&token), &text);
	store_string(arguments[1], text_string(&text), text.length,
		     form < FORM_NAME ? STRING_HOLDS_STACK : 0);
}

static u64 address_of(const struct waiting_thread *thread, u64 index, u64 depth)
{
	const struct trace *trace = &slot_traces(thread)->traces[index % TRACE_KINDS];

	return depth < trace->count ? trace->frames[depth].address : 0;
}

bool stack_routine(const struct waiting_thread *thread, enum routine_id id, const u64 *arguments,
		   u64 *result)
{
	if (!traces_of(thread))
		return false;
	*result = TRACE_LISTED;
	if (id == RT_stack_user)
		*result = unwind(thread, arguments[1], NULL);
	else if (id == RT_stack_user_from)
		*result = unwind(thread, 0, arguments + 1);
	else if (id == RT_stack_user_address)
		*result = thread->request.registers[AGENT_PC_WORD];
	else if (id == RT_stack_none)
		begin_list(thread, arguments[1], arguments[2]);
	else if (id == RT_stack_of)
		list_address(thread, arguments[1], arguments[2]);
	else if (id == RT_stack_is_in_file)
		*result = list_address(thread, SPACE_USER, arguments[1]);
	else if (id == RT_stack_parse)
		list_parsed(thread, arguments[1], ((struct string *)heap_at(arguments[2]))->text);
	else if (id == RT_stack_count)
		*result = count_frames(thread, arguments[1], arguments[2]);
	else if (id == RT_stack_address)
		*result = address_of(thread, arguments[0], arguments[1]);
	else if (id == RT_stack_token || id == RT_stack_format)
		write_string(thread, arguments, id == RT_stack_format);
	else
		return false;
	return true;
}
