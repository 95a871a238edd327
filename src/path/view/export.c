/* A timeline in the Trace Event Format, which Perfetto opens: one slice for each call. */
#include "base/json.h"
#include "path/view/frames.h"
#include "path/view/words.h"

struct timeline {
	struct path_view view;
	bool has_events;
};

/* Leaves the event's object open. The format counts in microseconds. */
static struct text *begin_event(struct timeline *timeline, char phase,
				const struct path_thread *thread, u64 time)
{
	struct text *out = &timeline->view.out;

	view_flush_if_full(&timeline->view);
	text_printf(out, "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u",
		    timeline->has_events ? "," : "", phase, thread->pid, thread->tid, time / 1000,
		    (unsigned)(time % 1000));
	timeline->has_events = true;
	return out;
}

/* Some viewers drop the end of a slice unless it has the name too. */
static void add_boundary(struct timeline *timeline, char phase, const struct path_thread *thread,
			 struct call_frame *frame)
{
	const struct code_object *object = frame->function->object;
	struct text *out =
		begin_event(timeline, phase, thread, phase == 'B' ? frame->start : frame->end);

	json_add_member(out, "name", frame->function->name);
	json_add_member(out, "cat", object ? object->name : "?");
	if (phase == 'E' && frame->waited)
		text_printf(out, ",\"args\":{\"waited_us\":%.3f}", frame->waited / 1e3);
	text_add_char(out, '}');
	frame->data = timeline;
}

/* A slice is begun only once it, or one inside it, has turned out to be long enough. */
static void on_leave(void *context, struct frame_stack *stack)
{
	struct timeline *timeline = context;
	struct call_frame *last = vec_last(&stack->frames), *first = last + 1;

	if (frame_time(last) < timeline->view.options->least_duration)
		return;
	while (first > stack->frames.items && !first[-1].data)
		first--;
	for (; first <= last; first++)
		add_boundary(timeline, 'B', stack->thread, first);
	add_boundary(timeline, 'E', stack->thread, last);
}

static void add_name(struct timeline *timeline, const struct path_thread *thread, const char *what,
		     const char *name)
{
	struct text *out = begin_event(timeline, 'M', thread, 0);

	text_printf(out, ",\"name\":\"%s_name\",\"args\":{\"name\":", what);
	json_add_string(out, name);
	text_add_string(out, "}}");
}

static void on_note(void *context, const struct path_event *note)
{
	struct timeline *timeline = context;
	AUTO_TEXT struct text summary = {};
	struct text *out;

	if (note->kind == PATH_START || note->kind == PATH_EXEC) {
		const char *name = note->kind == PATH_EXEC ? basename(note->text) : note->text;

		add_name(timeline, note->thread, "thread", name);
		if (note->thread->pid == note->thread->tid)
			add_name(timeline, note->thread, "process", name);
	}
	words_add_summary(&summary, note);
	out = begin_event(timeline, 'i', note->thread, note->time);
	text_add_string(out, ",\"s\":\"t\",\"name\":");
	json_add_string(out, text_string(&summary));
	text_add_char(out, '}');
}

int view_export(const struct view_options *options)
{
	static const struct frame_observer observer = { .leave = on_leave, .note = on_note };
	struct timeline timeline = {};
	struct path_view *view = &timeline.view;

	if (view_start(view, options, true) && view_open(view, options->files.items[0])) {
		text_add_string(&view->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
		frames_walk(view, &observer, &timeline);
		text_add_string(&view->out, "\n]}\n");
	}
	return view_finish(view);
}
