#include "path/translate/translator.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diag.h"
#include "path/record/machine.h"
#include "path/translate/runner.h"
#include "sys/process.h"

enum {
	DEFAULT_CACHE_SIZE = 256 << 20,

	/* New code is asked for in bursts, and waking takes longer than translating. */
	RECORDER_SPIN_NS = 30 * 1000,
	THREAD_SPINS = 2000,
	TRUST_LIMIT = 16,
	TRUST_RETRY = 256,
};

/* A cache and the threads that have a slot in it. */
struct tenancy {
	struct cache cache;
	VEC(struct runner *) runners;
	u32 bell; /* as last seen */
};

struct translator {
	struct path_writer *writer;
	struct translator_options options;
	struct clock clock;
	long own_filters;

	/* A space has one current cache. Others are retired, and last until their threads stop. */
	VEC(struct tenancy *) tenancies;

	/* Spinning pays only while both sides have a processor. .trust says how well it has. */
	u64 spin_end;
	int trust;
	unsigned answers;
};

bool translator_is_available(void)
{
	return true;
}

struct translator *translator_create(struct path_writer *writer,
				     const struct translator_options *options)
{
	struct translator *translator = xcalloc(1, sizeof(*translator));

	translator->writer = writer;
	translator->options = *options;
	translator->options.cache_size = options->cache_size ?: DEFAULT_CACHE_SIZE;
	translator->clock = clock_start();
	translator->own_filters = process_status_number(getpid(), "Seccomp_filters");
	return translator;
}

void translator_destroy(struct translator *translator)
{
	vec_free(&translator->tenancies);
	free(translator);
}

static struct tenancy *tenancy_of(struct cache *cache)
{
	return (struct tenancy *)cache;
}

static void read_log(struct translator *translator, struct runner *runner)
{
	runner_read_log(runner, translator->writer, &translator->clock);
}

static bool is_inside(const struct runner *runner)
{
	return runner->task->state == TASK_TRANSLATED;
}

static void stop_runner(struct runner *runner)
{
	if (is_inside(runner) && !runner->is_stopping)
		task_interrupt(runner->task);
	runner->is_stopping = true;
}

/* Frees a retired cache if no thread is inside it. */
static void sweep(struct translator *translator, struct tenancy *tenancy)
{
	if (tenancy->cache.space->cache == &tenancy->cache)
		return;
	vec_for_each(runner, &tenancy->runners)
		if (is_inside(*runner))
			return;
	vec_for_each(runner, &tenancy->runners) {
		(*runner)->task->runner = NULL;
		free(*runner);
	}
	vec_for_each(each, &translator->tenancies)
		if (*each == tenancy)
			*each = translator->tenancies.items[--translator->tenancies.count];
	cache_destroy(&tenancy->cache);
	vec_free(&tenancy->runners);
	free(tenancy);
}

static void retire(struct translator *translator, struct space *space)
{
	struct tenancy *tenancy = tenancy_of(space->cache);

	if (!tenancy)
		return;
	space->cache = NULL;
	vec_for_each(runner, &tenancy->runners)
		stop_runner(*runner);
	sweep(translator, tenancy);
}

/* Has every thread of the space stepped from now on. */
static void give_up(struct translator *translator, struct task *task, const char *why)
{
	if (task->is_dying)
		return;
	if (!task->space->untranslatable)
		report_warning("process %d is single-stepped, which is slow: %s", task->pid, why);
	task->space->untranslatable = true;
	retire(translator, task->space);
}

/* A filter may kill a process for the calls that translating needs. The recorder's own does not. */
static const char *confinement(const struct translator *translator, const struct task *task)
{
	AUTO_FREE char *features = process_status(task->tid, "x86_Thread_features");
	long mode = process_status_number(task->tid, "Seccomp");

	if (features && strstr(features, "shstk"))
		return "it has a shadow stack";
	if (mode == 1)
		return "it is in seccomp's strict mode";
	if (mode && !translator->options.despite_filter &&
	    process_status_number(task->tid, "Seccomp_filters") != translator->own_filters)
		return "it has a seccomp filter\n"
		       "If that allows memfd_create, mremap and futex, use --source translate.";
	return NULL;
}

void translator_reconsider(struct translator *translator, struct task *task)
{
	const char *why = confinement(translator, task);

	if (task->syscall == SYS_prctl && task->arguments[0] == PR_SET_SYSCALL_USER_DISPATCH &&
	    task->arguments[1])
		why = "it intercepts its own system calls";
	if (why) {
		task->space->is_confined = true;
		give_up(translator, task, why);
	}
}

