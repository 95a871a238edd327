# on: 6.1 6.12 preempt
# A short handler on one function runs from a trampoline, unless the kernel could preempt it there.
work='dd if=/dev/zero of=/dev/null bs=77 count=5 status=none'
script='global calls, bytes, written
	probe kprobe.function("ksys_write") { if (pid() == target()) { calls += long_arg(1); bytes += $count } }
	probe kprobe.function("ksys_write").return { if (pid() == target()) written += $return }
	probe end { printdln(" ", calls, bytes, written) }'
spile -vv -c "$work" -e "$script"
out_is '5 385 385'
if grep -Eq '\((none|voluntary)\)' /sys/kernel/debug/sched/preempt; then
	file_counts err 2 'through a BPF trampoline$'
else
	err_lacks 'through a BPF trampoline'
fi

# Two handlers at one place keep their order, and a stack has no trampoline in it.
spile -vv -c "$work" -e 'probe kprobe.function("ksys_write") { if (pid() == target()) print("a") }
	probe kprobe.function("ksys_write") { if (pid() == target()) for (i = 0; i < $fd; i++) print("b") }
	probe end { println("") }'
out_is ababababab
err_lacks 'through a BPF trampoline'
spile -c "$work" -e 'global n
	probe kprobe.function("vfs_write").return { n++ }
	probe kprobe.function("vfs_write") { if (pid() == target()) { print_backtrace(); exit() } }'
frames_are 'vfs_write ksys_write .*entry_SYSCALL_64_after_hwframe '
