#include "path/record/tracer.h"

#include <limits.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/map.h"
#include "path/record/machine.h"
#include "path/record/seize.h"
#include "path/record/sleep.h"
#include "path/record/step.h"
#include "path/record/syscalls.h"
#include "sys/process.h"

#define NOWHERE_KNOWN ((struct path_place){})

struct tracer {
	struct path_writer *writer;
	struct translator *translator;
	struct kernel_recorder *kernel;
	struct hardware *hardware;
	struct catalog *catalog;
	struct task_reports reports;
	struct map tasks;
	struct map orphans; /* the status of each new thread that stopped before its parent did */

	int attaching; /* the pid, until none of its threads is left to find */
	int child, child_status;
	bool child_ended, detaching;

	/* While one thread is stepped through a restartable sequence, no other is served. */
	struct task *critical;
	struct rseq_section section;
};

static volatile bool woken;

static struct task *add_task(struct tracer *tracer, int tid, int pid, struct space *shared)
{
	struct task *task = xcalloc(1, sizeof(*task));

	task->tid = tid;
	task->pid = pid;
	task->reports = &tracer->reports;
	task->syscall = -1;
	task->space = shared ?: space_create(tracer->catalog, tid);
	task->space->users += shared != NULL;
	*map_put_number(&tracer->tasks, tid) = task;
	return task;
}

static void leave_space(struct tracer *tracer, struct task *task)
{
	if (tracer->translator)
		translator_release(tracer->translator, task);
	if (--task->space->users)
		return;
	if (tracer->translator)
		translator_drop(tracer->translator, task->space);
	space_destroy(task->space);
}

static void start_stream(struct tracer *tracer, struct task *task, struct path_place place)
{
	AUTO_FREE char *name = process_status(task->tid, "Name");

	task->stream = path_stream_open(
		tracer->writer, &(struct path_thread){ task->pid, task->tid, 0 }, monotonic_ns());
	task->position = NOWHERE_KNOWN;
	task->state = TASK_NATIVE;
	rseq_locate(task);
	task_note(task, PATH_START, place, task->parent, name);
	kernel_thread_starts(tracer->kernel, task->pid, task->tid, task->parent);
	hardware_thread_starts(tracer->hardware, task);
}

static void remove_task(struct tracer *tracer, struct task *task, enum path_kind kind, int status)
{
	/* The stream of a thread that crashed is closed last, so that --last is sure to keep it. */
	bool crashed =
		kind == PATH_END && WIFSIGNALED(status) && WTERMSIG(status) == task->last_signal;

	if (tracer->critical == task)
		tracer->critical = NULL;
	kernel_thread_ends(tracer->kernel, task->tid);
	hardware_thread_ends(tracer->hardware, task);
	leave_space(tracer, task);
	if (task->stream)
		task_note(task, kind, NOWHERE_KNOWN, status, NULL);
	if (task->stream && !crashed)
		path_stream_close(task->stream);
	map_remove_number(&tracer->tasks, task->tid);
	free(task);
}

/* For a thread that died without stopping on the way. */
static void remove_vanished(struct tracer *tracer, struct task *task, int status)
{
	if (task->state == TASK_TRANSLATED || task->state == TASK_HARDWARE)
		task->position = NOWHERE_KNOWN;
	remove_task(tracer, task, PATH_END, status);
}

/* Ends the stepping of a restartable sequence, which aborts if the thread is still inside it. */
static void end_section(struct tracer *tracer, struct task *task)
{
	if (tracer->critical != task)
		return;
	tracer->critical = NULL;
	if (range_holds(tracer->section.range, machine_pc(task)))
		rseq_abort(task, &tracer->section);
}

/*
 * Each step is a preemption, so a sequence that was stepped would abort for ever. The kernel is
 * kept from knowing of it, and the recorder itself keeps other threads out. Returns whether that
 * moved the thread.
 */
static bool watch_sections(struct tracer *tracer, struct task *task)
{
	struct rseq_section section;

	if (tracer->critical == task && range_holds(tracer->section.range, machine_pc(task)))
		return false;
	end_section(tracer, task);
	if (!rseq_is_armed(task, &section))
		return false;
	if (tracer->translator)
		translator_add_section(task->space, &section);
	if ((tracer->translator && !task->space->untranslatable) || tracer->critical ||
	    machine_pc(task) != section.range.start) {
		rseq_abort(task, &section);
		return true;
	}
	rseq_disarm(task);
	tracer->critical = task;
	tracer->section = section;
	return false;
}

