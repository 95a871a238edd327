# on: 6.1 newest arm64
# A per-CPU variable is the copy of the handler's CPU, or of the one that the script names.
last=$(($(nproc) - 1))
cat >work <<END
modprobe x_tables
for mask in 1 $((1 << last)); do taskset \$mask dd if=/dev/zero of=/dev/null bs=4321 count=1 status=none; done
END
cat >common.stp <<END
@define ours %( if (\$count != 4321) next %)
probe kernel.function("vfs_write") {
	@ours
	printdln(" ", cpu(), @var("runqueues")->cpu, @var("runqueues")->curr == task_current(),
		 @per_cpu(@var("runqueues"), 0)->cpu, @per_cpu(@var("runqueues"), $last)->cpu)
	offsets = &@var("__per_cpu_offset")
	printf("module %x %x\n", &@var("xt_recseq", "x_tables") - @kderef(8, offsets + 8 * cpu()),
	       &@per_cpu(@var("xt_recseq", "x_tables"), $last) - @kderef(8, offsets + 8 * $last))
}
END
cat common.stp - >with-dwarf.stp <<END
probe kernel.function("vfs_write") {
	@ours
	pointer = &\$runqueues
	pointer = @cast(pointer - \$__per_cpu_offset[cpu()], "struct rq")
	printdln(" ", "pointer", \$runqueues->cpu == cpu(), @per_cpu_ptr(pointer, $last)->cpu)
}
probe end {
	println("end ", @per_cpu(@var("runqueues"), $last)->cpu)
	try { println(@per_cpu(@var("runqueues"), $last + 1)->cpu) } catch (why) { println(why) }
	try { println(@per_cpu_ptr(0, 0)) } catch (why) { println(why) }
}
END

check_copies() {
	out_has "^0 0 1 0 $last\$" "^$last $last 1 0 $last\$"
	# The kernel lists a module's variables only with CONFIG_KALLSYMS_ALL.
	pointer=$(sed -n 's/^0*\([0-9a-f]*\) . xt_recseq.*/\1/p' /proc/kallsyms)
	pointer=${pointer:-$(sed -n 's/^module \([0-9a-f]*\) .*/\1/p;T;q' out)}
	out_counts 2 "^module $pointer $pointer\$"
	err_is
}

# The module is loaded after the script has been compiled.
spile -c 'sh work' with-dwarf.stp
check_copies
out_counts 2 "^pointer 1 $last\$"
out_has "^end $last\$" "^there is no such CPU: the numbers go from 0 to $last\$" '^the per-CPU pointer is NULL$'

cat >wrong.stp <<'END'
probe begin { println(@per_cpu(@var("init_task"), 0)->pid) }
probe begin { println(@per_cpu(@var("runqueues")->cpu, 0)) }
END
spile_fails -p4 wrong.stp
err_has 'this is not a per-CPU variable' '@per_cpu takes .name or @var'

# With no DWARF, kallsyms has the address and BTF the type.
grep -q ' runqueues$' /proc/kallsyms || exit 0
mkdir nothing
spile --sysroot nothing -c 'sh work' common.stp
check_copies
