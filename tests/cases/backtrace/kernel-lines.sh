# on: newest
# A probe in the middle of a function, and source lines from the kernel's debug info.
spile -c "dd if=/dev/zero of=file count=1 status=none" -e '
	probe kernel.function("new_sync_write").inline ?, kernel.function("new_sync_write").call ? {
		if (pid() != target())
			next
		print_backtrace_fileline()
		println(symfileline(caller_addr()))
		println("apart ", symfile(caller_addr()), ":", symline(caller_addr()))
	}'
frames_are '([^ ]* )?new_sync_write vfs_write ksys_write .*(entry_SYSCALL_64_after_hwframe|el0t_64_sync) '
out_has ' : ksys_write\+0x[0-9a-f]+/0x[0-9a-f]+ at .*fs/read_write.c:[0-9]+ \[kernel\]$' \
	'^[^ ]*fs/read_write.c:[0-9]+$'
out_has "^apart $(grep '^[^ ]*fs/read_write.c' out)\$"
