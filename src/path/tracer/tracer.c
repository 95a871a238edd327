#include "path/tracer/tracer.h"

#include <limits.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/file.h"
#include "base/map.h"
#include "path/tracer/machine.h"
#include "path/tracer/rewrites.h"
#include "path/tracer/seize.h"
#include "path/tracer/syscalls.h"
#include "path/tracer/waits.h"
#include "sys/process.h"

/* Calls a hook of each source that has it. */
#define notify(tracer, hook, ...)                                                                  \
	do {                                                                                       \
		vec_for_each(each, &(tracer)->sources)                                             \
			if (each->source->hook)                                                    \
				each->source->hook(each->state, ##__VA_ARGS__);                    \
	} while (0)

enum {
	DESCRIPTORS_OF_SPACE = 4, /* its own two, and those of a code cache and of the next one */
	SPARE_DESCRIPTORS = 24,
};

struct source_instance {
	const struct path_source *source;
	void *state;
};

struct tracer {
	struct path_writer *writer;
	VEC(struct source_instance) sources;
	struct catalog *catalog;
	struct task_reports reports;
	struct map tasks;
	struct map orphans; /* the status of each new thread that stopped before its parent did */

	size_t space_count;   /* of those that are recorded */
	size_t release_count; /* of the tasks with .is_released */

	int attaching; /* the pid, until none of its threads is left to find */
	int child, child_status;
	bool child_ended, detaching;
	bool makes_way; /* some task may have .awaits_release */
};

static volatile bool woken;

/* With no descriptor left the tracer could serve nobody, so it declines a process before then. */
static struct traced_space *add_space(struct tracer *tracer, int tid)
{
	struct traced_space *space = space_create(tracer->catalog, tid);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (tracer->space_count &&
	    tracer->space_count * DESCRIPTORS_OF_SPACE + SPARE_DESCRIPTORS > limit.rlim_cur)
		space->obstacle = SPACE_LACKS_DESCRIPTORS;
	if (space->obstacle) {
		close_descriptor(&space->memory_fd);
		close_descriptor(&space->maps_fd);
	}
	tracer->space_count += !space->obstacle;
	return space;
}

static struct task *add_task(struct tracer *tracer, int tid, int pid, struct traced_space *shared)
{
	struct task *task = xcalloc(1, sizeof(*task));

	task->tid = tid;
	task->pid = pid;
	task->reports = &tracer->reports;
	task->syscall = -1;
	task->space = shared ?: add_space(tracer, tid);
	task->space->users += shared != NULL;
	*map_put_number(&tracer->tasks, tid) = task;
	return task;
}

static void leave_space(struct tracer *tracer, struct task *task)
{
	notify(tracer, leaves_space, task);
	if (--task->space->users)
		return;
	tracer->space_count -= !task->space->obstacle;
	space_destroy(task->space);
}

static void start_stream(struct tracer *tracer, struct task *task, struct path_place place)
{
	AUTO_FREE char *name = process_status(task->tid, "Name");

	task->stream = path_stream_open(
		tracer->writer, &(struct path_thread){ task->pid, task->tid, 0 }, monotonic_ns());
	task->position = PLACE_UNKNOWN;
	rseq_locate(task);
	task_note(task, PATH_START, place, task->parent, name);
	notify(tracer, thread_starts, task);
}

static bool has_crashed(const struct task *task, int status)
{
	return WIFSIGNALED(status) && WTERMSIG(status) == task->last_signal;
}

static void remove_task(struct tracer *tracer, struct task *task, enum path_kind kind, int status)
{
	/* The stream of a thread that crashed is closed last, so that --last is sure to keep it. */
	bool crashed = kind == PATH_END && has_crashed(task, status);

	if (tracer->reports.critical == task)
		tracer->reports.critical = NULL;
	notify(tracer, thread_ends, task);
	leave_space(tracer, task);
	if (task->stream)
		task_note(task, kind, PLACE_UNKNOWN, status, NULL);
	if (task->stream && !crashed)
		path_stream_close(task->stream);
	tracer->release_count -= task->is_released;
	map_remove_number(&tracer->tasks, task->tid);
	free(task);
}

static void detach(struct tracer *tracer, struct task *task)
{
	struct rseq_section section;

	throttle_end(task);
	/* A source may inject system calls, after which the kernel would not abort the sequence. */
	if (task->stream && !task->is_foreign && rseq_is_armed(task, &section))
		rseq_abort(task, &section);
	if (!task->is_foreign)
		notify(tracer, detaches, task);
	writes_finish_short(task);
	task_resume(task, PTRACE_DETACH, 0);
	remove_task(tracer, task, PATH_DETACH, 0);
}

/* Lets the kernel deliver @signal and any that are pending, and stops the thread again. */
static void deliver_signals(struct task *task, int signal)
{
	task->owes_stop = false;
	task->has_only_paused = true;
	task_interrupt(task);
	task_resume(task, PTRACE_CONT, signal);
}

static void continue_syscall(const struct tracer *tracer, struct task *task)
{
	if (tracer->detaching || task->is_released)
		task_interrupt(task);
	task_resume(task, PTRACE_SYSCALL, 0);
}

/* Why a thread cannot be recorded at all, or NULL. */
static const char *why_unrecordable(const struct task *task)
{
	if (task->is_foreign)
		return "it runs 32-bit code";
	return task->is_released ? "another program needs to trace it" : task->space->obstacle;
}

static void release_task(struct tracer *tracer, struct task *task)
{
	tracer->release_count += !task->is_released;
	task->is_released = true;
}

/* The thread that the call at which @task stands will have another tracer take; or NULL. */
static const struct task *find_contested(const struct tracer *tracer, const struct task *task)
{
	u64 number = task->registers.TRACEE_CALL, first = task->registers.TRACEE_FIRST;

	/* What such a child does is not seen. It is how a sanitizer stops its own threads. */
	if (number == SYS_clone)
		return first & CLONE_UNTRACED ? task : NULL;
	if (number == SYS_ptrace && (first == PTRACE_ATTACH || first == PTRACE_SEIZE))
		return map_get_number(&tracer->tasks, (int)task->registers.TRACEE_SECOND);
	return number == SYS_ptrace && first == PTRACE_TRACEME ? task : NULL;
}

/* A thread has only one tracer. Returns whether @task must wait until that is no longer us. */
static bool make_way(struct tracer *tracer, struct task *task)
{
	const struct task *contested = find_contested(tracer, task);

	if (!contested)
		return false;
	map_for_each(entry, &tracer->tasks) {
		struct task *other = entry->value;

		if (other->pid != contested->pid)
			continue;
		release_task(tracer, other);
		if (other != task)
			task_interrupt(other);
	}
	return tracer->makes_way = task->awaits_release = true;
}

/* Resumes or detaches a thread that has no signal to take. */
static void proceed(struct tracer *tracer, struct task *task)
{
	const char *why = why_unrecordable(task);

	if (why) {
		report_warning("thread %d is not recorded: %s", task->tid, why);
		task_note(task, PATH_GAP, PLACE_UNKNOWN, 0, why);
	}
	if (why || tracer->detaching || task->owes_stop)
		rseq_preempt(task);
	if (why || tracer->detaching) {
		detach(tracer, task);
		return;
	}
	if (task->owes_stop) {
		deliver_signals(task, 0);
		return;
	}
	if (tracee_will_restart(&task->registers)) {
		task_resume(task, PTRACE_SYSCALL, 0);
		return;
	}
	task_fetch_instruction(task);
	if (task->instruction.kind != INSTRUCTION_SYSCALL)
		task->restarts = 0;
	else if (make_way(tracer, task))
		return;
	vec_for_each(offer, &tracer->sources) {
		if (offer->source == &step_source)
			notify(tracer, steps, task);
		if (offer->source->resume && offer->source->resume(offer->state, task))
			return;
	}
	BUG("no source resumes thread %d", task->tid);
}

/* Lets the threads go on that make_way() has kept, once all others that it released are gone. */
static void end_releases(struct tracer *tracer)
{
	AUTO_VEC VEC(struct task *) waiting = {};
	size_t released = 0;

	map_for_each(entry, &tracer->tasks) {
		struct task *task = entry->value;

		if (task->awaits_release) {
			vec_push(&waiting, task);
			released += task->is_released;
		}
	}
	if (released < tracer->release_count)
		return;
	tracer->makes_way = false;
	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(task, &waiting) {
			if (*task && (pass || (*task)->is_released)) {
				(*task)->awaits_release = false;
				proceed(tracer, *task);
				*task = NULL;
			}
		}
	}
}

