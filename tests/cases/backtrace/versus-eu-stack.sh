# on: host
# timeout: 600
driver=$TESTS/cases/backtrace/versus-eu-stack.py
spile -DMAXBACKTRACE=512 -c "python3 $driver stop ${SPILE_STACK_PLACES:-240}" -e '
	probe perf.sw.context_switches.sample(1).process {
		TASK_STOPPED = 4
		if (@cast(task_current(), "struct task_struct", "kernel")->__state & TASK_STOPPED)
			printf("%d %d %s\n", gettimeofday_ns(), pid(), ubacktrace())
	}'
check python3 "$driver" compare
