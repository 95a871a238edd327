/*
 * The source for --within. It comes first, and runs a thread natively until that reaches a gate. It
 * then leaves the thread to the others, while a filter keeps what they record inside the call.
 */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diag.h"
#include "path/tracer/machine.h"
#include "path/tracer/syscalls.h"
#include "path/within/filter.h"
#include "path/within/gates.h"
#include "sys/process.h"

struct within_thread {
	struct call_filter *filter;
	int inner_id; /* by which it knows itself */
};

struct within {
	struct tracer *tracer;
	struct chosen_files chosen;
	struct call_filters filters;
	struct map spaces, threads; /* by the addresses of their structs */
};

static bool is_wanted(const struct record_options *options)
{
	return options->within.count;
}

static void *create(const struct source_setup *setup, UNUSED struct error *error)
{
	struct within *within = xcalloc(1, sizeof(*within));

	within->tracer = setup->tracer;
	within->chosen.patterns = &setup->options->within;
	within->filters =
		(struct call_filters){ setup->writer, setup->options, .chosen = &within->chosen };
	return within;
}

static void destroy(void *state)
{
	struct within *within = state;

	if (!within->chosen.has_match && !path_writer_failed(within->filters.writer))
		report_warning("nothing was recorded: no function matches --within %s",
			       within->chosen.patterns->items[0]);
	if (within->filters.oversized)
		report_warning("%" PRIu64 " calls were kept whatever their time, since they were "
			       "too long to hold back",
			       within->filters.oversized);
	call_filters_free(&within->filters);
	chosen_free(&within->chosen);
	map_free(&within->spaces);
	map_free(&within->threads);
	free(within);
}

static struct space_gates *gates_of(struct within *within, struct traced_space *space)
{
	void **gates = map_put_number(&within->spaces, (uintptr_t)space);

	if (!*gates) {
		struct space_gates *made = *gates = xcalloc(1, sizeof(*made));

		made->space = space;
		made->is_open = within->filters.options->source == RECORD_STEP;
	}
	return *gates;
}

static struct within_thread *thread_of(const struct within *within, const struct task *task)
{
	return map_get_number(&within->threads, (uintptr_t)task);
}

static void thread_starts(void *state, struct task *task)
{
	struct within *within = state;
	struct within_thread *thread = xmalloc(sizeof(*thread));

	*thread = (struct within_thread){ call_filter_create(&within->filters, task),
					  process_inner_id(task->tid) };
	*map_put_number(&within->threads, (uintptr_t)task) = thread;
}

static void thread_ends(void *state, struct task *task)
{
	struct within_thread *thread =
		map_remove_number(&((struct within *)state)->threads, (uintptr_t)task);

	if (thread)
		call_filter_forget_thread(thread->filter);
	free(thread);
}

static void forked(void *state, struct task *task, struct task *child)
{
	gates_copy(gates_of(state, child->space), gates_of(state, task->space));
}

static void leaves_space(void *state, struct task *task)
{
	struct within *within = state;
	struct space_gates *gates;

	if (task->space->users == 1 &&
	    (gates = map_remove_number(&within->spaces, (uintptr_t)task->space))) {
		gates_free(gates);
		free(gates);
	}
}

static void detaches(void *state, struct task *task)
{
	gates_remove(gates_of(state, task->space), ((struct within *)state)->tracer, task);
}

static void scan(struct within *within, struct task *task)
{
	const struct record_options *options = within->filters.options;
	struct space_gates *gates = gates_of(within, task->space);
	struct error error;

	gates_scan(gates, &within->chosen, within->tracer, task);
	if (options->pid && !within->chosen.has_match) {
		error_set(&error, 0, "process %d has no function that matches --within %s",
			  options->pid, options->within.items[0]);
		path_writer_abandon(within->filters.writer, &error);
	}
}

/* Native threads make their system calls unseen, so these two gates stand in for some. */
static void pass_watched_gate(struct within *within, struct task *task, enum gate_purpose purpose)
{
	u64 start = task->registers.TRACEE_FIRST;
	AUTO_VEC struct ranges gone = {};

	if (purpose == GATE_PROTECT) {
		vec_push(&gone, (struct range){ start, start + MIN(task->registers.TRACEE_SECOND,
								   ~start) });
	} else {
		gone = space_find_unmapped(task->space, task->tid);
		scan(within, task);
	}
	vec_for_each(range, &gone)
		tracer_forget(within->tracer, task->space, *range);
}

