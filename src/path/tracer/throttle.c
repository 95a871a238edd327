#include "path/tracer/throttle.h"

#include "path/tracer/machine.h"

static bool is_from_timer(const struct task *task, int signal)
{
	bool is_interval = signal == SIGALRM || signal == SIGVTALRM || signal == SIGPROF;
	siginfo_t info;

	return ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) == 0 &&
	       (info.si_code == SI_TIMER || (info.si_code == SI_KERNEL && is_interval));
}

void throttle_notice_signal(struct task *task, int signal)
{
	struct throttle *throttle = &task->throttle;

	throttle_end(task);
	if (!is_from_timer(task, signal))
		return;
	throttle->is_starving = throttle->signal == signal && throttle->pc == machine_pc(task);
	throttle->signal = signal;
	throttle->pc = machine_pc(task);
}

void throttle_begin(struct task *task)
{
	struct throttle *throttle = &task->throttle;
	u64 mask;

	if (!throttle->is_starving || !task_get_mask(task, &mask) ||
	    mask & SIGNAL_BIT(throttle->signal))
		return;
	task_set_mask(task, mask | SIGNAL_BIT(throttle->signal));
	throttle->is_starving = false;
	throttle->is_on = true;
	throttle->steps = 0;
}

void throttle_count(struct task *task, unsigned steps)
{
	if (task->throttle.is_on && task->throttle.steps >= THROTTLE_STEPS)
		throttle_end(task);
	task->throttle.steps += steps;
}

void throttle_end(struct task *task)
{
	u64 mask;

	if (task->throttle.is_on && task_get_mask(task, &mask))
		task_set_mask(task, mask & ~SIGNAL_BIT(task->throttle.signal));
	task->throttle.is_on = false;
}
