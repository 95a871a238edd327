# on: host 6.1 6.12 newest arm64
# What a script learns about a process is what the process learns about itself.
long=$(printf '%0700d' 0)
export FILLER="$long" COLOUR=teal
spile -c "$PROGRAMS/portrait first 'second one' $long last" -e '
probe syscall.close {
	if (pid() != target() || fd != -77)
		next
	t = task_current()
	printf("pid %d tid %d parent %d group %d session %d cpu %d\n", task_pid(t), task_tid(t),
	       task_pid(task_parent(t)), pgrp(), sid(), task_cpu(t))
	printf("descriptors %d\n", task_open_file_handles(t))
	printf("statm %d %d %d %d 0 %d 0\n", proc_mem_size(), proc_mem_rss(), proc_mem_shr(pid()),
	       proc_mem_txt(), proc_mem_data())
	printdln(" ", "=", task_execname(t), task_uid(t), task_euid(t), task_gid(t), task_egid(t),
		 task_nice(t), task_prio(t), task_state(t), task_max_file_handles(t))
	printdln(" ", "=", task_rlimit_nofile(t), task_rlimit(t, "RLIMIT_CORE"), task_rlimit(t, "none"),
		 is_sig_blocked(t, 12), is_sig_blocked(t, 10), runqueue_length() && runqueue_length(cpu()))
	printdln("|", "=", cmdline_args(1, 2, ","), cmdline_arg(4), cmdline_arg(5), env_var("COLOUR"),
		 env_var("COLO"))
	printdln(" ", "=", pid2task(tid()) == t, pid2execname(ppid()), pid2task(1 << 30),
		 cputime_to_msecs(task_utime() + task_stime(tid())) >= 40,
		 task_start_time(tid()) > task_start_time(ppid()))
	println("> ", task_ancestry(t, 0), pstrace(t))
}'
grep -v '^[=>]' out >facts
files_match expected facts
out_has '^= portrait 11 12 21 22 3 23 0 128$' '^= 321 0 -1 1 0 1$' \
	'^=\|first,second one\|last\|\|teal\|$' '^= 1 spile 0 1 1$' \
	'^> swapper/0=>.*=>spile=>portrait portrait\([0-9]+\) spile\([0-9]+\)'
