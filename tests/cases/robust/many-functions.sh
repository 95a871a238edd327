# on: 6.12 newest
# timeout: 300
# A wildcard over more than a thousand functions attaches, counts rightly and lets go.
spile -l 'kprobe.function("*inode*"), kprobe.function("*file*"), kprobe.function("vfs_*")'
check test "$(wc -l <out)" -gt 1000
spile -c 'dd if=/dev/zero of=/dev/null count=7 status=none' -e 'global hits
	probe kprobe.function("*inode*"), kprobe.function("*file*"), kprobe.function("vfs_*") {
		if (pid() == target()) hits[ppfunc()]++
	}
	probe end { println(hits["vfs_write"]) }'
out_is 7
