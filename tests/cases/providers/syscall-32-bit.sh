# on: host 6.1 6.12 newest arm64
spile -c "$PROGRAMS/narrow" -e '
global returns
@define ours %( if (pid() != target() || execname() != "narrow") next %)
probe syscall.* { @ours; printf("%s(%s)\n", name, argstr) }
probe syscall.pread.return { @ours; printdln(" ", $fd, $pos, retstr) }
probe syscall_any.return { @ours; if (retval == -2 || !returns++) println(name, " ", retstr) }'
out_is 'execve 0' 'openat(AT_FDCWD, "/no/such/file", O_WRONLY)' 'openat -2 (ENOENT)' 'write(77, "hi", 2)' \
	'pread(77, 0x1000, 9, 4294967301)' '77 4294967301 -9 (EBADF)' 'nanosleep([0.000001000], 0x0)' \
	'getuid32()' 'exit_group(0)'
