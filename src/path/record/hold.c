#include "path/record/hold.h"

#include <signal.h>
#include <sys/ptrace.h>

#include "path/record/machine.h"

enum {
	HOLD_STEPS = 100
};

static u64 signal_bit(int signal)
{
	return 1ULL << (signal - 1);
}

static bool is_from_timer(const struct task *task, int signal)
{
	bool is_interval = signal == SIGALRM || signal == SIGVTALRM || signal == SIGPROF;
	siginfo_t info;

	return ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) == 0 &&
	       (info.si_code == SI_TIMER || (info.si_code == SI_KERNEL && is_interval));
}

void hold_notice_signal(struct task *task, int signal)
{
	struct hold *hold = &task->hold;

	hold_end(task);
	if (!is_from_timer(task, signal))
		return;
	hold->is_starving = hold->signal == signal && hold->pc == machine_pc(task);
	hold->signal = signal;
	hold->pc = machine_pc(task);
}

void hold_begin(struct task *task)
{
	struct hold *hold = &task->hold;
	u64 mask;

	if (!hold->is_starving || !task_get_mask(task, &mask) || mask & signal_bit(hold->signal))
		return;
	task_set_mask(task, mask | signal_bit(hold->signal));
	hold->is_starving = false;
	hold->is_on = true;
	hold->runs = 0;
}

void hold_count_run(struct task *task)
{
	if (task->hold.is_on && ++task->hold.runs > (task->runner ? 1 : HOLD_STEPS))
		hold_end(task);
}

void hold_end(struct task *task)
{
	u64 mask;

	if (task->hold.is_on && task_get_mask(task, &mask))
		task_set_mask(task, mask & ~signal_bit(task->hold.signal));
	task->hold.is_on = false;
}
