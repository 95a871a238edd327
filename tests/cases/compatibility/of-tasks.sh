# on: 6.1 [newest arm64]
# The newer functions that read a task, a socket or a program's memory.
cat >a.stp <<'END'
probe syscall.connect.return {
	if (pid() != target())
		next
	task = & @cast(task_current(), "task_struct", "kernel")
	sock = @cast(@cast(task_fd_lookup(task, 3), "file", "kernel")->private_data, "socket", "kernel")->sk
	printf("%s %d %d %d\n", inet_get_ip_dest(sock), inet_get_dest_port(sock), uarch_bytes(), probing_32bit_app())
	printf("%x %x\n", get_sigset(&task->blocked), get_sigaction_mask(&task->sighand->action[9]))
	printf("%s %s\n", user_string2_n_warn(task->mm->arg_start, 4, "none"), user_string_n2_quoted(task->mm->arg_start, 20, 20))
}
END
cat >b.py <<'END'
import ctypes, signal, socket
client, server = socket.socket(), socket.create_server(("127.0.0.2", 7321))
signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGINT, signal.SIGALRM])
ctypes.CDLL(None).sigaction(signal.SIGUSR1, (ctypes.c_long * 32)(1, 5), None)
client.connect(("127.0.0.2", 7321))
END
spile -c 'python3 b.py' a.stp
out_is '127.0.0.2 7321 8 0' '2002 5' 'pyth "python3"'
