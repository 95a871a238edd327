# on: 6.1 newest arm64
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
# The command's last switch comes after its end is reported. This holds it between the two probes.
probe kernel.trace("sched_switch") {
	if ($prev->pid == target() && $prev->exit_state)
		for (start = local_clock_ms(); local_clock_ms() < start + 250;)
			;
}
probe end { println(inlined > 0 && inlined == traced) }
END
spile -c 'dd if=/dev/zero of=/dev/null bs=4321 count=1' -DMAXACTION=8000000 script
out_is 'null 4321' '0 "Linux"' line verify 4321 1
err_lacks WARNING

spile_fails -e 'probe kernel.function("start_kernel"), kernel.function("__schedule").return {}'
err_has 'start_kernel.*is freed' '__schedule is marked notrace'
