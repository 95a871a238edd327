#include "path/tracer/rseq.h"

#include <linux/rseq.h>

#include "path/tracer/machine.h"

void rseq_locate(struct task *task)
{
	struct __ptrace_rseq_configuration configuration = {};

	ptrace(PTRACE_GET_RSEQ_CONFIGURATION, task->tid, sizeof(configuration), &configuration);
	task->rseq = configuration.rseq_abi_pointer;
	if (task->rseq)
		task->rseq += offsetof(struct rseq, rseq_cs);
}

bool rseq_read_section(const struct traced_space *space, u64 address, struct rseq_section *section)
{
	struct rseq_cs descriptor;

	if (!space_read(space, address, &descriptor, sizeof(descriptor)) || descriptor.version)
		return false;
	section->range.start = descriptor.start_ip;
	section->range.end = descriptor.start_ip + descriptor.post_commit_offset;
	section->abort = descriptor.abort_ip;
	return section->range.start < section->range.end &&
	       !range_contains(section->range, section->abort) &&
	       space_read(space, section->abort - sizeof(u32), &section->signature, sizeof(u32));
}

bool rseq_is_armed(const struct task *task, struct rseq_section *section)
{
	u64 descriptor = 0;

	if (task->rseq)
		space_read(task->space, task->rseq, &descriptor, sizeof(descriptor));
	return descriptor && rseq_read_section(task->space, descriptor, section) &&
	       range_contains(section->range, machine_pc(task));
}

void rseq_disarm(const struct task *task)
{
	if (task->rseq)
		space_write(task->space, task->rseq, &(u64){ 0 }, sizeof(u64));
}

void rseq_abort(struct task *task, const struct rseq_section *section)
{
	rseq_disarm(task);
	machine_set_pc(task, section->abort);
	task_note(task, PATH_MOVE, task_place(task, section->abort), PATH_MOVE_RSEQ_ABORT, NULL);
}

void rseq_begin_step(struct task *task)
{
	struct task **critical = &task->reports->critical;

	if (*critical == task && range_contains(task->section.range, machine_pc(task)))
		return;
	rseq_preempt(task);
	if (!rseq_is_armed(task, &task->section))
		return;
	if (*critical || machine_pc(task) != task->section.range.start) {
		rseq_abort(task, &task->section);
		task_fetch_instruction(task);
	} else {
		rseq_disarm(task);
		*critical = task;
	}
}

void rseq_preempt(struct task *task)
{
	if (task->reports->critical != task)
		return;
	task->reports->critical = NULL;
	if (range_contains(task->section.range, machine_pc(task)))
		rseq_abort(task, &task->section);
}
