# on: 6.1 6.12 newest [arm64]
# With no DWARF, BTF gives parameters and results. 300 calls wait at once, and all are seen to end.
mkdir nothing
events() { [ "$(grep -c spile /sys/kernel/tracing/kprobe_events)" = "$1" ]; }

spile --sysroot nothing -c "$PROGRAMS/returns reads" -e 'global right
	probe kernel.function("vfs_read").return {
		if (pid() == target() && $count == 1)
			right += $return == 1 && $file->f_inode->i_pipe != 0
	}
	probe end { println(right) }'
out_is 300
err_is
eventually events 0

# Where the kernel can, these are attached in one step.
spile -c 'dd if=/dev/zero of=/dev/null bs=4321 count=1' -e 'probe kprobe.function("[vk][fs]*s_[rw]*") {
	if (pid() == target() && ulong_arg(3) == 4321)
		println(ppfunc(), " ", symdata(addr()) =~ "[+]0x0/")
}'
out_is 'ksys_read 1' 'vfs_read 1' 'ksys_write 1' 'vfs_write 1'

spile_fails --sysroot nothing -e 'probe kernel.statement("vfs_write@fs/read_write.c+6") {}'
err_has 'install the package linux-image-.*-dbg'
spile_fails --sysroot nothing -e 'probe kernel.function("vfs_write") { println($ret) }'
err_has "no variable '.ret'" 'install the package'
spile_fails -e 'probe kprobe.function("__schedule") { exit() }'
err_has 'marked notrace'

# What a return probe defines in tracefs goes, even after a kill.
spile_start -e 'probe kprobe.function("vfs_unlink").return { println(@entry(tid())) }'
eventually grep -q "^r.*spile" /sys/kernel/tracing/kprobe_events
kill -KILL "$spile_pid"
eventually events 0
