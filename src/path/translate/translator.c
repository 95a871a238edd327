/*
 * The source that runs threads from translated copies of their code, which log each branch.
 *
 * All translating is done here, in the recorder. The process gets only a piece of shared memory,
 * with the code, a log for each thread, and a doorbell to ring when a thread needs more code or
 * more room. A thread is inside the cache only while it runs: it leaves at each ptrace stop.
 */
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diag.h"
#include "path/tracer/machine.h"
#include "path/tracer/source.h"
#include "path/tracer/syscalls.h"
#include "path/translate/backend.h"
#include "sys/process.h"

enum {
	DEFAULT_CACHE_SIZE = 256 << 20,

	/* New code is asked for in bursts, and waking takes longer than translating. */
	RECORDER_SPIN_NS = 30 * 1000,
	THREAD_SPINS = 2000,
	SPIN_CREDIT_LIMIT = 16,
	SPIN_RETRY = 256, /* without credit, spinning is tried again after this many answers */
};

/* The .source_data of a space. That of a task is its struct cache_thread, or NULL. */
struct translation {
	struct cache *cache;	   /* the current one, or NULL */
	bool is_stepped;	   /* translating it has been given up */
	bool is_confined;	   /* it may be killed for a system call that is not its own */
	const struct task *locker; /* that is in mlockall(), which must find no cache */
	struct ranges leftovers;   /* of caches that are no longer used */
};

struct translator {
	struct path_writer *writer;
	const struct record_options *options;
	struct clock clock;

	/* A space has one current cache. Others are retired, and last until their threads stop. */
	VEC(struct cache *) caches;

	/*
	 * Spinning helps only while both sides have a processor. A spin that is answered earns
	 * credit, and one that times out loses it.
	 */
	u64 spin_end;
	int spin_credit;
	unsigned answers;
};

static void *create(const struct source_setup *setup, UNUSED struct error *error)
{
	struct translator *translator = xcalloc(1, sizeof(*translator));

	translator->writer = setup->writer;
	translator->options = setup->options;
	translator->clock = clock_start();
	return translator;
}

static void destroy(void *state)
{
	struct translator *translator = state;

	vec_free(&translator->caches);
	free(translator);
}

static struct translation *translation_of(struct traced_space *space)
{
	if (!space->source_data)
		space->source_data = xcalloc(1, sizeof(struct translation));
	return space->source_data;
}

static bool is_inside(const struct cache_thread *thread)
{
	return thread->task->source == &translator_source;
}

static void stop_thread(struct cache_thread *thread)
{
	if (is_inside(thread) && !thread->is_stopping)
		task_interrupt(thread->task);
	thread->is_stopping = true;
}

/* Frees a retired cache if no thread is inside it. */
static void sweep(struct translator *translator, struct cache *cache)
{
	struct translation *translation = translation_of(cache->space);

	if (translation->cache == cache)
		return;
	vec_for_each(thread, &cache->threads)
		if (is_inside(*thread))
			return;
	vec_for_each(thread, &cache->threads) {
		(*thread)->task->source_data = NULL;
		free(*thread);
	}
	vec_for_each(each, &translator->caches)
		if (*each == cache)
			*each = translator->caches.items[--translator->caches.count];
	cache_destroy(cache, &translation->leftovers);
	free(cache);
}

static void retire(struct translator *translator, struct translation *translation)
{
	struct cache *cache = translation->cache;

	if (!cache)
		return;
	translation->cache = NULL;
	vec_for_each(thread, &cache->threads)
		stop_thread(*thread);
	sweep(translator, cache);
}

/* Has every thread of the space stepped from now on. */
static void give_up(struct translator *translator, struct task *task, const char *why)
{
	struct translation *translation = translation_of(task->space);

	if (task->is_dying)
		return;
	if (!translation->is_stepped)
		report_warning("process %d is single-stepped, which is slow: %s", task->pid, why);
	translation->is_stepped = true;
	retire(translator, translation);
}

/*
 * Why the thread may not be translated, or NULL. A seccomp filter may kill it for the system calls
 * that translating needs, unless the recorder runs under the same one.
 */
static const char *confinement(const struct translator *translator, const struct task *task)
{
	const char *obstacle = backend_obstacle(task);
	long mode = process_status_number(task->tid, "Seccomp");

	if (obstacle)
		return obstacle;
	if (mode == 1)
		return "it is in seccomp's strict mode";
	if (mode && translator->options->source != RECORD_TRANSLATE && !task_may_be_injected(task))
		return "it has a seccomp filter\n"
		       "If that allows memfd_create, munlock, mremap and futex, use --source "
		       "translate.";
	return NULL;
}

