# on: 6.12 newest
# A handler reads memory through one of many probed functions. Each such hit is counted, once.
for moment in '' .return; do
	spile -v -c 'dd if=/dev/zero of=/dev/null bs=1 count=100 status=none' -e "global n, m
		probe kprobe.function(\"vfs_write\") { if (pid() == target()) n += kernel_char(\$file) }
		probe kprobe.function(\"copy_from_kernel_nofault\")$moment,
			kprobe.function(\"ksys_*\")$moment { m++ }"
	err_has '^WARNING: (missed 100 hits of kprobes|skipped 100 handlers)'
	same "$(grep -E '^WARNING: (missed|skipped)' err | cut -d' ' -f2 | sort -u | wc -l)" 1
	err_lacks '^the kernel missed kprobe.*ksys_'
done