/* The cache counts as a file of the recorder's, and as memory of the process's. */
static u32 fitting_size(const struct translator *translator, const struct task *task)
{
	u64 size = translator->options.cache_size;
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) == 0)
		size = MIN(size, limit.rlim_cur / 4);
	if (prlimit(task->pid, RLIMIT_AS, NULL, &limit) == 0)
		size = MIN(size, limit.rlim_cur / 32);
	return ROUND_UP(MAX(size, 2 * BLOCK_ROOM), PAGE_BYTES);
}

static bool create_cache(struct translator *translator, struct task *task, struct error *error)
{
	struct tenancy *tenancy = xcalloc(1, sizeof(*tenancy));

	share_unmap_leftovers(task);
	vec_push(&translator->tenancies, tenancy);
	if (!cache_create(&tenancy->cache, task, fitting_size(translator, task),
			  &translator->options, error)) {
		sweep(translator, tenancy);
		return false;
	}
	task->space->cache = &tenancy->cache;
	return true;
}

static bool create_runner(struct task *task, struct error *error)
{
	struct cache *cache = task->space->cache;
	int slot = share_take_slot(&cache->code.share, task, error);

	if (slot < 0)
		return false;
	task->runner = xmalloc(sizeof(*task->runner));
	*task->runner = (struct runner){ .task = task,
					 .cache = cache,
					 .slot = slot,
					 .shared = cache->code.share.slots.items[slot].thread };
	vec_push(&tenancy_of(cache)->runners, task->runner);
	return true;
}

void translator_release(struct translator *translator, struct task *task)
{
	struct runner *runner = task->runner;
	struct tenancy *tenancy;

	if (!runner)
		return;
	if (is_inside(runner))
		read_log(translator, runner);
	tenancy = tenancy_of(runner->cache);
	vec_for_each(each, &tenancy->runners)
		if (*each == runner)
			*each = tenancy->runners.items[--tenancy->runners.count];
	runner->cache->code.share.slots.items[runner->slot].is_taken = false;
	free(runner);
	task->runner = NULL;
	sweep(translator, tenancy);
}

/* Gives the thread a slot in its space's current cache. */
static bool admit(struct translator *translator, struct task *task)
{
	struct space *space = task->space;
	struct error error;

	if (space->cache && cache_is_full(space->cache))
		retire(translator, space);
	if (task->runner && task->runner->cache == space->cache)
		return true;
	translator_release(translator, task);
	if (!space->untranslatable)
		translator_reconsider(translator, task);
	if (space->untranslatable)
		return false;
	if ((space->cache || create_cache(translator, task, &error)) && create_runner(task, &error))
		return true;
	give_up(translator, task, error.text);
	return false;
}

