# on: host 6.1 6.12 newest arm64
spile -c "$PROGRAMS/requests" -e '
global begun
probe syscall.* {
	if (pid() != target())
		next
	if (begun)
		printf("%s(%s)", name, argstr)
	if (name == "close" && argstr == "-77")
		begun = 1
}
probe syscall.*.return { if (pid() == target() && begun && name != "close") println(" = ", retstr) }
probe end { println("") }'
sed -e 's/^\(umask(027) = \).*/\1/' -e 's/0x[0-9a-f]\{10,\}/ADDRESS/' out >calls
file_is calls \
	'openat(AT_FDCWD, "/no/such/file", O_WRONLY|O_CREAT|O_CLOEXEC, 0640) = -2 (ENOENT)' \
	'openat(77, 0x8, O_RDONLY|O_DIRECTORY) = -14 (EFAULT)' \
	'write(77, "tab\t\001", 5) = -9 (EBADF)' \
	'lseek(77, -5, SEEK_END) = -9 (EBADF)' \
	'pread(77, 0x1000, 9, 1099511627776) = -9 (EBADF)' \
	'mmap(0x20000000, 8192, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x20000000' \
	'connect(77, {AF_INET, 127.0.0.1, 8080}, 16) = -9 (EBADF)' \
	'nanosleep([0.000001000], 0x0) = 0' \
	'futex(0x20000000, FUTEX_WAKE_PRIVATE, 1) = 0' \
	'wait4(-1, 0x0, WNOHANG, 0x0) = -10 (ECHILD)' \
	'execve("/no/such/program", ["one", "two \"2\""], []) = -2 (ENOENT)' \
	'umask(027) = ' 'umask(022) = 027' 'exit_group(0)'
