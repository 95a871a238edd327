/* Makes the system calls go on that the patcher's stops have cut short. */
#include <sys/syscall.h>

#include "patch/host.h"

static bool is_endless(const struct patch_task *task)
{
	s64 number = cut_call_number(&task->call, &task->registers);

#ifdef SYS_epoll_wait
	if (number == SYS_epoll_wait)
		number = SYS_epoll_pwait;
#endif
	return number == SYS_epoll_pwait && (int)task->registers.TRACEE_FOURTH < 0;
}

/* The patcher does not see calls end, so now and then it lets one with a timeout fail. */
void patch_task_restart_call(struct patch_task *task, int signal)
{
	struct user_regs_struct registers = task->registers;

	if (cut_call_restart(&task->call, task->tid, signal, &registers) &&
	    (is_endless(task) || task->space->wants_hold ||
	     ++task->restarts % CUT_CALL_RESTART_LIMIT))
		patch_task_set_registers(task, &registers);
}

static u64 map_finisher(void *space, u64 address, const void *code, size_t size)
{
	struct patch_mapping mapping = { .address = address, .size = size, .bytes = code };

	return memory_map_code(space, PATCH_FINISHER_NAME, &mapping, IGNORE_ERROR) ?
		       mapping.address :
		       0;
}

static struct stopped_writer writer_of(struct patch_task *task, struct user_regs_struct *registers)
{
	*registers = task->registers;
	return (struct stopped_writer){ .tid = task->tid,
					.memory_fd = task->space->memory_fd,
					.registers = registers,
					.call = &task->call,
					.finishers = &task->space->finishers,
					.map = map_finisher,
					.data = task->space };
}

bool writes_is_short(struct patch_task *task)
{
	struct user_regs_struct registers;
	struct stopped_writer writer = writer_of(task, &registers);

	return !task->space->is_foreign && short_write_is_pending(&writer);
}

void writes_finish(struct patch_task *task)
{
	struct user_regs_struct registers;
	struct stopped_writer writer = writer_of(task, &registers);
	struct patch_position position;

	if (task->is_group_stopped || !writes_is_short(task) || !short_write_finish(&writer))
		return;
	position_find(task, &position);
	if (position.area)
		position.area->is_pinned = true;
	patch_task_set_registers(task, &registers);
}

void patch_task_find_call(struct patch_task *task, bool has_only_paused)
{
	struct user_regs_struct registers;
	struct stopped_writer writer = writer_of(task, &registers);

	if (short_write_return(&writer))
		patch_task_set_registers(task, &registers);
	else if (!has_only_paused)
		cut_call_find(&task->call, task->tid, &registers);
}
