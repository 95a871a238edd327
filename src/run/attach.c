/* Has the providers arm their sites, and disarms them. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "run/parts.h"
#include "runtime/string.h"

enum {
	PROGRESS_AFTER_NS = 500 * 1000 * 1000,
	MOST_CLOSERS = 512,
	CLOSER_STACK_SIZE = 256 * 1024,
};

static int program(struct attachment *attachment, enum hook hook, struct error *error)
{
	return programs_load((struct runner *)attachment, hook, error);
}

static void keep(struct attachment *attachment, int fd)
{
	struct runner *runner = (struct runner *)attachment;
	struct session *session = runner->session;
	enum hook hook = runner_site(runner)->hook;

	vec_push_in(&session->arena, &session->links,
		    (struct link){ fd, hook == HOOK_KPROBE || hook == HOOK_UPROBE });
	if (session->attach_began_ns &&
	    monotonic_ns() - session->attach_began_ns > PROGRESS_AFTER_NS &&
	    isatty(STDERR_FILENO)) {
		fprintf(stderr, "\rAttaching probes: %zu\033[K\r", session->links.count);
		session->showed_progress = true;
	}
}

/* A count that goes up if a run of the handler is cut short, or if any of its records are lost. */
static u64 count_mishaps(const struct runner *runner)
{
	const struct control *control = runner->session->control;

	if (!runner->plan)
		return ((const struct frame *)heap_at(runner->session->own_frame))->failures;
	return READ_ONCE(control->errors) + READ_ONCE(control->losses[LOSS_RECORDS]) +
	       READ_ONCE(control->losses[LOSS_FRAME]) + READ_ONCE(control->losses[LOSS_LOCK]);
}

static const char *fire(struct attachment *attachment, size_t index UNUSED, const char *text)
{
	struct runner *runner = (struct runner *)attachment;
	struct session *session = runner->session;
	u64 mishaps = count_mishaps(runner);

	store_string(session->control->event_text, text, strlen(text), 0);
	text_truncate(&session->output.reply, 0);
	if (!session_fire(runner))
		return NULL;
	/* Its records may be behind one that another CPU is still writing. */
	for (u64 end = ring_end(&session->ring);
	     runner->plan && !ring_has_passed(&session->ring, end);)
		session_drain(session);
	return count_mishaps(runner) == mishaps && !session->failed ?
		       text_string(&session->output.reply) :
		       NULL;
}

static bool arm(struct runner *runner, struct error *error)
{
	struct session *session = runner->session;
	const struct site *site = runner_site(runner);

	if (runner->plan && site->trigger != TRIGGER_KERNEL &&
	    programs_load(runner, HOOK_RAW_TRACEPOINT, error) < 0)
		return false;
	runner->attachment = (struct attachment){
		.resolver = session->options->resolver,
		.loop = &session->loop,
		.sites = runner->handler->sites.items,
		.count = runner->handler->sites.count,
		.program = program,
		.keep = keep,
		.fire = fire,
	};
	return !site->provider->attach || site->provider->attach(&runner->attachment, error);
}

static bool attach(struct runner *runner)
{
	struct error error;

	if (runner->session->control->state == STATE_STOPPING || arm(runner, &error))
		return true;
	diag_error("ERROR", runner->handler->span, "%s", error.text);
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

static bool finish_attaching(struct session *session)
{
	struct map finished = { .arena = &session->arena };
	struct error error;

	for_each_runner(runner, session) {
		const struct provider *provider = runner_site(runner)->provider;

		if (!provider->finish_attaching || map_get_number(&finished, (uintptr_t)provider))
			continue;
		*map_put_number(&finished, (uintptr_t)provider) = runner;
		if (!provider->finish_attaching(session->options->resolver, &session->loop,
						&error)) {
			report_error("%s", error.text);
			return false;
		}
	}
	return true;
}

bool attach_all(struct session *session)
{
	bool attached = true;

	if (session->uses_kernel)
		allow_descriptors();
	session->attach_began_ns = monotonic_ns();
	for_each_runner(runner, session)
		if (attached && !runner_site(runner)->provider->runs_newest_first)
			attached = attach(runner);
	for (struct runner *runner = session->runners_end; attached && runner-- > session->runners;)
		if (runner_site(runner)->provider->runs_newest_first)
			attached = attach(runner);
	if (session->showed_progress)
		fputs("\033[K", stderr);
	session->attach_began_ns = 0;
	return attached && finish_attaching(session);
}

u64 attach_count_missed(struct session *session)
{
	const struct provider *asked = NULL;

	for_each_runner(runner, session)
		if (runner_site(runner)->provider->count_missed)
			asked = runner_site(runner)->provider;
	return asked ? asked->count_missed(session->options->resolver) : 0;
}

static int compare_links(const void *a, const void *b)
{
	return ((const struct link *)a)->fd - ((const struct link *)b)->fd;
}

/* Holds nothing but the slow links, and those only until spile has let go of its own copies. */
static _Noreturn void hold_slow_links(struct session *session, int until_closed)
{
	unsigned next = 0;
	char byte;

	vec_push_in(&session->arena, &session->links, (struct link){ until_closed, true });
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

/* Closing a link waits for a grace period, which those who wait at the same time share. */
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
 * handlers are mute by now, so another process is left to do that waiting.
 */
void detach_all(struct session *session)
{
	int ends[2] = { -1, -1 };
	bool any_slow = false;

	vec_for_each(link, &session->links)
		any_slow |= link->closes_slowly;
	if (any_slow && pipe2(ends, O_CLOEXEC) == 0 && fork() == 0)
		hold_slow_links(session, ends[0]);
	close_links(session);
	close_descriptor(&ends[0]);
	close_descriptor(&ends[1]);
}
