# on: 6.1 newest arm64
# A system call's stack starts up to 1 KiB down, at random, and a few frames lead to vfs_write().
make_ram_disk
spile -c "dd if=/dev/zero of=$disk bs=4096 count=1 conv=fsync" -e '
	global outer
	probe begin { printdln(" ", probemod(), stack_used(), stack_size()) }
	probe kprobe.function("vfs_write") {
		if (pid() == target() && !outer) {
			outer = stack_used()
			printdln(" ", probemod(), probe_type(), outer > 0 && outer < 1024 + 1024, outer + stack_unused())
		}
	}
	probe kprobe.module("brd").function("brd_submit_bio") {
		if (pid() == target() && outer) {
			printdln(" ", probemod(), stack_used() > outer)
			exit()
		}
	}'
out_is '<unknown> 0 16384' 'kernel kprobe 1 16384' 'brd 1'
