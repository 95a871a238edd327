# on: 6.1 6.12 newest arm64
. "$TESTS/aliases.sh"
answers_for 'scheduler\..*' '.*kthread.*'
cat >scheduler.stp <<'EOF'
global child, seen
function tell(line) { if (!seen[line]++) println(line) }

probe scheduler.ctxswitch {
	if (prev_pid == target() && prev_tid == tid() && prev_priority == 125)
		tell(sprintf("%s from %s %d state %d", name, prev_task_name, prev_task == task_current(), prevtsk_state))
	if (task_tid(next_task) == target() && next_priority == 125)
		tell(sprintf("%s to %s %d state %d", name, next_task_name, next_pid == next_tid, nexttsk_state))
}
probe scheduler.cpu_off {
	if (task_pid(task_next) == target() && idle)
		tell(name . " " . substr(task_execname(task_prev), 0, 7))
}
probe scheduler.cpu_on {
	if (pid() == target() && !task_pid(task_prev) && execname() == "wander")
		tell(sprintf("%s after %s, idle %d", name, substr(task_execname(task_prev), 0, 7), idle))
}
probe scheduler.tick {
	if (pid() == target())
		tell(sprintf("%s idle %d queue %d", name, idle, runqueue_length(cpu()) == runqueue_length()))
}
probe scheduler.balance { if (pid() == target()) tell(name) }
probe scheduler.migrate {
	if (pid == target() && priority == 125)
		tell(sprintf("%s %s %d to %d", name, task_execname(task), cpu_from, cpu_to))
}
probe scheduler.wakeup {
	if (task_pid == target() && task_priority == 125)
		tell(sprintf("%s %d on %d state %d", name, task_tid == task_pid, task_cpu, task_state))
}
probe scheduler.process_fork {
	if (parent_pid == target()) {
		child = child_pid
		tell(sprintf("%s %d", name, child_tid == child_pid && parent_tid == tid()))
	}
}
probe scheduler.wakeup_new, scheduler.wait_task {
	if (child && task_pid == child)
		tell(sprintf("%s %d on %d by %s", name, task_priority, task_cpu, execname()))
}
probe scheduler.process_wait { if (child && pid == child) tell(name) }
probe scheduler.signal_send {
	if (pid == target() && task_pid(task) == child)
		tell(sprintf("%s %d", name, signal_number))
}
probe scheduler.process_exit, scheduler.process_free {
	if (child && pid == child)
		tell(sprintf("%s %d", name, priority))
}
EOF
fire "$PROGRAMS/wander" "$(cat scheduler.stp)"
out_has '^ctxswitch from wander 1 state (1|8193)$' '^ctxswitch to wander 1 state 0$' \
	'^cpu_off swapper$' '^cpu_on after swapper, idle 0$' '^tick idle 0 queue 1$' '^balance$' \
	'^migrate wander 0 to 1$' '^wakeup 1 on 0 state 0$' '^process_fork 1$' \
	'^wakeup_new 125 on 1 by wander$' '^wait_task 125 on 1 by wander$' '^process_wait$' \
	'^signal_send 9$' '^process_exit 125$' '^process_free 125$'
all_have_fired