static void detach(struct tracer *tracer, struct task *task)
{
	struct rseq_section section;

	hold_end(task);
	/* Withdrawing runs other code, after which the kernel would not abort the sequence. */
	if (task->stream && !task->is_foreign && rseq_is_armed(task, &section))
		rseq_abort(task, &section);
	if (tracer->translator && !task->is_foreign)
		translator_withdraw(tracer->translator, task);
	task_resume(task, PTRACE_DETACH, 0);
	remove_task(tracer, task, PATH_DETACH, 0);
}

/*
 * Lets the kernel deliver @signal, and any other, and has the thread stop again where that leads.
 */
static void settle(struct task *task, int signal)
{
	task->owes_stop = false;
	task_interrupt(task);
	task_resume(task, PTRACE_CONT, signal);
}

static void continue_syscall(const struct tracer *tracer, struct task *task)
{
	if (tracer->detaching)
		task_interrupt(task);
	task_resume(task, PTRACE_SYSCALL, 0);
}

static void fetch_instruction(struct task *task)
{
	struct path_place place = space_decode(task->space, task->tid, machine_pc(task),
					       &task->instruction, task->code);

	if (place.address != task->position.address) {
		bool restarts = task->instruction.kind == INSTRUCTION_SYSCALL &&
				place.address + MACHINE_SYSCALL_LENGTH == task->position.address;

		task_note(task, PATH_MOVE, place, restarts ? PATH_MOVE_RESTART : task->move, NULL);
	}
	task_enter_region(task, place.region);
	task->move = PATH_MOVE_OTHER;
}

/* Why a thread cannot be recorded at all, or NULL. */
static const char *hindrance(const struct task *task)
{
	if (task->is_foreign)
		return "it runs 32-bit code";
	return task->space->memory_fd < 0 ? "its memory cannot be read" : NULL;
}

/* Sends on a thread that has no signal to take. */
static void proceed(struct tracer *tracer, struct task *task)
{
	const char *why = hindrance(task);

	if (why) {
		report_warning("thread %d is not recorded: %s", task->tid, why);
		task_note(task, PATH_GAP, NOWHERE_KNOWN, 0, why);
	}
	if (why || tracer->detaching || task->owes_stop)
		end_section(tracer, task);
	if (why || tracer->detaching) {
		detach(tracer, task);
		return;
	}
	if (task->owes_stop) {
		settle(task, 0);
		return;
	}
	if (machine_will_restart(task)) {
		task_resume(task, PTRACE_SYSCALL, 0);
		return;
	}
	fetch_instruction(task);
	if (tracer->hardware) {
		hardware_resume(tracer->hardware, task);
		return;
	}
	if (watch_sections(tracer, task))
		fetch_instruction(task);
	if (task->instruction.kind == INSTRUCTION_SYSCALL) {
		task_resume(task, PTRACE_SYSCALL, 0);
		return;
	}
	task->restarts = 0;
	hold_count_run(task);
	if (!tracer->translator || !translator_enter(tracer->translator, task))
		step_begin(task);
}

static void record_syscall(struct task *task, u64 next)
{
	u64 address = next - MACHINE_SYSCALL_LENGTH;

	hold_end(task);
	if (task->position.address == next)
		task_note(task, PATH_MOVE, task_place(task, address), PATH_MOVE_RESTART, NULL);
	else if (task->position.address + task->instruction.length != next)
		task_note(task, PATH_GAP, task_place(task, address), 0, "code changed as it ran");
	task_branch(task, PATH_SYSCALL, (struct path_place){ next, task->position.region });
}

static void on_syscall_entry(struct tracer *tracer, struct task *task,
			     const struct __ptrace_syscall_info *info)
{
	struct address_range ranges[2];

	if (!tracer->hardware)
		record_syscall(task, info->instruction_pointer);
	task->syscall = machine_is_own_abi(info->arch) ? (long)info->entry.nr : -1;
	memcpy(task->arguments, info->entry.args, sizeof(task->arguments));
	for (size_t i = syscall_remaps(task, 0, ranges); tracer->translator && i--;)
		translator_make_way(tracer->translator, task, ranges[i]);
	kernel_thread_calls(tracer->kernel, task->tid, (long)info->entry.nr);
	continue_syscall(tracer, task);
}

