# on: 6.1 6.12 newest arm64
# Functions, inlined copies, lines and globals of the kernel, with its DWARF.
cat >script <<'END'
global inlined, traced
@define ours %( if (pid() != target() || $count != 4321) next %)
probe kernel.function("vfs_write") {
	@ours
	println(kernel_string($file->f_path->dentry->d_name->name), " ", ulong_arg(3))
	println(@var("init_task")->pid, " ", @var("init_uts_ns")->name->sysname$)
}
probe kernel.function("rw_verify_area") { @ours if ($read_write) println("verify") }
probe kernel.statement("vfs_write@fs/read_write.c+6") { @ours println("line") }
probe kernel.function("vfs_write").return { @ours println($return) }
probe kernel.function("context_switch") { if ($prev->pid == target()) inlined++ }
probe kernel.trace("sched_switch") { if ($prev->pid == target()) traced++ }
probe end { println(inlined > 0 && inlined == traced) }
END
spile -c 'dd if=/dev/zero of=/dev/null bs=4321 count=1' script
out_is 'null 4321' '0 "Linux"' line verify 4321 1
err_lacks WARNING

spile_fails -e 'probe kernel.function("start_kernel"), kernel.function("__schedule").return {}'
err_has 'start_kernel.*is freed' '__schedule is marked notrace'

spile -c 'sysctl -q -w kernel.panic_on_oops=0' -e 'global writes
	probe kernel.data("panic_on_oops").length(4).write { writes += pid() == target() }
	probe end { println(writes) }'
# On aarch64, one access can fire it again.
if [ "$ARCH" = aarch64 ]; then out_has '^[1-9]$'; else out_is 1; fi
