#include "path/record/task.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "path/record/sleep.h"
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

/* The death of a first thread is reported only after the others', so waitpid() must not block. */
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
		sleep_until(deadline, seen, NULL);
	}
	return true;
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
	struct iovec registers = { &task->registers, sizeof(task->registers) };

	task->registers_changed = false;
	if (ptrace(PTRACE_GETREGSET, task->tid, NT_PRSTATUS, &registers) < 0)
		return false;
	task->is_foreign = registers.iov_len != sizeof(task->registers);
	return true;
}

void task_write_registers(struct task *task)
{
	struct iovec registers = { &task->registers, sizeof(task->registers) };

	if (task->registers_changed)
		ptrace(PTRACE_SETREGSET, task->tid, NT_PRSTATUS, &registers);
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
	/* It may block for long, and a stream can be flushed only at a time. */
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
