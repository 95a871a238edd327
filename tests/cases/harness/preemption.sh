# on: preempt
file_has /sys/kernel/debug/sched/preempt '\(full\)'