static void check_confinement(struct translator *translator, struct task *task)
{
	const char *why = confinement(translator, task);

	if (task->syscall == SYS_prctl && task->arguments[0] == PR_SET_SYSCALL_USER_DISPATCH &&
	    task->arguments[1])
		why = "it intercepts its own system calls";
	if (why) {
		translation_of(task->space)->is_confined = true;
		give_up(translator, task, why);
	}
}

/* The cache counts against the recorder's limit on files, and the process's on memory. */
static u32 fitting_size(const struct translator *translator, const struct task *task)
{
	u64 size = MIN(translator->options->cache_size ?: DEFAULT_CACHE_SIZE, backend_cache_limit);
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
		size = MIN(size, limit.rlim_cur / 4);
	if (prlimit(task->pid, RLIMIT_AS, NULL, &limit) == 0)
		size = MIN(size, limit.rlim_cur / 32);
	return ROUND_UP(MAX(size, 2 * BLOCK_ROOM), PAGE_BYTES);
}

static bool create_cache(struct translator *translator, struct task *task, struct error *error)
{
	struct translation *translation = translation_of(task->space);
	struct cache *cache = xmalloc(sizeof(*cache));

	leftovers_unmap(&translation->leftovers, task);
	vec_push(&translator->caches, cache);
	if (!cache_create(cache, task, fitting_size(translator, task), translator->options,
			  error)) {
		sweep(translator, cache);
		return false;
	}
	translation->cache = cache;
	return true;
}

static bool create_thread(struct translator *translator, struct task *task, struct error *error)
{
	struct cache *cache = translation_of(task->space)->cache;
	int slot = share_take_slot(&cache->code.share, task, error);
	struct cache_thread *thread;

	if (slot < 0)
		return false;
	thread = task->source_data = xmalloc(sizeof(*thread));
	*thread = (struct cache_thread){ .task = task,
					 .cache = cache,
					 .writer = translator->writer,
					 .clock = &translator->clock,
					 .slot = slot,
					 .shared = cache->code.share.slots.items[slot].thread };
	vec_push(&cache->threads, thread);
	return true;
}

static void release_thread(struct translator *translator, struct task *task)
{
	struct cache_thread *thread = task->source_data;
	struct cache *cache;

	if (!thread)
		return;
	if (is_inside(thread)) { /* it died without stopping */
		cache_thread_read_log(thread);
		task->position = PLACE_UNKNOWN;
	}
	cache = thread->cache;
	vec_for_each(each, &cache->threads)
		if (*each == thread)
			*each = cache->threads.items[--cache->threads.count];
	cache->code.share.slots.items[thread->slot].is_taken = false;
	free(thread);
	task->source_data = NULL;
	sweep(translator, cache);
}

/* Gives the thread a slot in its space's current cache. */
static bool admit(struct translator *translator, struct task *task)
{
	struct translation *translation = translation_of(task->space);
	const struct cache_thread *thread;
	struct error error;

	if (translation->cache && cache_is_full(translation->cache))
		retire(translator, translation);
	if ((thread = task->source_data) && thread->cache == translation->cache)
		return true;
	release_thread(translator, task);
	check_confinement(translator, task);
	if (translation->is_stepped)
		return false;
	if ((translation->cache || create_cache(translator, task, &error)) &&
	    create_thread(translator, task, &error))
		return true;
	give_up(translator, task, error.text);
	return false;
}

/* Takes every thread out of a cache now. Their stops stay queued for the tracer. */
static void evict(struct translator *translator, struct cache *cache)
{
	struct translation *translation = translation_of(cache->space);

	if (translation->cache == cache)
		translation->cache = NULL;
	vec_for_each(thread, &cache->threads)
		stop_thread(*thread);
	vec_for_each(thread, &cache->threads) {
		struct task *task = (*thread)->task;

		if (!is_inside(*thread))
			continue;
		if (task_await_report(task) && task_read_registers(task)) {
			cache_thread_read_log(*thread);
			cache_thread_leave(*thread);
			task_write_registers(task);
		}
		task->source = NULL;
	}
	sweep(translator, cache);
}

static void remove_caches(struct translator *translator, struct task *task)
{
	for (size_t i = translator->caches.count; i--;)
		if (translator->caches.items[i]->space == task->space)
			evict(translator, translator->caches.items[i]);
	leftovers_unmap(&translation_of(task->space)->leftovers, task);
}