static void on_syscall_exit(struct tracer *tracer, struct task *task, s64 result)
{
	bool is_sigreturn = task->syscall == SYS_rt_sigreturn;
	struct address_range ranges[2];

	for (size_t i = syscall_remaps(task, result, ranges); i--;) {
		space_forget(task->space, ranges[i]);
		if (tracer->translator)
			translator_forget(task->space, ranges[i]);
	}
	if (tracer->translator && syscall_may_confine(task))
		translator_reconsider(tracer->translator, task);
	if (task->syscall == SYS_rseq)
		rseq_locate(task);
	if (is_sigreturn && machine_pc(task) != task->position.address)
		task_note(task, PATH_MOVE, task_place(task, machine_pc(task)), PATH_MOVE_SIGRETURN,
			  NULL);
	if (is_sigreturn)
		hold_begin(task);
	task->syscall = -1;
	if (!is_sigreturn && (result == -EINTR || machine_result_restarts(result))) {
		settle(task, 0);
		return;
	}
	path_stream_time(task->stream, monotonic_ns());
	proceed(tracer, task);
}

static void on_syscall(struct tracer *tracer, struct task *task)
{
	struct __ptrace_syscall_info info;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info) < 0)
		return;
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY)
		on_syscall_entry(tracer, task, &info);
	else
		on_syscall_exit(tracer, task, info.exit.rval);
}

static unsigned long event_message(int tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return message;
}

static void on_clone(struct tracer *tracer, struct task *task, int event)
{
	int tid = event_message(task->tid), pid = tid ? process_status_number(tid, "Tgid") : 0;
	int status = (intptr_t)map_remove_number(&tracer->orphans, tid);

	/*
	 * If the thread was inside the call when it was seized, this stop takes the place of its
	 * first.
	 */
	if (!task->stream)
		start_stream(tracer, task,
			     task->is_foreign ? NOWHERE_KNOWN : task_place(task, machine_pc(task)));
	/* It may have been killed, and be gone already. */
	if (pid && process_status_number(tid, "TracerPid")) {
		bool shares = pid == task->pid || (task->syscall < 0 ? event == PTRACE_EVENT_VFORK :
								       syscall_shares_memory(task));

		add_task(tracer, tid, pid, shares ? task->space : NULL)->parent = task->tid;
		if (status)
			vec_push(&tracer->reports.queue, (struct task_report){ tid, status });
	}
	continue_syscall(tracer, task);
}

/* A thread that calls exec takes the place, and the number, of its process's first thread. */
static struct task *find_exec_task(struct tracer *tracer, int pid)
{
	struct task *leader = map_get_number(&tracer->tasks, pid);
	struct task *task = map_get_number(&tracer->tasks, event_message(pid)), *heir;

	if (!task || task == leader)
		return leader;
	if (leader)
		remove_vanished(tracer, leader, 0);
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
	task->space = space_create(tracer->catalog, task->tid);
	task->syscall = -1;
	if (!task->stream)
		start_stream(tracer, task, NOWHERE_KNOWN);
	task->rseq = 0; /* the kernel drops the old program's only after this stop */
	if (readlink(link, program, sizeof(program) - 1) < 0)
		strcpy(program, "?");
	task_note(task, PATH_EXEC,
		  task->is_foreign ? NOWHERE_KNOWN : task_place(task, machine_pc(task)), 0,
		  program);
	settle(task, 0);
}

static void on_event_stop(struct tracer *tracer, struct task *task, bool is_group_stop)
{
	const char *why = hindrance(task);

	if (!task->stream)
		start_stream(tracer, task,
			     why ? NOWHERE_KNOWN : task_place(task, machine_pc(task)));
	if (is_group_stop && !why && !tracer->detaching) {
		task_resume(task, PTRACE_LISTEN, 0);
		return;
	}
	if (!why)
		machine_undo_interruption(task);
	task->owes_stop = false;
	proceed(tracer, task);
}

static void on_signal(struct tracer *tracer, struct task *task, int signal)
{
	hold_notice_signal(task, signal);
	end_section(tracer, task);
	if (task->stream) {
		task_note(task, PATH_SIGNAL, task->position, signal, NULL);
		machine_undo_interruption(task);
	}
	task->move = PATH_MOVE_HANDLER;
	task->last_signal = signal;
	settle(task, signal);
}

