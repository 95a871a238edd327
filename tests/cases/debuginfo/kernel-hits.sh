# on: 6.1 6.12 newest arm64
# In the kernel too one call is one hit, and a hit that the kernel passes over is a loss.
spile -c 'dd if=/dev/zero of=/dev/null bs=1 count=100 status=none' -e 'global calls, bodies
	probe syscall.write { if (pid() == target()) calls++ }
	probe kernel.function("__do_sys_write") { if (pid() == target()) bodies++ }'
out_is calls=100 bodies=100

# A handler reads memory through the second function, and one kprobe cannot fire within another.
for moment in '' .return; do
	spile_fails -W -c 'dd if=/dev/zero of=/dev/null bs=1 count=100 status=none' -e "global n
		probe kernel.function(\"vfs_write\") { if (pid() == target()) n += kernel_char(\$file) }
		probe kernel.function(\"copy_from_kernel_nofault\")$moment { n++ }"
	err_has '^WARNING: missed 100 hits of kprobes'
done