bool translator_enter(struct translator *translator, struct task *task)
{
	struct cache_entrance entrance;

	if (task->registers.eflags & MACHINE_TRAP_FLAG || !admit(translator, task))
		return false;
	entrance = cache_enter(task->space->cache, task->tid, task->registers.rip);
	if (!entrance.block)
		return false;
	runner_enter(task->runner, entrance);
	path_stream_time(task->stream, monotonic_ns());
	task->state = TASK_TRANSLATED;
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

int translator_leave(struct translator *translator, struct task *task, int signal)
{
	struct tenancy *tenancy = tenancy_of(task->runner->cache);
	u64 cache_pc = task->registers.rip;
	bool was_in_helper;
	siginfo_t info;

	read_log(translator, task->runner);
	was_in_helper = runner_leave(task->runner);
	task->state = TASK_NATIVE;
	sweep(translator, tenancy);
	if (!is_fault(task, signal, &info))
		return signal;
	if (was_in_helper && signal != SIGTRAP) {
		task->space->is_confined = true;
		give_up(translator, task, "it may not read the time-stamp counter or use futexes");
		return 0;
	}
	if ((uintptr_t)info.si_addr == cache_pc) {
		info.si_addr = (void *)(uintptr_t)task->registers.rip;
		ptrace(PTRACE_SETSIGINFO, task->tid, 0, &info);
	}
	return signal;
}

void translator_withdraw(struct translator *translator, struct task *task)
{
	retire(translator, task->space);
	if (task->space->leftovers.count && !task->space->is_confined &&
	    !confinement(translator, task))
		share_unmap_leftovers(task);
}

void translator_drop(struct translator *translator, struct space *space)
{
	retire(translator, space);
}

/* Takes every thread out of a cache now. Their stops stay queued for the tracer. */
static void evict(struct translator *translator, struct tenancy *tenancy)
{
	if (tenancy->cache.space->cache == &tenancy->cache)
		tenancy->cache.space->cache = NULL;
	vec_for_each(runner, &tenancy->runners)
		stop_runner(*runner);
	vec_for_each(runner, &tenancy->runners) {
		struct task *task = (*runner)->task;

		if (!is_inside(*runner))
			continue;
		if (task_await_report(task) && task_read_registers(task)) {
			read_log(translator, *runner);
			runner_leave(*runner);
			task_write_registers(task);
		}
		task->state = TASK_NATIVE;
	}
	sweep(translator, tenancy);
}

void translator_make_way(struct translator *translator, struct task *task,
			 struct address_range range)
{
	for (size_t i = translator->tenancies.count; i--;) {
		struct tenancy *tenancy = translator->tenancies.items[i];

		if (tenancy->cache.space == task->space &&
		    share_overlaps(&tenancy->cache.code.share, range))
			evict(translator, tenancy);
	}
	share_cede_leftovers(task->space, range);
}

void translator_forget(struct space *space, struct address_range range)
{
	if (space->cache)
		cache_forget(space->cache, range);
}

bool translator_owns(const struct space *space, u64 address)
{
	return space->cache && share_overlaps(&space->cache->code.share,
					      (struct address_range){ address, address + 1 });
}

void translator_add_section(struct space *space, const struct rseq_section *section)
{
	if (space->cache)
		cache_add_section(space->cache, section);
}

/* Makes the link that the thread waits for. Fails if it must be stopped instead. */
static bool make_link(struct runner *runner)
{
	struct shared_thread *shared = runner->shared;
	struct cache *cache = runner->cache;
	struct mark mark;
	u32 offset;

	if (!cache_find_mark(cache, shared->link, &mark))
		return false;
	if (mark.kind == MARK_INDIRECT)
		return cache_link_landing(cache, runner->task->tid, shared->target);
	if (mark.kind != MARK_EXIT)
		return false;
	offset = cache_link_exit(cache, runner->task->tid, mark.value);
	if (offset)
		shared->link = x86_address(&cache->code, offset);
	return offset;
}

static void expect_more(struct translator *translator, struct tenancy *tenancy)
{
	bool spins = translator->trust > 0 || ++translator->answers % TRUST_RETRY < 2;

	tenancy->cache.code.share.header->spins = spins ? THREAD_SPINS : 0;
	translator->spin_end = spins ? monotonic_ns() + RECORDER_SPIN_NS : 0;
}

static void answer(struct translator *translator, struct runner *runner)
{
	struct shared_thread *shared = runner->shared;
	bool has_asked = __atomic_load_n(&shared->request, __ATOMIC_ACQUIRE) != REQUEST_NONE;

	if (!has_asked || shared->wants_room)
		read_log(translator, runner);
	if (!has_asked || runner->is_stopping)
		return;
	if (!shared->wants_room) {
		if (!make_link(runner)) {
			stop_runner(runner);
			return;
		}
		if (translator->spin_end)
			translator->trust = MIN(translator->trust + 1, TRUST_LIMIT);
		expect_more(translator, tenancy_of(runner->cache));
	}
	if (__atomic_exchange_n(&shared->request, REQUEST_NONE, __ATOMIC_RELEASE) ==
	    REQUEST_SLEEPING)
		syscall(SYS_futex, &shared->request, FUTEX_WAKE, 1);
}

bool translator_serve(struct translator *translator)
{
	bool has_rung = false;

	vec_for_each(each, &translator->tenancies) {
		struct shared_header *header = (*each)->cache.code.share.header;
		u32 bell = __atomic_load_n(&header->bell, __ATOMIC_ACQUIRE);

		if (header->asleep)
			header->asleep = false;
		if (bell == (*each)->bell)
			continue;
		(*each)->bell = bell;
		has_rung = true;
		vec_for_each(runner, &(*each)->runners)
			if (is_inside(*runner))
				answer(translator, *runner);
	}
	if (!has_rung && translator->spin_end && monotonic_ns() > translator->spin_end) {
		translator->spin_end = 0;
		translator->trust = MAX(translator->trust - 2, 0);
	}
	return has_rung || translator->spin_end;
}

void translator_collect(struct translator *translator)
{
	vec_for_each(each, &translator->tenancies)
		vec_for_each(runner, &(*each)->runners)
			if (is_inside(*runner))
				read_log(translator, *runner);
}

size_t translator_doorbells(struct translator *translator, struct futex_waitv *words, size_t room)
{
	size_t count = MIN(translator->tenancies.count, room);

	for (size_t i = 0; i < count; i++) {
		const struct tenancy *tenancy = translator->tenancies.items[i];
		struct shared_header *header = tenancy->cache.code.share.header;

		__atomic_store_n(&header->asleep, true, __ATOMIC_SEQ_CST);
		words[i] = (struct futex_waitv){ tenancy->bell, (uintptr_t)&header->bell, FUTEX_32,
						 0 };
	}
	return count;
}