static void note_rewrites(struct tracer *tracer, const struct task *task, int fd)
{
	if (rewrites_note(&tracer->tasks, task, fd))
		notify(tracer, code_changed);
}

static void on_syscall_entry(struct tracer *tracer, struct task *task,
			     const struct __ptrace_syscall_info *info)
{
	throttle_end(task);
	task->syscall = info->arch == TRACEE_ABI ? (long)info->entry.nr : -1;
	memcpy(task->arguments, info->entry.args, sizeof(task->arguments));
	notify(tracer, syscall_enters, task, (long)info->entry.nr);
	continue_syscall(tracer, task);
}

void tracer_forget(struct tracer *tracer, struct traced_space *space, struct range range)
{
	space_forget(space, range);
	notify(tracer, remapped, space, range);
}

static void on_syscall_exit(struct tracer *tracer, struct task *task, s64 result)
{
	bool is_sigreturn = task->syscall == SYS_rt_sigreturn;
	struct range ranges[2];

	waits_notice(task);
	for (size_t i = syscall_remaps(task, result, ranges); i--;)
		tracer_forget(tracer, task->space, ranges[i]);
	notify(tracer, syscall_exits, task, result);
	note_rewrites(tracer, task, syscall_opened_file(task, result));
	if (task->syscall == SYS_rseq)
		rseq_locate(task);
	if (is_sigreturn && machine_pc(task) != task->position.address)
		task_note(task, PATH_MOVE, task_place(task, machine_pc(task)), PATH_MOVE_SIGRETURN,
			  NULL);
	if (is_sigreturn)
		throttle_begin(task);
	task->syscall = -1;
	if (!is_sigreturn &&
	    (result == -EINTR || syscall_result_restarts(result) || writes_was_interrupted(task))) {
		deliver_signals(task, 0);
		return;
	}
	path_stream_time(task->stream, monotonic_ns());
	proceed(tracer, task);
}

