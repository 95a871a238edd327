#include "path/tracer/task.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "path/tracer/machine.h"
#include "path/tracer/sleep.h"
#include "sys/process.h"

enum {
	LIFE_CHECK_NS = 20 * 1000 * 1000
};

/* waitpid() always favours the same threads, so all that are waiting are served in turn. */
bool task_poll(struct task_reports *reports, struct task_report *report)
{
	if (reports->next == reports->queue.count) {
		reports->next = reports->queue.count = 0;
		while ((report->tid = waitpid(-1, &report->status, __WALL | WNOHANG)) > 0)
			vec_push(&reports->queue, *report);
	}
	if (reports->next == reports->queue.count)
		return false;
	*report = reports->queue.items[reports->next++];
	return true;
}

static struct task_report *find_queued(const struct task *task)
{
	const struct task_reports *reports = task->reports;

	for (size_t i = reports->next; i < reports->queue.count; i++)
		if (reports->queue.items[i].tid == task->tid)
			return &reports->queue.items[i];
	return NULL;
}

static bool is_dead(const struct task *task)
{
	AUTO_FREE char *state = process_status(task->tid, "State");

	return !state || state[0] == 'Z' || state[0] == 'X';
}

/* A main thread's death is reported only after the others', so waitpid() must not block. */
bool task_await_report(struct task *task)
{
	u64 deadline = monotonic_ns() + LIFE_CHECK_NS;

	while (!find_queued(task)) {
		u32 seen = sleep_wake_count();
		int status, found = waitpid(task->tid, &status, __WALL | WNOHANG);

		if (found > 0) {
			vec_push(&task->reports->queue, (struct task_report){ task->tid, status });
			break;
		}
		if (found < 0)
			return false;
		if (monotonic_ns() >= deadline) {
			if (is_dead(task))
				return false;
			deadline = monotonic_ns() + LIFE_CHECK_NS;
		}
		sleep_until(deadline, seen, &(struct doorbells){});
	}
	return true;
}

bool task_hold(struct task *task)
{
	task_interrupt(task);
	for (;;) {
		AUTO_FREE char *state = process_status(task->tid, "State");

		/* Its report stays with the kernel, to be served in turn. */
		if (!state || !strchr("RS", state[0]))
			return state && state[0] == 't' && task_read_registers(task);
		sched_yield();
	}
}

bool task_await(struct task *task, int *status)
{
	struct task_report *report;

	task->is_dying = task->is_dying || !task_await_report(task);
	if (task->is_dying)
		return false;
	report = find_queued(task);
	*status = report->status;
	task->is_dying = !WIFSTOPPED(*status) || *status >> 16 == PTRACE_EVENT_EXIT ||
			 *status >> 16 == PTRACE_EVENT_EXEC;
	if (!task->is_dying)
		*report = task->reports->queue.items[--task->reports->queue.count];
	return !task->is_dying;
}

bool task_read_registers(struct task *task)
{
	size_t size = tracee_get_registers(task->tid, &task->registers);

	task->registers_changed = false;
	if (size)
		task->is_foreign = size != sizeof(task->registers);
	return size;
}

void task_write_registers(struct task *task)
{
	if (task->registers_changed)
		tracee_set_registers(task->tid, &task->registers);
	task->registers_changed = false;
}

void task_resume(struct task *task, int request, int signal)
{
	if (task->is_dying)
		return;
	task_write_registers(task);
	ptrace(request, task->tid, 0, (long)signal);
}

void task_interrupt(const struct task *task)
{
	ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
}

bool task_get_mask(const struct task *task, u64 *mask)
{
	return ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(*mask), mask) == 0;
}

void task_set_mask(const struct task *task, u64 mask)
{
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(mask), &mask);
}

bool task_may_be_injected(const struct task *task)
{
	return process_status_number(task->tid, "Seccomp") != 1 &&
	       process_status_number(task->tid, "Seccomp_filters") ==
		       process_status_number(getpid(), "Seccomp_filters");
}

static bool await_injected(void *task, int *status)
{
	return task_await(task, status);
}

void task_begin_injection(struct task *task, struct injection *injection)
{
	*injection = (struct injection){
		.tid = task->tid,
		.memory_fd = task->space->memory_fd,
		.syscall_instruction = space_syscall_instruction(task->space, task->tid),
		.await = await_injected,
		.context = task,
		.failure = task->is_dying ? ESRCH : 0,
	};
	if (!task->is_dying)
		task_write_registers(task);
	inject_begin(injection);
}

void task_end_injection(struct task *task, struct injection *injection)
{
	inject_end(injection);
	task->owes_stop |= injection->skips_group_stop;
	task->is_dying |= injection->failure == ESRCH;
}

void task_fetch_instruction(struct task *task)
{
	struct path_place place = space_decode(task->space, task->tid, machine_pc(task),
					       &task->instruction, task->code);

	if (place.address != task->position.address) {
		bool restarts = task->instruction.kind == INSTRUCTION_SYSCALL &&
				place.address + SYSCALL_LENGTH == task->position.address;

		task_note(task, PATH_MOVE, place, restarts ? PATH_MOVE_RESTART : task->move, NULL);
	}
	task_enter_region(task, place.region);
	task->move = PATH_MOVE_OTHER;
}

void task_note(struct task *task, enum path_kind kind, struct path_place to, u64 value,
	       const char *text)
{
	u64 now = monotonic_ns();

	path_stream_time(task->stream, now);
	path_stream_note(task->stream,
			 &(struct path_note){ kind, task->position, to, value, text });
	path_stream_time(task->stream, now);
	task->position = to;
}

void task_branch(struct task *task, enum path_kind kind, struct path_place to)
{
	u64 now = monotonic_ns();

	path_stream_time(task->stream, now);
	path_stream_edge(task->stream, &(struct path_edge){ kind, task->position, to });
	/* The call may block for long, and a stream can be flushed only up to a time stamp. */
	if (kind == PATH_SYSCALL)
		path_stream_time(task->stream, now);
	task->position = to;
}

void task_enter_region(struct task *task, u32 region)
{
	if (region != task->position.region)
		task_branch(task, PATH_FALL, (struct path_place){ task->position.address, region });
}

struct path_place task_place(struct task *task, u64 address)
{
	u8 code[INSTRUCTION_MAX_LENGTH];
	struct instruction instruction;

	return space_decode(task->space, task->tid, address, &instruction, code);
}
