/* Finishes the blocking writes that the patcher's stops have cut short. */
#include "patch/host.h"
#include "sys/short_write.h"

static struct stopped_writer writer_of(const struct patch_task *task,
				       struct user_regs_struct *registers)
{
	*registers = task->registers;
	return (struct stopped_writer){ task->tid, task->space->memory_fd, task->space->finisher,
					registers };
}

bool writes_is_short(const struct patch_task *task)
{
	struct user_regs_struct registers;
	struct stopped_writer writer = writer_of(task, &registers);

	return !task->space->is_foreign && short_write_is_pending(&writer);
}

void writes_finish(struct patch_task *task)
{
	struct patch_mapping code = { .size = short_write_code_size, .bytes = short_write_code };
	struct patch_space *space = task->space;
	struct user_regs_struct registers;
	struct patch_position position;

	if (task->is_group_stopped || !writes_is_short(task))
		return;
	if (!space->finisher && memory_map_code(space, PATCH_FINISHER_NAME, &code, IGNORE_ERROR))
		space->finisher = code.address;

	struct stopped_writer writer = writer_of(task, &registers);

	if (!short_write_finish(&writer))
		return;
	position_find(task, &position);
	if (position.area)
		position.area->is_pinned = true;
	patch_task_set_registers(task, &registers);
}

void writes_return(struct patch_task *task)
{
	struct user_regs_struct registers;
	struct stopped_writer writer = writer_of(task, &registers);

	if (short_write_return(&writer))
		patch_task_set_registers(task, &registers);
}
