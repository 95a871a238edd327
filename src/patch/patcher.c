/* The patcher's thread: attaching, its loop, and leaving. */
#include <unistd.h>

#include "patch/state.h"

/* How long a thread that will not stop, such as one that waits for a disk, can delay leaving. */
#define LEAVE_PATIENCE_NS (5 * 1000 * 1000 * 1000ULL)

static bool is_traced(const struct patcher *patcher, int pid)
{
	vec_for_each(space, &patcher->spaces)
		if ((*space)->process.pid == pid)
			return true;
	return false;
}

static bool attach(struct patcher *patcher, int pid, struct error *error)
{
	struct patch_space *space = space_new(patcher, pid);
	bool is_seized = space_seize(space, error);

	space->is_unstarted = patcher->child;
	space->is_attaching = !patcher->child;
	space->is_refused = !is_seized;
	if (space->tasks.count)
		return is_seized;
	space_advance(space);
	return is_seized && fail_with(false, error, ESRCH, "cannot attach to process %d", pid);
}

/* A child that is born after its parent was seized is reported, so this comes to an end. */
static void attach_descendants(struct patcher *patcher)
{
	const struct patch_options *options = &patcher->options;
	CLEANUP(map_free) struct map tried = {};
	struct error error;

	map_add_number(&tried, getpid());
	for (size_t known = 0; known != tried.count;) {
		AUTO_VEC struct process_list all = {};

		known = tried.count;
		process_list_all(&all);
		vec_for_each(each, &all)
			if (is_traced(patcher, each->parent) && !is_traced(patcher, each->pid) &&
			    map_add_number(&tried, each->pid) &&
			    !attach(patcher, each->pid, &error) && error.code != ESRCH &&
			    kill(each->pid, 0) == 0)
				options->client->refuse(options->data, each->pid, NULL, error.text);
	}
}

static bool is_attaching(const struct patcher *patcher)
{
	vec_for_each(space, &patcher->spaces)
		if ((*space)->is_attaching)
			return true;
	return false;
}

static void serve(struct patcher *patcher)
{
	siginfo_t report;

	if (doorbell_wait(0, &report))
		events_handle(patcher, &report);
	else
		events_poll(patcher);
}

static void leave(struct patcher *patcher)
{
	u64 deadline = monotonic_ns() + LEAVE_PATIENCE_NS;

	patcher->is_leaving = true;
	vec_for_each(space, &patcher->spaces) {
		if ((*space)->status)
			__atomic_store_n(&(*space)->status->owner, 0, __ATOMIC_SEQ_CST);
		space_want_hold(*space);
	}
	while (patcher->spaces.count && monotonic_ns() < deadline)
		serve(patcher);
	/* Forks are later in the list than the parents that they keep alive. */
	while (patcher->spaces.count) {
		struct patch_space *space = *vec_last(&patcher->spaces);

		if (space->modules.count)
			patcher->options.client->refuse(
				patcher->options.data, space->process.pid, NULL,
				"a thread would not stop, so its jumps stay, and call nothing");
		space_abandon(space);
	}
}

static void *run(void *data)
{
	struct patcher *patcher = data;

	patcher->doorbell = doorbell_create();
	patcher->has_failed = !attach(patcher, patcher->options.pid, &patcher->failure);
	if (!patcher->has_failed && !patcher->child)
		attach_descendants(patcher);
	while (!patcher->has_failed && is_attaching(patcher))
		serve(patcher);
	patcher->has_started = true;
	sem_post(&patcher->started);
	while (!patcher->has_failed && !patcher->is_asked_to_stop)
		serve(patcher);
	leave(patcher);
	doorbell_destroy(patcher->doorbell);
	return NULL;
}

static void patcher_free(struct patcher *patcher)
{
	files_free(patcher);
	map_free(&patcher->tasks);
	map_free(&patcher->orphans);
	vec_free(&patcher->spaces);
	arena_free(&patcher->arena);
	free(patcher);
}

/* The new thread begins with every signal blocked, so that spile's own go to its other threads. */
static bool start_thread(struct patcher *patcher, struct error *error)
{
	sigset_t all, before;

	sem_init(&patcher->started, false, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int code = pthread_create(&patcher->thread, NULL, run, patcher);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code)
		return fail_with(false, error, code, "cannot start a thread");
	TEMP_FAILURE_RETRY(sem_wait(&patcher->started));
	if (patcher->has_failed) {
		pthread_join(patcher->thread, NULL);
		*error = patcher->failure;
	}
	return !patcher->has_failed;
}

struct patcher *patcher_start(const struct patch_options *options, struct error *error)
{
	struct patcher *patcher = xcalloc(1, sizeof(*patcher));
	struct arena *arena = &patcher->arena;

	patcher->options = *options;
	if (options->site_count)
		patcher->options.sites = arena_copy(arena, options->sites,
						    options->site_count * sizeof(*options->sites));
	if (options->syscall_count)
		patcher->options.syscalls =
			arena_copy(arena, options->syscalls, options->syscall_count * sizeof(long));
	if (options->child) {
		patcher->options.pid = options->child->pid;
		patcher->child = options->child->shared;
	}
	patcher->own_filters = process_status_number(getpid(), "Seccomp_filters");
	if (files_add_sites(patcher, error) && start_thread(patcher, error))
		return patcher;
	patcher_free(patcher);
	return NULL;
}

u64 patcher_stop(struct patcher *patcher)
{
	patcher->is_asked_to_stop = true;
	doorbell_wake(patcher->thread);
	pthread_join(patcher->thread, NULL);

	u64 missed = patcher->missed;

	patcher_free(patcher);
	return missed;
}
