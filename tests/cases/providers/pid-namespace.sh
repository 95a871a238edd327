# on: 6.1 6.12 newest arm64
# In a container, IDs are those that its processes see, even for a process in a namespace below.
cat >ids.stp <<'EOF'
global outsider
probe syscall.close {
	if (fd == -77)
		printf("pid %d tid %d parent %d group %d session %d cpu %d\n", pid(), tid(), ppid(), pgrp(), sid(), cpu())
}
probe process.function("main") { println("main ", pid() == target(), " ", pid2execname(target())) }
probe process.end { println("end ", pid()) }
probe begin { println("begin ", pid(), " ", pexecname() == pid2execname(ppid())) }
EOF
check unshare -p -f --mount-proc setsid "$SPILE" -c "$PROGRAMS/portrait" ids.stp >out
out_is 'begin 1 1' 'main 1 portrait' "$(head -n 1 expected)" 'end 2'

check unshare -p -f --mount-proc "$SPILE" -c "unshare -p -f $PROGRAMS/portrait" -e '
probe process.syscall { if ($arg1 << 32 >> 32 == -77) printdln(" ", pid(), ppid(), target()) }' >out
out_is '3 2 2'
