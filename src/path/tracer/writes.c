#include "path/tracer/writes.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "sys/short_write.h"

static struct stopped_writer writer_of(struct task *task)
{
	return (struct stopped_writer){ task->tid, task->space->memory_fd,
					task->space->write_finisher, &task->registers };
}

static void map_finisher(struct task *task)
{
	struct injection injection;
	s64 address;

	if (!task_may_be_injected(task))
		return;
	task_begin_injection(task, &injection);
	address = inject(&injection, SYS_mmap, 0, short_write_code_size, PROT_READ | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1);
	task_end_injection(task, &injection);
	if (address > 0 &&
	    space_write(task->space, address, short_write_code, short_write_code_size))
		task->space->write_finisher = address;
}

bool writes_finish_short(struct task *task)
{
	struct stopped_writer writer = writer_of(task);

	if (task->is_foreign || task->space->obstacle || !short_write_is_pending(&writer))
		return false;
	if (!writer.finisher)
		map_finisher(task);
	writer = writer_of(task);
	task->finishes_write = !task->owes_stop && short_write_finish(&writer);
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
