#include "sys/loop.h"

#include <poll.h>

void loop_watch(struct loop *loop, int fd, loop_callback *callback, void *data)
{
	vec_push(&loop->sources, (struct loop_source){ fd, UINT64_MAX, callback, data });
}

void loop_at(struct loop *loop, u64 deadline_ns, loop_callback *callback, void *data)
{
	vec_push(&loop->sources, (struct loop_source){ -1, deadline_ns, callback, data });
}

static void remove_source(struct loop *loop, struct loop_source *source)
{
	memmove(source, source + 1, (vec_last(&loop->sources) - source) * sizeof(*source));
	loop->sources.count--;
}

static struct loop_source *find_descriptor(const struct loop *loop, int fd)
{
	vec_for_each(source, &loop->sources)
		if (source->fd == fd)
			return source;
	return NULL;
}

void loop_forget(struct loop *loop, int fd)
{
	struct loop_source *source = find_descriptor(loop, fd);

	if (source)
		remove_source(loop, source);
}

static struct loop_source *earliest_timer(const struct loop *loop)
{
	struct loop_source *earliest = NULL;

	vec_for_each(source, &loop->sources)
		if (source->fd < 0 && (!earliest || source->deadline_ns < earliest->deadline_ns))
			earliest = source;
	return earliest;
}

void loop_turn(struct loop *loop)
{
	AUTO_FREE struct pollfd *polled = xcalloc(loop->sources.count, sizeof(*polled));
	struct loop_source *timer = earliest_timer(loop);
	u64 now = monotonic_ns();
	u64 wait = timer && timer->deadline_ns > now ? timer->deadline_ns - now : 0;
	struct timespec timeout = { (time_t)(wait / 1000000000), (long)(wait % 1000000000) };
	nfds_t count = 0;

	vec_for_each(source, &loop->sources)
		if (source->fd >= 0)
			polled[count++] = (struct pollfd){ .fd = source->fd, .events = POLLIN };
	ppoll(polled, count, timer ? &timeout : NULL, NULL);

	for (nfds_t i = 0; i < count; i++) {
		struct loop_source *source = find_descriptor(loop, polled[i].fd);

		if (source && polled[i].revents)
			source->callback(source->data);
	}

	timer = earliest_timer(loop);
	if (timer && timer->deadline_ns <= monotonic_ns()) {
		struct loop_source due = *timer;

		remove_source(loop, timer);
		due.callback(due.data);
	}
}

void loop_free(struct loop *loop)
{
	vec_free(&loop->sources);
}
