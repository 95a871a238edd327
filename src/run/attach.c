/* Loads the handlers, has the providers attach them to their sites, and detaches them. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "run/state.h"
#include "runtime/string.h"

enum {
	PROGRESS_AFTER_NS = 500 * 1000 * 1000,
	PROGRESS_EVERY_NS = 100 * 1000 * 1000,
	MOST_CLOSERS = 512,
	CLOSER_STACK_SIZE = 256 * 1024,
};

void attach_keep(struct session *session, struct probe_link link)
{
	vec_push_in(&session->arena, &session->links, link);
}

static bool proceed(struct attachment *attachment, size_t done)
{
	struct session *session = ((struct active_handler *)attachment)->session;
	struct attach_progress *progress = &session->progress;
	u64 now = monotonic_ns();

	if (progress->due_ns && now > progress->due_ns) {
		fprintf(stderr, "\rAttaching probes: %zu of %zu\033[K\r", progress->done + done,
			progress->total);
		progress->due_ns = now + PROGRESS_EVERY_NS;
		progress->is_shown = true;
	}
	return READ_ONCE(session->control->state) != STATE_STOPPING;
}

static const char *fire(struct attachment *attachment, size_t index UNUSED, const char *text)
{
	struct active_handler *handler = (struct active_handler *)attachment;
	struct session *session = handler->session;
	u64 failures = handler->executor->count_failures(handler);

	store_string(session->control->event_text, text, strlen(text), 0);
	text_truncate(&session->output.reply, 0);
	if (!session_fire(handler))
		return NULL;
	return handler->executor->count_failures(handler) == failures && !session->failed ?
		       text_string(&session->output.reply) :
		       NULL;
}

static void note_needs(struct attachment *attachment, const struct ir_handler *ir)
{
	ir_for_each_instruction(instruction, ir)
		attachment->takes_kernel_stack |=
			instruction->opcode == IR_ROUTINE && instruction->number == RT_stack_kernel;
	attachment->context_words = ir_context_words(ir);
}

static bool attach(struct active_handler *handler, struct span *place, struct error *error)
{
	struct session *session = handler->session;
	const struct provider *provider = first_site(handler)->provider;

	handler->attachment = (struct attachment){
		.resolver = session->options->resolver,
		.loop = &session->loop,
		.sites = handler->compiled->sites.items,
		.count = handler->compiled->sites.count,
		.proceed = proceed,
		.fire = fire,
	};
	if (!proceed(&handler->attachment, 0))
		return true;
	note_needs(&handler->attachment, &handler->compiled->ir);
	if ((!handler->executor->load || handler->executor->load(handler, error)) &&
	    (!provider->attach || provider->attach(&handler->attachment, error))) {
		session->progress.done += handler->attachment.count;
		return true;
	}
	*place = handler->compiled->span;
	return false;
}

/* Many kinds of site take a descriptor or two each. */
static void allow_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static bool finish_attaching(struct session *session, struct error *error)
{
	struct map finished = { .arena = &session->arena };

	vec_for_each(handler, &session->handlers) {
		const struct provider *provider = first_site(handler)->provider;

		if (!provider->finish_attaching || map_get_number(&finished, (uintptr_t)provider))
			continue;
		*map_put_number(&finished, (uintptr_t)provider) = handler;
		if (!provider->finish_attaching(session->options->resolver, &session->loop, error))
			return false;
	}
	return true;
}

bool attach_all(struct session *session, struct span *place, struct error *error)
{
	bool attached = true;

	if (session->is_concurrent)
		allow_descriptors();
	if (isatty(STDERR_FILENO))
		session->progress.due_ns = monotonic_ns() + PROGRESS_AFTER_NS;
	vec_for_each(handler, &session->handlers)
		session->progress.total += handler->compiled->sites.count;
	vec_for_each(handler, &session->handlers)
		if (attached && !first_site(handler)->provider->runs_newest_first)
			attached = attach(handler, place, error);
	for (size_t i = session->handlers.count; attached && i--;)
		if (first_site(&session->handlers.items[i])->provider->runs_newest_first)
			attached = attach(&session->handlers.items[i], place, error);
	if (session->progress.is_shown)
		fputs("\033[K", stderr);
	session->progress.due_ns = 0;
	return attached && finish_attaching(session, error);
}

static int compare_links(const void *a, const void *b)
{
	return ((const struct probe_link *)a)->fd - ((const struct probe_link *)b)->fd;
}

/* In a child: closes all but the slow links, and exits once spile has closed its copies. */
static _Noreturn void keep_slow_links_open(struct session *session, int until_closed)
{
	unsigned next = 0;
	char byte;

	vec_push_in(&session->arena, &session->links, (struct probe_link){ until_closed, true });
	vec_sort(&session->links, compare_links);
	vec_for_each(link, &session->links) {
		if (link->closes_slowly && (unsigned)link->fd > next)
			close_range(next, link->fd - 1, 0);
		if (link->closes_slowly)
			next = link->fd + 1;
	}
	close_range(next, ~0U, 0);
	if (chdir("/") == 0)
		while (read(until_closed, &byte, 1) < 0 && errno == EINTR)
			continue;
	_exit(0);
}

static void *close_some(void *data)
{
	struct session *session = data;

	for (ssize_t i; (i = (ssize_t)__sync_sub_and_fetch(&session->links.count, 1)) >= 0;)
		close(session->links.items[i].fd);
	return NULL;
}

/* Closing a link waits for an RCU grace period, which threads that wait together share. */
static void close_links(struct session *session)
{
	size_t wanted = MIN(session->links.count, MOST_CLOSERS), count = 0;
	pthread_t closers[MOST_CLOSERS];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, CLOSER_STACK_SIZE);
	while (count + 1 < wanted && !pthread_create(&closers[count], &small, close_some, session))
		count++;
	pthread_attr_destroy(&small);
	close_some(session);
	while (count)
		pthread_join(closers[--count], NULL);
	session->links.count = 0;
}

/*
 * The kernel takes a tenth of a second to remove each perf kprobe or uprobe, one at a time. Their
 * handlers do nothing by now, so another process is left to do that waiting.
 */
void detach_all(struct session *session)
{
	int ends[2] = { -1, -1 };
	bool any_slow = false;

	vec_for_each(link, &session->links)
		any_slow |= link->closes_slowly;
	if (any_slow && pipe2(ends, O_CLOEXEC) == 0 && fork() == 0)
		keep_slow_links_open(session, ends[0]);
	close_links(session);
	close_descriptor(&ends[0]);
	close_descriptor(&ends[1]);
}
