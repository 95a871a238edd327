# on: 6.1 newest arm64
# IDs, limits, memory and times, against what the process set or was told.
cat >script <<'END'
@define limit(value) %( (@value - (1 << 30)) %)
probe syscall.execve {
	t = task_current()
	if (pid() == target() && execname() == "limited")
		printdln(" ", "limits", @limit(task_rlimit_as(t)), @limit(task_rlimit_core(t)),
			 @limit(task_rlimit_cpu(t)), @limit(task_rlimit_data(t)), @limit(task_rlimit_fsize(t)),
			 @limit(task_rlimit_locks(t)), @limit(task_rlimit_memlock(t)),
			 @limit(task_rlimit_msgqueue(t)), @limit(task_rlimit_nice(t)),
			 @limit(task_rlimit_nproc(t)), @limit(task_rlimit_rss(t)), @limit(task_rlimit_rtprio(t)),
			 @limit(task_rlimit_rttime(t)), @limit(task_rlimit_sigpending(t)),
			 @limit(task_rlimit_stack(t)))
}
probe syscall.close {
	if (pid() != target() || fd != -77)
		next
	t = task_current()
	printf("pid %d tid %d parent %d group %d session %d cpu %d\n", ns_pid(), ns_tid(), ns_ppid(),
	       ns_pgrp(), ns_sid(), cpu())
	printdln(" ", "task", task_ns_pid(t), task_ns_tid(t))
	printdln(" ", "ids", ns_uid(), ns_euid(), ns_gid(), ns_egid(), task_ns_uid(t), task_ns_euid(t),
		 task_ns_gid(t), task_ns_egid(t))
	printdln(" ", "page", mem_page_size())
	printdln(" ", "node", addr_to_node(t))
}
probe syscall.close {
	if (pid() != target() || fd != -77)
		next
	size = proc_mem_size_pid(pid()); rss = proc_mem_rss_pid(pid()); shared = proc_mem_shr_pid(pid())
	text = proc_mem_txt_pid(pid()); data = proc_mem_data_pid(pid())
	printdln(" ", "statm", size, rss, shared, text, 0, data, 0)
	words = sprintf("size: %s, rss: %s, shr: %s, txt: %s, data: %s", pages_to_string(size),
			pages_to_string(rss), pages_to_string(shared), pages_to_string(text), pages_to_string(data))
	printdln(" ", "memory", proc_mem_string() == words, proc_mem_string_pid(pid()) == words)

	# The first process sleeps throughout, and so its times stand still.
	first = @cast(pid2task(1), "struct task_struct")
	printdln(" ", "times", task_utime_tid(1) == first->utime, task_stime_tid(1) == first->stime,
		 task_time_string_tid(1) == sprintf("usr: %s, sys: %s", cputime_to_string(first->utime),
						    cputime_to_string(first->stime)),
		 task_utime_tid(tid()) > 40000000)
	printdln("|", task_time_string(), cputime_to_string(task_utime()))
}
END
spile -c "$PROGRAMS/limited $PROGRAMS/portrait" script
out_has '^limits 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14$' "^$(grep ^pid expected)\$" "^$(grep ^statm expected)\$" \
	"^task $(head -n 1 expected | cut -d' ' -f2,4)\$" '^ids 11 12 21 22 11 12 21 22$' '^node 0$' \
	'^memory 1 1$' '^times 1 1 1 1$'
out_counts 2 "^$(grep -m 1 ^page out)\$"
check grep -q '^usr: \(0m[0-9.]*s\), sys: 0m[0-9.]*s|\1$' out