/* A thread that is at a system call was stopped for it, and is left to make it natively. */
static bool resume(void *state, struct task *task)
{
	struct translation *translation = translation_of(task->space);
	struct cache_entrance entrance;
	struct rseq_section section;

	if (translation->locker == task)
		translation->locker = NULL;
	if (translation->is_stepped || translation->locker)
		return false;
	if (task->instruction.kind == INSTRUCTION_SYSCALL) {
		if (task->registers.TRACEE_CALL == SYS_mlockall) {
			translation->locker = task;
			remove_caches(state, task);
		}
		return false;
	}
	/* The cache may not have recognized this sequence, which is now to be run again. */
	if (rseq_is_armed(task, &section)) {
		if (translation->cache)
			cache_add_section(translation->cache, &section);
		rseq_abort(task, &section);
		task_fetch_instruction(task);
	}
	if (!backend_can_enter(task) || !admit(state, task))
		return false;
	entrance = cache_enter(translation->cache, task->tid, machine_pc(task));
	if (!entrance.block)
		return false;
	throttle_count(task, THROTTLE_STEPS);
	cache_thread_enter(task->source_data, entrance);
	path_stream_wait(task->stream, monotonic_ns());
	task->source = &translator_source;
	if (task->owes_stop)
		task_interrupt(task);
	task_resume(task, PTRACE_CONT, 0);
	return true;
}

/* Whether the thread's own instruction raised @signal. If so, @info has the details. */
static bool is_fault(const struct task *task, int signal, siginfo_t *info)
{
	const u32 faults = 1U << SIGILL | 1U << SIGFPE | 1U << SIGSEGV | 1U << SIGBUS |
			   1U << SIGTRAP | 1U << SIGSYS;

	return signal < 32 && faults & 1U << signal &&
	       ptrace(PTRACE_GETSIGINFO, task->tid, 0, info) == 0 && info->si_code > 0;
}

static const char *why_helper_failed(const siginfo_t *info)
{
	if (info->si_signo == SIGSYS)
		return "it may not use futexes";
	return info->si_code == SI_KERNEL ? "it may not read the time-stamp counter" :
					    "it has changed the memory of its code cache";
}

static bool stopped(void *state, struct task *task, struct task_stop *stop)
{
	if (task->source != &translator_source)
		return true;

	struct cache_thread *thread = task->source_data;
	u64 cache_pc = machine_pc(task);
	bool was_in_helper;
	siginfo_t info;

	cache_thread_read_log(thread);
	was_in_helper = cache_thread_leave(thread);
	task->source = NULL;
	sweep(state, thread->cache);
	if (!is_fault(task, stop->delivered, &info))
		return true;
	/* It is stepped while it checks alignment. A fault of its own then comes again. */
	if (stop->delivered == SIGBUS && info.si_code == BUS_ADRALN && !backend_can_enter(task)) {
		stop->delivered = 0;
	} else if (was_in_helper && stop->delivered != SIGTRAP) {
		translation_of(task->space)->is_confined = true;
		give_up(state, task, why_helper_failed(&info));
		stop->delivered = 0;
	} else if ((uintptr_t)info.si_addr == cache_pc) {
		info.si_addr = (void *)(uintptr_t)machine_pc(task);
		ptrace(PTRACE_SETSIGINFO, task->tid, 0, &info);
	}
	return true;
}

/* The last thread to leave the cache takes it out of the process. */
static void detaches(void *state, struct task *task)
{
	struct translation *translation = translation_of(task->space);

	retire(state, translation);
	if (translation->leftovers.count && !translation->is_confined && !confinement(state, task))
		leftovers_unmap(&translation->leftovers, task);
}

static void leaves_space(void *state, struct task *task)
{
	struct translation *translation = translation_of(task->space);

	release_thread(state, task);
	if (translation->locker == task)
		translation->locker = NULL;
	if (task->space->users > 1)
		return;
	retire(state, translation);
	vec_free(&translation->leftovers);
	free(translation);
}

static void code_changed(void *state)
{
	struct translator *translator = state;

	/* Retiring may remove a cache from the list, and move the last one into its place. */
	for (size_t i = translator->caches.count; i--;) {
		struct translation *translation =
			translation_of(translator->caches.items[i]->space);

		if (translation->cache == translator->caches.items[i])
			retire(translator, translation);
	}
}

/* The program does not know of the cache, and may be about to map something over it. */
static void syscall_enters(void *state, struct task *task, UNUSED long number)
{
	struct translator *translator = state;
	struct range ranges[2];

	for (size_t r = syscall_remaps(task, 0, ranges); r--;) {
		for (size_t i = translator->caches.count; i--;) {
			struct cache *cache = translator->caches.items[i];

			if (cache->space == task->space &&
			    share_overlaps(&cache->code.share, ranges[r]))
				evict(translator, cache);
		}
		leftovers_remove(&translation_of(task->space)->leftovers, ranges[r]);
	}
}