/* Its .op is 0 if the thread has been killed. */
static struct __ptrace_syscall_info syscall_stop(const struct task *task)
{
	struct __ptrace_syscall_info info = {};

	ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info);
	return info;
}

static void on_syscall(struct tracer *tracer, struct task *task)
{
	struct __ptrace_syscall_info info = syscall_stop(task);

	if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
		on_syscall_entry(tracer, task, &info);
	else if (info.op)
		on_syscall_exit(tracer, task, info.exit.rval);
}

static void on_clone(struct tracer *tracer, struct task *task, int event)
{
	int tid = tracee_event_message(task->tid),
	    pid = tid ? process_status_number(tid, "Tgid") : 0;
	int status = (intptr_t)map_remove_number(&tracer->orphans, tid);

	/* If the thread was seized inside the call, this is its first stop. */
	if (!task->stream)
		start_stream(tracer, task,
			     task->is_foreign ? PLACE_UNKNOWN : task_place(task, machine_pc(task)));
	/* It may have been killed, and be gone already. */
	if (pid && process_status_number(tid, "TracerPid")) {
		bool shares = pid == task->pid || (task->syscall < 0 ? event == PTRACE_EVENT_VFORK :
								       syscall_shares_memory(task));
		struct task *child = add_task(tracer, tid, pid, shares ? task->space : NULL);

		child->parent = task->tid;
		if (!shares)
			notify(tracer, forked, task, child);
		if (task->is_released && pid == task->pid)
			release_task(tracer, child);
		if (status)
			vec_push(&tracer->reports.queue, (struct task_report){ tid, status });
	}
	continue_syscall(tracer, task);
}

/* A thread that calls exec takes the place, and the number, of its process's first thread. */
static struct task *find_exec_task(struct tracer *tracer, int pid)
{
	struct task *leader = map_get_number(&tracer->tasks, pid);
	struct task *task = map_get_number(&tracer->tasks, tracee_event_message(pid)), *heir;

	if (!task || task == leader)
		return leader;
	if (leader)
		remove_task(tracer, leader, PATH_END, 0);
	heir = add_task(tracer, pid, pid, task->space);
	heir->parent = task->tid;
	remove_task(tracer, task, PATH_END, 0);
	return heir;
}

static void on_exec(struct tracer *tracer, struct task *task)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", task->tid);
	char program[PATH_MAX] = "";

	leave_space(tracer, task);
	task->space = add_space(tracer, task->tid);
	task->syscall = -1;
	if (!task->stream)
		start_stream(tracer, task, PLACE_UNKNOWN);
	task->rseq = 0; /* the kernel drops the old program's only after this stop */
	if (readlink(link, program, sizeof(program) - 1) < 0)
		strcpy(program, "?");
	task_note(task, PATH_EXEC,
		  task->is_foreign ? PLACE_UNKNOWN : task_place(task, machine_pc(task)), 0,
		  program);
	deliver_signals(task, 0);
}

