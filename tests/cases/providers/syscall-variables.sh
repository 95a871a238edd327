# on: host 6.1 arm64
# inside: host
spile -c "$PROGRAMS/requests" -e '
@define ours %( if (pid() != target()) next %)
probe nd_syscall.lseek { @ours; if (fildes == 77) printdln(" ", name, offset, whence_str, $$parms, long_arg(2)) }
probe syscall.openat.return { @ours; if ($dfd == 77) printdln(" ", retval, returnval(), @entry($flags) != 0, $$return) }
probe syscall.openat { @ours; if (mode == 0640) printdln(" ", filename, dfd_str, user_string($filename), pn()) }
probe syscall_any { @ours; if (arg1 == 77 && name == "write") printdln(" ", arg3, syscall_nr == syscall_num(name)) }
probe syscall_any.return { @ours; if (name == "wait4") println(name, " ", retval) }
probe process.syscall { if ($arg1 == 77 && $arg4 == 1 << 40 && $arg3 == 9) println(syscall_name($syscall)) }
probe process.syscall.return { if ($return == 0x20000000) println(syscall_name($syscall)) }'
out_is '"/no/such/file" AT_FDCWD /no/such/file syscall.openat' '-14 -14 1 return=0xfffffffffffffff2' '5 1' \
	'lseek -5 SEEK_END fd=0x4d offset=0xfffffffffffffffb whence=0x2 -5' pread64 mmap 'wait4 -10'

# A call with no name is for the plain wildcard only.
spile -l 'syscall.*own'
out_has '^syscall.chown$'
out_lacks unknown