static void remapped(UNUSED void *state, struct traced_space *space, struct range range)
{
	struct cache *cache = translation_of(space)->cache;

	if (cache)
		cache_forget(cache, range);
}

static void syscall_exits(void *state, struct task *task, UNUSED s64 result)
{
	if (syscall_may_confine(task))
		check_confinement(state, task);
	if (syscall_limits_memory(task))
		retire(state, translation_of(task->space));
}

static bool owns(UNUSED void *state, const struct task *task, u64 address)
{
	const struct cache *cache = translation_of(task->space)->cache;

	return cache && share_overlaps(&cache->code.share, (struct range){ address, address + 1 });
}

/* Makes the link that the thread waits for. Fails if it must be stopped instead. */
static bool make_link(struct cache_thread *thread)
{
	struct shared_thread *shared = thread->shared;
	struct cache *cache = thread->cache;
	struct code_mark mark;
	u32 offset;

	if (!cache_find_mark(cache, shared->link, &mark))
		return false;
	if (mark.kind == MARK_INDIRECT)
		return cache_link_landing(cache, thread->task->tid, shared->target);
	if (mark.kind != MARK_EXIT)
		return false;
	offset = cache_link_exit(cache, thread->task->tid, mark.value);
	if (offset)
		backend_answer(thread, offset);
	return offset;
}

static void expect_more(struct translator *translator, struct cache *cache)
{
	bool spins = translator->spin_credit > 0 || ++translator->answers % SPIN_RETRY < 2;

	cache->code.share.header->spins = spins ? THREAD_SPINS : 0;
	translator->spin_end = spins ? monotonic_ns() + RECORDER_SPIN_NS : 0;
}

static void answer(struct translator *translator, struct cache_thread *thread)
{
	struct shared_thread *shared = thread->shared;
	bool has_asked = __atomic_load_n(&shared->request, __ATOMIC_ACQUIRE) != REQUEST_NONE;

	if (!has_asked || shared->wants_room)
		cache_thread_read_log(thread);
	if (!has_asked || thread->is_stopping)
		return;
	if (!shared->wants_room) {
		if (!make_link(thread)) {
			stop_thread(thread);
			return;
		}
		if (translator->spin_end)
			translator->spin_credit =
				MIN(translator->spin_credit + 1, SPIN_CREDIT_LIMIT);
		expect_more(translator, thread->cache);
	}
	if (__atomic_exchange_n(&shared->request, REQUEST_NONE, __ATOMIC_RELEASE) ==
	    REQUEST_SLEEPING)
		syscall(SYS_futex, &shared->request, FUTEX_WAKE, 1);
}

static bool serve(void *state)
{
	struct translator *translator = state;
	bool has_rung = false;

	vec_for_each(each, &translator->caches) {
		struct shared_header *header = (*each)->code.share.header;
		u32 bell = __atomic_load_n(&header->bell, __ATOMIC_ACQUIRE);

		if (header->asleep)
			header->asleep = false;
		if (bell == (*each)->bell)
			continue;
		(*each)->bell = bell;
		has_rung = true;
		vec_for_each(thread, &(*each)->threads)
			if (is_inside(*thread))
				answer(translator, *thread);
	}
	if (!has_rung && translator->spin_end && monotonic_ns() > translator->spin_end) {
		translator->spin_end = 0;
		translator->spin_credit = MAX(translator->spin_credit - 2, 0);
	}
	return has_rung || translator->spin_end;
}

/* Even those of threads that have not rung. */
static void read_all_logs(void *state)
{
	struct translator *translator = state;

	vec_for_each(each, &translator->caches)
		vec_for_each(thread, &(*each)->threads)
			if (is_inside(*thread))
				cache_thread_read_log(*thread);
}

static void add_doorbells(void *state, struct doorbells *doorbells)
{
	struct translator *translator = state;

	vec_for_each(cache, &translator->caches) {
		struct shared_header *header = (*cache)->code.share.header;

		__atomic_store_n(&header->asleep, true, __ATOMIC_SEQ_CST);
		doorbells_add(doorbells, &header->bell, (*cache)->bell);
	}
}

const struct path_source translator_source = {
	.create = create,
	.destroy = destroy,
	.leaves_space = leaves_space,
	.detaches = detaches,
	.resume = resume,
	.stopped = stopped,
	.syscall_enters = syscall_enters,
	.syscall_exits = syscall_exits,
	.remapped = remapped,
	.code_changed = code_changed,
	.owns = owns,
	.serve = serve,
	.add_doorbells = add_doorbells,
	.tick = read_all_logs,
};