static void on_event_stop(struct tracer *tracer, struct task *task, bool is_group_stop)
{
	const char *why = why_unrecordable(task);

	if (!task->stream)
		start_stream(tracer, task,
			     why ? PLACE_UNKNOWN : task_place(task, machine_pc(task)));
	if (is_group_stop && !why && !tracer->detaching) {
		task_resume(task, PTRACE_LISTEN, 0);
		return;
	}
	waits_restart(task, 0);
	task->owes_stop = false;
	if (!why && !tracer->detaching && writes_finish_short(task))
		task_resume(task, PTRACE_SYSCALL, 0);
	else
		proceed(tracer, task);
}

static void on_signal(struct task *task, int signal)
{
	throttle_notice_signal(task, signal);
	rseq_preempt(task);
	if (task->stream) {
		task_note(task, PATH_SIGNAL, task->position, signal, NULL);
		waits_restart(task, signal);
	}
	task->move = PATH_MOVE_HANDLER;
	task->last_signal = signal;
	deliver_signals(task, signal);
}

/* If the write is short still, that is seen at the stop which follows. */
static void end_write(struct task *task)
{
	writes_return_short(task);
	deliver_signals(task, 0);
}

static void on_stop(struct tracer *tracer, struct task *task, int event, int signal)
{
	bool is_signal = !event && signal != SYSCALL_STOP;
	struct task_stop stop = { event, signal, is_signal ? signal : 0 };

	/* Sources are not told of a system call that the program did not make. */
	if (task->finishes_write && signal == SYSCALL_STOP) {
		if (syscall_stop(task).op == PTRACE_SYSCALL_INFO_ENTRY)
			continue_syscall(tracer, task);
		else
			end_write(task);
		return;
	}
	if (task->finishes_write)
		writes_return_short(task);
	else if (signal != SYSCALL_STOP)
		waits_notice(task);
	vec_for_each(each, &tracer->sources)
		if (each->source->stopped && !each->source->stopped(each->state, task, &stop))
			return;
	if (stop.delivered) {
		on_signal(task, stop.delivered);
	} else if (is_signal) {
		proceed(tracer, task);
	} else if (event == PTRACE_EVENT_STOP) {
		on_event_stop(tracer, task, signal != SIGTRAP);
	} else if (event == PTRACE_EVENT_EXIT) {
		int tid = task->tid, status = tracee_event_message(tid);

		if (has_crashed(task, status) && !task->is_foreign)
			notify(tracer, crashed, task);
		/* Its end is noted before anyone else can see it. */
		task_write_registers(task);
		remove_task(tracer, task, PATH_END, status);
		ptrace(PTRACE_DETACH, tid, 0, 0);
	} else if (event == PTRACE_EVENT_EXEC) {
		on_exec(tracer, task);
	} else if (event) {
		on_clone(tracer, task, event);
	} else {
		on_syscall(tracer, task);
	}
}

static void on_report(struct tracer *tracer, int tid, int status)
{
	int event = status >> 16;
	struct task *task = event == PTRACE_EVENT_EXEC ? find_exec_task(tracer, tid) :
							 map_get_number(&tracer->tasks, tid);

	if (!WIFSTOPPED(status)) {
		if (tid == tracer->child) {
			tracer->child_ended = true;
			tracer->child_status = status;
		}
		map_remove_number(&tracer->orphans, tid);
		if (task)
			remove_task(tracer, task, PATH_END, status);
	} else if (!task && event == PTRACE_EVENT_EXIT) {
		map_remove_number(&tracer->orphans, tid);
		ptrace(PTRACE_DETACH, tid, 0, 0);
	} else if (!task) {
		*map_put_number(&tracer->orphans, tid) = (void *)(intptr_t)status;
	} else if (task_read_registers(task)) {
		task->is_dying = false;
		on_stop(tracer, task, event, WSTOPSIG(status));
	}
}

static bool seize_more(struct tracer *tracer, struct error *error)
{
	struct traced_space *space = NULL;
	AUTO_VEC struct process_ids tids = {};
	bool seized = tracee_seize_threads(tracer->attaching, 0, &tids, error);

	map_for_each(entry, &tracer->tasks)
		if (((struct task *)entry->value)->pid == tracer->attaching)
			space = ((struct task *)entry->value)->space;
	vec_for_each(tid, &tids) {
		struct task *task = add_task(tracer, *tid, tracer->attaching, space);

		cut_call_expect(&task->call, *tid);
		task_interrupt(task);
		space = task->space;
	}
	if (!tids.count)
		tracer->attaching = 0;
	return seized;
}

