/*
 * Turns branches into the entering and leaving of functions, by keeping each thread's stack. It
 * follows tail calls, longjmp, exceptions and signal handlers, and puts the kernel's calls on top
 * of the user's. The observer sees only the frames that the view's options select: those in the
 * chosen objects, at or under a chosen function, and cut to the range of time.
 */
#pragma once

#include "path/view/view.h"

struct call_frame {
	const struct code_function *function;
	bool was_called; /* false if it was already running when first seen */
	u64 start, end;
	u64 waited_before, waited; /* for the recorder: by its thread before it began, and in it */
	u64 nested_time;	   /* spent in the frames that it called, without waits */
	void *data;		   /* the observer's; NULL at first */
};

/* How long a frame that has ended took, without its waits for the recorder. */
static inline u64 frame_time(const struct call_frame *frame)
{
	return frame->end - frame->start - MIN(frame->waited, frame->end - frame->start);
}

/* The selected frames, outermost first. The last is the one being entered or left. */
struct frame_stack {
	const struct path_thread *thread;
	VEC(struct call_frame) frames;
};

struct frame_observer {
	void (*enter)(void *context, struct frame_stack *stack); /* may be NULL */
	void (*leave)(void *context, struct frame_stack *stack);
	void (*note)(void *context, const struct path_event *note); /* may be NULL */

	/* The code before @event ran in the last frame. It may be NULL. */
	void (*run)(void *context, struct frame_stack *stack, const struct path_event *event);
};

/* Reads all of @view. Each frame that is entered is left. */
void frames_walk(struct path_view *view, const struct frame_observer *observer, void *context);
