# on: host
# Nothing that spile does to start a command is seen as the command's own.
spile -c "$PROGRAMS/ticks" -e 'probe syscall_any, syscall_any.return { if (pid() == target()) { println(name); exit() } }'
out_is execve
spile -c "$PROGRAMS/ticks" -e 'probe signal.send { if (pid() == target()) println(sig_name) }'
out_is SIGCHLD
