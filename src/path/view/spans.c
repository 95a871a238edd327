#include "path/view/spans.h"

#include "base/search.h"
#include "path/view/frames.h"

enum {
	SAMPLE_LIMIT = 4096
};

struct surveyor {
	struct span_survey survey;
	size_t wanted;
	struct map ordinals; /* the last of each function */
	struct call_spans sample;
	u64 stride; /* between the calls in the sample */
};

static int slowest_first(const void *a, const void *b)
{
	const struct call_span *left = a, *right = b;

	return compare_u64(right->time, left->time) ?: compare_u64(left->start, right->start);
}

static void keep_slowest(struct surveyor *surveyor)
{
	struct call_spans *slowest = &surveyor->survey.slowest;

	vec_sort(slowest, slowest_first);
	slowest->count = MIN(slowest->count, surveyor->wanted);
}

static void add_to_sample(struct surveyor *surveyor, struct call_span span)
{
	struct call_spans *sample = &surveyor->sample;

	vec_push(sample, span);
	if (sample->count < SAMPLE_LIMIT)
		return;
	sample->count /= 2;
	for (size_t i = 0; i < sample->count; i++)
		sample->items[i] = sample->items[2 * i];
	surveyor->stride *= 2;
}

static void on_enter(void *context, struct frame_stack *stack)
{
	struct surveyor *surveyor = context;
	struct call_frame *frame = vec_last(&stack->frames);

	if (stack->frames.count > 1 || !frame->was_called || !frame->function->is_selected)
		return;

	void **ordinal = map_put_number(&surveyor->ordinals, (uintptr_t)frame->function);

	frame->data = *ordinal = (void *)((uintptr_t)*ordinal + 1);
}

static void on_leave(void *context, struct frame_stack *stack)
{
	struct surveyor *surveyor = context;
	const struct call_frame *frame = vec_last(&stack->frames);
	struct call_span span = { frame->function, (uintptr_t)frame->data, frame->start,
				  frame->end,	   frame_time(frame),	   stack->thread->tid };

	if (!span.ordinal)
		return;
	if (surveyor->survey.count++ % surveyor->stride == 0)
		add_to_sample(surveyor, span);
	vec_push(&surveyor->survey.slowest, span);
	if (surveyor->survey.slowest.count > 2 * surveyor->wanted + SAMPLE_LIMIT)
		keep_slowest(surveyor);
}

struct span_survey spans_survey(struct path_view *view, size_t slowest)
{
	static const struct frame_observer observer = { on_enter, .leave = on_leave };
	struct surveyor surveyor = { .wanted = slowest, .stride = 1 };

	frames_walk(view, &observer, &surveyor);
	keep_slowest(&surveyor);
	vec_sort(&surveyor.sample, slowest_first);
	if (surveyor.sample.count)
		surveyor.survey.usual = surveyor.sample.items[surveyor.sample.count / 2];
	vec_free(&surveyor.sample);
	map_free(&surveyor.ordinals);
	return surveyor.survey;
}