static void on_stop(struct tracer *tracer, struct task *task, int event, int signal)
{
	bool is_signal = !event && signal != SYSCALL_STOP;
	int delivered = is_signal ? signal : 0;

	/* The step's own trap may be queued behind this stop, and must not be left there. */
	if (task->state == TASK_STEPPING && event == PTRACE_EVENT_STOP) {
		task->owes_stop |= signal != SIGTRAP;
		task_resume(task, PTRACE_SINGLESTEP, 0);
		return;
	}
	hardware_collect(tracer->hardware, task);
	if (task->state == TASK_STEPPING)
		delivered = step_end(task, delivered);
	else if (task->state == TASK_TRANSLATED)
		delivered = translator_leave(tracer->translator, task, delivered);

	if (delivered) {
		on_signal(tracer, task, delivered);
	} else if (is_signal) {
		proceed(tracer, task);
	} else if (event == PTRACE_EVENT_STOP) {
		on_event_stop(tracer, task, signal != SIGTRAP);
	} else if (event == PTRACE_EVENT_EXIT) {
		int status = event_message(task->tid);

		task_resume(task, PTRACE_DETACH, 0);
		remove_task(tracer, task, PATH_END, status);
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
			remove_vanished(tracer, task, status);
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
	struct space *space = NULL;
	struct tids tids = {};
	bool seized = seize_threads(tracer->attaching, &tids, error);

	map_for_each(entry, &tracer->tasks)
		if (((struct task *)entry->value)->pid == tracer->attaching)
			space = ((struct task *)entry->value)->space;
	vec_for_each(tid, &tids)
		space = add_task(tracer, *tid, tracer->attaching, space)->space;
	if (!tids.count)
		tracer->attaching = 0;
	vec_free(&tids);
	return seized;
}

/* A thread that was inside clone when it was seized has a child that no event announces. */
static void finish_attaching(struct tracer *tracer)
{
	struct error ignored;

	map_for_each(entry, &tracer->tasks)
		if (((struct task *)entry->value)->state == TASK_NEW)
			return;
	seize_more(tracer, &ignored);
}

bool tracer_attach(struct tracer *tracer, int pid, struct error *error)
{
	tracer->attaching = process_status_number(pid, "Tgid") ?: pid;
	if (!seize_more(tracer, error))
		return false;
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
	if (tracer->critical && task_await(tracer->critical, &report->status)) {
		report->tid = tracer->critical->tid;
		return true;
	}
	tracer->critical = NULL;
	return task_poll(&tracer->reports, report);
}

bool tracer_run(struct tracer *tracer, u64 deadline)
{
	u32 seen = sleep_wake_count() - 1;
	struct task_report report;

	while (tracer->tasks.count && !woken && monotonic_ns() < deadline) {
		u32 count = sleep_wake_count();
		bool busy = count != seen && next_report(tracer, &report);

		if (busy)
			on_report(tracer, report.tid, report.status);
		else
			seen = count;
		if (tracer->attaching && !tracer->detaching)
			finish_attaching(tracer);
		if (tracer->translator)
			busy |= translator_serve(tracer->translator);
		if (!busy)
			sleep_until(deadline, seen, tracer->translator);
	}
	if (tracer->translator)
		translator_collect(tracer->translator);
	woken = false;
	return tracer->tasks.count;
}

void tracer_wake(void)
{
	woken = true;
	sleep_wake();
}

void tracer_detach(struct tracer *tracer)
{
	if (tracer->detaching)
		return;
	tracer->detaching = true;
	map_for_each(entry, &tracer->tasks) {
		struct task *task = entry->value;

		task->restarts = 0;
		task_interrupt(task);
	}
}

void tracer_reread_code(void *data)
{
	struct tracer *tracer = data;

	map_for_each(entry, &tracer->tasks)
		if (tracer->translator)
			translator_drop(tracer->translator, ((struct task *)entry->value)->space);
}

bool tracer_child_ended(const struct tracer *tracer, int *status)
{
	*status = tracer->child_status;
	return tracer->child_ended;
}

struct tracer *tracer_create(struct path_writer *writer, struct translator *translator)
{
	struct tracer *tracer = xcalloc(1, sizeof(*tracer));

	tracer->writer = writer;
	tracer->translator = translator;
	tracer->catalog = catalog_create(writer);
	sleep_prepare();
	return tracer;
}

void tracer_extend(struct tracer *tracer, struct kernel_recorder *kernel, struct hardware *hardware)
{
	tracer->kernel = kernel;
	tracer->hardware = hardware;
}

bool tracer_owns(void *tracer, int tid, u64 address)
{
	const struct task *task = map_get_number(&((struct tracer *)tracer)->tasks, tid);

	return task && translator_owns(task->space, address);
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
