# on: 6.1 6.12 newest
# A stack that comes again at a tracepoint is not unwound by the kernel. These two are alike as far
# as the entry of the fault, where only one of them ends.
guest_only
spile -c "$PROGRAMS/two-way-faults" -e '
	global is_inside, stacks
	probe syscall.getppid { if (pid() == target()) is_inside = 1 }
	probe syscall.getpgrp { if (pid() == target()) is_inside = 0 }
	probe kernel.trace("mm_page_alloc") { if (pid() == target() && is_inside) stacks[backtrace()]++ }
	probe end {
		foreach (stack in stacks- limit 2) {
			print(stacks[stack])
			for (word = tokenize(stack, " "); word != ""; word = tokenize("", " "))
				print(" ", symname(strtol(word, 16) - 1))
			println()
		}
	}'
err_is
fault='^300 [_a-z]*alloc_[_a-z]*pages.* handle_mm_fault do_user_addr_fault exc_page_fault asm_exc_page_fault'
out_has "$fault\$" "$fault .*vfs_read ksys_read .*do_syscall_64 entry_SYSCALL_64_after_hwframe\$"
