# on: host 6.1
# inside: host
spile -c "$PROGRAMS/readable" -e '
	probe process.function("offer"), process.function("offer").return, process.function("main").label("d*") {
		printdln("|", ppfunc(), probe_type(), is_return(), pnlabel(), is_myproc())
	}
	probe syscall.exit_group { if (pid() == target()) printdln("|", probe_type(), pexecname(), ppid() == stp_pid()) }'
out_is 'offer|uprobe|0||1' 'offer|uretprobe|1||1' 'main|uprobe|0|done|1' 'kernel_tracepoint|spile|1'