/* A thread that was inside clone when it was seized has a child that no event announces. */
static void finish_attaching(struct tracer *tracer)
{
	map_for_each(entry, &tracer->tasks)
		if (!((struct task *)entry->value)->stream)
			return;
	seize_more(tracer, IGNORE_ERROR);
}

bool tracer_attach(struct tracer *tracer, int pid, struct error *error)
{
	tracer->attaching = pid;
	if (!seize_more(tracer, error))
		return false;
	rewrites_note_open_files(&tracer->tasks, process_live_thread(pid));
	return tracer->tasks.count || fail(error, "cannot attach to process %d: it has ended", pid);
}

int tracer_launch(struct tracer *tracer, char *const *argv, void (*prepare)(void),
		  struct error *error)
{
	tracer->child = seize_command(argv, prepare, &tracer->reports, error);
	if (tracer->child > 0)
		add_task(tracer, tracer->child, tracer->child, NULL);
	return tracer->child;
}

static bool next_report(struct tracer *tracer, struct task_report *report)
{
	if (tracer->reports.critical && task_await(tracer->reports.critical, &report->status)) {
		report->tid = tracer->reports.critical->tid;
		return true;
	}
	tracer->reports.critical = NULL;
	return task_poll(&tracer->reports, report);
}

static bool serve(struct tracer *tracer)
{
	bool busy = false;

	vec_for_each(each, &tracer->sources)
		busy |= each->source->serve && each->source->serve(each->state);
	return busy;
}

bool tracer_run(struct tracer *tracer, u64 deadline)
{
	u32 seen = sleep_wake_count() - 1;
	struct task_report report;
	struct doorbells doorbells;

	vec_for_each(each, &tracer->sources)
		if (each->source->tick_ns)
			deadline = MIN(deadline, monotonic_ns() + each->source->tick_ns);
	while (tracer->tasks.count && !woken && monotonic_ns() < deadline) {
		u32 count = sleep_wake_count();
		bool busy = count != seen && next_report(tracer, &report);

		if (busy)
			on_report(tracer, report.tid, report.status);
		else
			seen = count;
		if (tracer->makes_way)
			end_releases(tracer);
		if (tracer->attaching && !tracer->detaching)
			finish_attaching(tracer);
		if (serve(tracer) || busy)
			continue;
		doorbells.count = 0;
		notify(tracer, add_doorbells, &doorbells);
		sleep_until(deadline, seen, &doorbells);
	}
	notify(tracer, tick);
	woken = false;
	return tracer->tasks.count;
}

void tracer_wake(void)
{
	woken = true;
	sleep_wake(0);
}

void tracer_detach(struct tracer *tracer)
{
	if (tracer->detaching)
		return;
	tracer->detaching = true;
	map_for_each(entry, &tracer->tasks) {
		struct task *task = entry->value;

		task->restarts = 0;
		cut_call_expect(&task->call, task->tid);
		task_interrupt(task);
	}
}

void tracer_reread_code(void *data)
{
	struct tracer *tracer = data;

	notify(tracer, code_changed);
}

const struct map *tracer_tasks(const struct tracer *tracer)
{
	return &tracer->tasks;
}

bool tracer_child_ended(const struct tracer *tracer, int *status)
{
	*status = tracer->child_status;
	return tracer->child_ended;
}

struct tracer *tracer_create(struct path_writer *writer)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));

	tracer->writer = writer;
	tracer->catalog = catalog_create(writer);
	sleep_prepare();
	return tracer;
}

bool tracer_add_source(struct tracer *tracer, const struct path_source *source,
		       const struct record_options *options, struct error *error)
{
	struct source_setup setup = { tracer, tracer->writer, options };
	void *state = NULL;

	if (source->create && !(state = source->create(&setup, error)))
		return false;
	vec_push(&tracer->sources, (struct source_instance){ source, state });
	return true;
}

void tracer_end_sources(struct tracer *tracer)
{
	notify(tracer, destroy);
	vec_free(&tracer->sources);
}

bool tracer_owns(const struct tracer *tracer, int tid, u64 address)
{
	const struct task *task = map_get_number(&tracer->tasks, tid);

	vec_for_each(each, &tracer->sources)
		if (task && each->source->owns && each->source->owns(each->state, task, address))
			return true;
	return false;
}

void tracer_destroy(struct tracer *tracer)
{
	map_for_each(orphan, &tracer->orphans)
		ptrace(PTRACE_DETACH, (int)orphan->number, 0, 0);
	catalog_destroy(tracer->catalog);
	map_free(&tracer->tasks);
	map_free(&tracer->orphans);
	vec_free(&tracer->reports.queue);
	free(tracer);
}
