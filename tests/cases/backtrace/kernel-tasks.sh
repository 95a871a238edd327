# on: 6.1 6.12 newest arm64
# The stack of a task that is asleep, from both executors; and the stacks of samples.
"$PROGRAMS/stacks" nap 100000 &
sleeper=$!
eventually grep -q nanosleep /proc/$sleeper/stack
spile -c "$PROGRAMS/stacks spin 600" -e "global stacks
	probe begin { println(\"=\"); print_syms(task_backtrace(pid2task($sleeper))) }
	probe syscall.exit_group { println(\"=\"); print_syms(task_backtrace(pid2task($sleeper))) }
	probe perf.sw.cpu_clock.hz(199).process { stacks[sprint_backtrace()]++ }
	probe end { foreach (stack in stacks) if (stack != \"\") printf(\"%s=\n\", stack) }"
asleep='__schedule schedule do_nanosleep hrtimer_nanosleep [^=]*(entry_SYSCALL_64_after_hwframe|el0t_64_sync) '
frames_are "((__switch_to )?$asleep){2}"
grep -v '^ 0x' out | tr '\n=' ' \n' | grep 'sys_clock_gettime' >samples
check [ -s samples ]
file_counts samples "$(wc -l <samples)" '(entry_SYSCALL_64_after_hwframe|el0t_64_sync)\+[^ ]* \[kernel\] $'

# Some samples interrupt the other handler, which is then named as what it is.
out_lacks '^0x|^bpf_prog_.*peek'
