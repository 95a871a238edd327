# on: 6.1 [arm64]
# This is how scheduler.cpu_on fires with no kprobes: before the switch, for the task that comes
# next. Each function describes that task or says that it cannot.
"$PROGRAMS/stacks" nap 100000 &
sleeper=$!
eventually grep -q nanosleep /proc/$sleeper/stack
spile_start -e "global seen probe begin { println(\"ready\") }
	probe kernel.trace(\"sched_switch\").task(\"next\") {
		if (pid() != $sleeper || seen++)
			next
		println(execname())
		print_backtrace()
		print_ubacktrace()
		code = @cast(task_current(), \"struct task_struct\", \"kernel\")->mm->start_code
		try { println(uaddr()) } catch (why) { println(\"uaddr: \", why) }
		try { println(usymname(code)) } catch (why) { println(\"usymname: \", why) }
		try { println(user_string(code)) } catch (why) { println(\"user_string: \", why) }
		try { println(user_long_error(code)) } catch (why) { println(\"user_long: \", why) }
		println(user_string(code, \"no string\"))
		exit()
	}"
eventually grep -q ready out
kill -STOP $sleeper
spile_wait
out_has '^stacks$' ' do_nanosleep\+' '^<no user backtrace: the task is not running yet>$' '^no string$'
out_counts 4 "^[a-z_]*: task $sleeper is not running yet"
out_lacks ' \[/'
err_has 'cut 1 stack, because the task is not running yet'

# A new process is a copy of its parent, so there the running task's stack is its own.
spile -c 'sh -c "true & wait"' -e 'probe kernel.trace("sched_process_fork").task("child") {
	if (ppid() == target()) println(uaddr() == ustack(0)) }'
out_is 1
