# on: 6.1 6.12 newest arm64
entry='(__x64_sys_write )?(x64_sys_call )?do_syscall_64 entry_SYSCALL_64_after_hwframe '
[ "$ARCH" = aarch64 ] && entry='__arm64_sys_write invoke_syscall [^ ]* do_el0_svc el0_svc [^ ]* el0t_64_sync '
make_ram_disk

spile -c "dd if=/dev/zero of=$disk bs=4096 count=1 oflag=direct status=none" -e '
	function show(label) { if (pid() == target()) { println("@", label); print_backtrace() } }
	probe kprobe.function("vfs_write") {
		show("entry")
		if (pid() != target()) next
		println("@names")
		printf("%d %s %s %s\n", stack(0) - addr() <= 4, symdata(addr()), modname(addr()), caller())
		printf("%d %s\n", symname(caller_addr()) == "ksys_write", callers(0))
		print(sprint_backtrace()); print_syms(callers(1))
		println("@print_stack"); print_stack(callers(1))
		println("@sprint_syms"); print(sprint_syms(callers(1)))
		println("@sprint_stack"); print(sprint_stack(callers(1)))
	}
	probe kprobe.function("vfs_write").return, kprobe.function("ksys_write").return { show(ppfunc()) }
	probe kprobe.function("brd_do_bvec") !, kprobe.function("brd_insert_page*") !,
	      kprobe.function("brd_submit_bio") { show("module") }
	probe kernel.trace("block_bio_queue") { show("tracepoint") }'
err_is
mv out all
part() { awk -v wanted="@$1" '/^@/ { on = $0 == wanted && !seen[$0]++; next } on' all >out; }

part entry
frames_are "vfs_write ksys_write $entry"
part vfs_write
frames_are "vfs_write ksys_write $entry"
part ksys_write
frames_are "ksys_write $entry"
part tracepoint
frames_are "submit_bio_noacct[^ ]* .*blkdev_write_iter vfs_write ksys_write $entry"
part module
frames_are "(brd_[^ ]* .*)?brd_submit_bio .*blkdev_write_iter vfs_write ksys_write $entry"
out_has ' : brd_submit_bio\+0x[0-9a-f]+/0x[0-9a-f]+ \[brd\]$'
part names
out_has '^1 vfs_write\+0x[0-8]/0x[0-9a-f]+ \[kernel\] kernel ksys_write 0xffff[0-9a-f]{12}$' \
	'^1 0xffff[0-9a-f]{12}$' '^ksys_write\+0x[0-9a-f]+ \[kernel\]$' ' : ksys_write\+'
for function in print_stack sprint_syms; do
	part $function
	frames_are 'vfs_write ksys_write '
done
part sprint_stack
out_joined_has '^vfs_write\+0x[0-8] \[kernel\] ksys_write\+0x[0-9a-f]+ \[kernel\] $'
