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

# A handler that looks inside such a line finds what an end probe does, in a module too.
make_ram_disk
spile -DMAXACTION=100000 -c "dd if=/dev/zero of=$disk bs=4096 count=1 conv=fsync status=none" -e '
	global read[1000]
	probe kprobe.function("vfs_write"), kprobe.module("brd").function("brd_submit_bio") {
		for (at = addr(); pid() == target() && at < addr() + 400; at++)
			read[at] = substr(symfileline(at), 0, 500)
	}
	probe end { foreach (at+ in read) println(read[at] == symfileline(at), " ", read[at]) }'
out_has '^1 .*fs/read_write.c:[0-9]+$' '^1 .*block/brd.c:[0-9]+$'
out_counts 800 '^1 '