static bool resume(void *state, struct task *task)
{
	struct within *within = state;
	struct space_gates *gates = gates_of(within, task->space);
	struct call_filter *filter = thread_of(within, task)->filter;
	const struct patch_spot *gate;
	u64 bias, bypass;

	if (!gates->has_scanned)
		scan(within, task);
	if ((gate = gates_at(gates, machine_pc(task), &bias)) && gate->cookie != GATE_CHOSEN) {
		pass_watched_gate(within, task, gate->cookie);
	} else if (gate) {
		rseq_locate(task);
		call_filter_arrive(filter, gate->address + bias);
	}
	if (call_filter_keeps_thread(filter) || gates->is_open)
		return false;
	if ((bypass = gates_bypass(gates, machine_pc(task))))
		machine_set_pc(task, bypass);
	throttle_end(task);
	task->source = &within_source;
	if (task->owes_stop)
		task_interrupt(task);
	task_resume(task, PTRACE_CONT, 0);
	return true;
}

static bool stopped(void *state, struct task *task, struct task_stop *stop)
{
	const struct space_gates *gates = gates_of(state, task->space);

	if (task->source != &within_source)
		return true;
	task->source = NULL;
	task->position = PLACE_UNKNOWN;
	if (task->is_foreign || stop->event == PTRACE_EVENT_EXEC)
		return true;
	gates_back_out(gates, task);
	if (stop->delivered)
		task->position = task_place(task, machine_pc(task));
	return true;
}

static void syscall_exits(void *state, struct task *task, s64 result)
{
	if (task->syscall == SYS_mmap && syscall_opened_file(task, result) >= 0)
		scan(state, task);
}

/* Stops the thread that has posted @id, or else tells it to go on. */
static void answer(struct within *within, const struct gate_post *post, s32 *slot, s32 id)
{
	bool is_known = false;

	map_for_each(entry, tracer_tasks(within->tracer)) {
		const struct task *task = entry->value;
		const struct within_thread *thread = thread_of(within, task);

		if (!thread || thread->inner_id != id ||
		    gates_of(within, task->space)->post != post)
			continue;
		is_known = true;
		if (task->source == &within_source)
			task_interrupt(task);
	}
	__atomic_store_n(slot, is_known ? 0 : -id, __ATOMIC_RELAXED);
	if (!is_known)
		syscall(SYS_futex, slot, FUTEX_WAKE, INT32_MAX);
}

static bool serve(void *state)
{
	struct within *within = state;

	map_for_each(entry, &within->spaces) {
		struct gate_post *post = ((struct space_gates *)entry->value)->post;
		u32 bell = post ? __atomic_load_n(&post->page->bell, __ATOMIC_ACQUIRE) : 0;

		if (!post || bell == post->bell)
			continue;
		post->bell = bell;
		for (s32 *slot = post->page->ids, id; slot < post->page->ids + GATE_IDS; slot++)
			if ((id = __atomic_load_n(slot, __ATOMIC_RELAXED)) > 0)
				answer(within, post, slot, id);
		return true;
	}
	return false;
}

static void add_doorbells(void *state, struct doorbells *doorbells)
{
	map_for_each(entry, &((struct within *)state)->spaces) {
		const struct gate_post *post = ((struct space_gates *)entry->value)->post;

		if (post)
			doorbells_add(doorbells, &post->page->bell, post->bell);
	}
}

/* A step runs the bytes that are really there, so it must not find a gate's jump. */
static void steps(void *state, struct task *task)
{
	u64 bypass = gates_bypass(gates_of(state, task->space), machine_pc(task));

	if (!bypass)
		return;
	machine_set_pc(task, bypass);
	task_note(task, PATH_GAP, task_place(task, bypass), PATH_GAP_SITE,
		  "the function's first instructions ran elsewhere");
	task_fetch_instruction(task);
}

const struct path_source within_source = {
	.is_wanted = is_wanted,
	.create = create,
	.destroy = destroy,
	.thread_starts = thread_starts,
	.thread_ends = thread_ends,
	.forked = forked,
	.leaves_space = leaves_space,
	.detaches = detaches,
	.resume = resume,
	.steps = steps,
	.stopped = stopped,
	.syscall_exits = syscall_exits,
	.serve = serve,
	.add_doorbells = add_doorbells,
};
