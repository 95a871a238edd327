#include "path/tracer/waits.h"

#include <sys/mman.h>
#include <sys/syscall.h>

void waits_notice(struct task *task)
{
	if (!task->is_foreign && !task->has_only_paused)
		cut_call_find(&task->call, task->tid, &task->registers);
	task->has_only_paused = false;
}

void waits_restart(struct task *task, int signal)
{
	if (!task->is_foreign && task->restarts < CUT_CALL_RESTART_LIMIT &&
	    cut_call_restart(&task->call, task->tid, signal, &task->registers)) {
		task->registers_changed = true;
		task->restarts++;
	}
}

static u64 map_finisher(void *data, u64 wanted, const void *code, size_t size)
{
	struct task *task = data;
	struct injection injection;
	s64 address;

	if (!task_may_be_injected(task))
		return 0;
	task_begin_injection(task, &injection);
	address = inject(&injection, SYS_mmap, wanted, size, PROT_READ | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS | (wanted ? MAP_FIXED_NOREPLACE : 0), -1);
	task_end_injection(task, &injection);
	return address > 0 && !task->owes_stop && space_write(task->space, address, code, size) ?
		       address :
		       0;
}

static struct stopped_writer writer_of(struct task *task)
{
	return (struct stopped_writer){ .tid = task->tid,
					.memory_fd = task->space->memory_fd,
					.registers = &task->registers,
					.call = &task->call,
					.finishers = &task->space->finishers,
					.map = map_finisher,
					.data = task };
}

bool writes_was_interrupted(struct task *task)
{
	struct stopped_writer writer = writer_of(task);

	return !task->is_foreign && short_write_is_pending(&writer) &&
	       process_due_signals(task->tid);
}

bool writes_finish_short(struct task *task)
{
	struct stopped_writer writer = writer_of(task);

	task->finishes_write = !task->is_foreign && !task->space->obstacle && !task->owes_stop &&
			       short_write_is_pending(&writer) && short_write_finish(&writer);
	task->registers_changed |= task->finishes_write;
	return task->finishes_write;
}

void writes_return_short(struct task *task)
{
	struct stopped_writer writer = writer_of(task);

	task->finishes_write = false;
	task->registers_changed = true;
	short_write_return(&writer);
}
