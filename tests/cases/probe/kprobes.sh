# on: 6.1 arm64
# timeout: 300
# shellcheck source=/dev/null
. "$TESTS/harness/events.sh"

write() { dd if=/dev/zero of=written bs=12345 count=1 2>/dev/null; }
exercise() {
	spile probe "$@" -a 'vfs_write count name=file->f_path.dentry->d_name.name:string' \
		-a 'vfs_write%return $retval'
	record probe write
	out_counts 1 '^vfs_write: count=12345 name="written"$'
	out_counts 1 '^vfs_write__return: arg1=12345$'
}

exercise -a 'limit=ksys_write max_threads' -a 'opened=do_sys_openat2 filename:string@user'
out_has "^limit: max_threads=$(cat /proc/sys/kernel/threads-max)\$" '^opened: filename="written"$'
spile probe -l
out_has 'probe:vfs_write +\(on vfs_write@fs/read_write.c with count name\)' \
	'probe:vfs_write__return +\(on vfs_write%return@fs/read_write.c'
if [ "$ARCH" = x86_64 ] && command -v perf >/dev/null; then
	perf record -q -e probe:vfs_write -o - dd if=/dev/zero of=written bs=777 count=1 status=none |
		perf script -i - -F trace >out
	out_has 'count=777 name="written"'
fi
spile probe -d '*'

# The scheduler is notrace: a definition can be printed, but neither added nor said to be addable.
spile probe -D 'context_switch prev->pid'
out_has '^p:probe/context_switch __schedule\+[0-9]+ pid='
err_has '__schedule is marked notrace' 'a script can probe there'
spile_fails probe -n context_switch
out_is
err_has '__schedule is marked notrace'
no_events_are_left

# With the debug info out of sight, symbols and BTF serve, and the kernel is the judge of sites.
mkdir bare
exercise --sysroot bare
spile probe --sysroot bare -l 'vfs_write'
out_has 'probe:vfs_write +\(on vfs_write with count name\)'
spile probe -d '*'
spile probe --sysroot bare -V vfs_write
out_has 'struct file\*.file$'
spile_fails probe --sysroot bare vfs_write:3
err_has 'install the package linux-image-.*-dbg'
for action in -n -v; do
	spile_fails probe --sysroot bare $action __schedule
	err_has '__schedule\+0: the kernel refuses it'
done
no_events_are_left
