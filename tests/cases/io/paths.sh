# on: host 6.1 6.12 newest arm64
# Paths are those that /proc shows, across mounts and for what has no path.
top=$(pwd -P)
mkdir -p a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/q/r/s/t/u/v/w/x/y/z
cat >work <<'EOF'
exec 3>a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p/q/r/s/t/u/v/w/x/y/z/deep 4</proc/sys/kernel/ostype 5</ 6</proc/self/ns/uts
cd a
for fd in 3 4 5 6 0; do readlink /proc/$$/fd/$fd; done >../expected
kill -0 $$
EOF
echo | "$SPILE" -c 'sh work' -e 'probe syscall.kill {
	if (pid() != target()) next
	task = task_current()
	for (fd = 3; fd <= 7; fd++)
		println(fullpath_struct_file(task, task_fd_lookup(task, fd % 7)))
	file = task_fd_lookup(task, 4)
	dentry = @cast(file, "file")->f_path->dentry
	mount = @cast(file, "file")->f_path->mnt
	inode = __file_inode(file)
	printdln(" ", d_name(dentry), reverse_path_walk(dentry), task_dentry_path(task, dentry, mount))
	printdln(" ", inode_name(inode), inode_path(inode), __file_filename(file), __file_ino(file))
	printdln(" ", d_path(task_cwd_path(task)), fullpath_struct_path(task_cwd_path(task)),
		 fullpath_struct_nameidata(task_cwd_path(task)))
	printdln(" ", task_fd_lookup(task, 9), task_fd_lookup(task, -1), task_fd_lookup(task, 1 << 30))
	printdln(" ", fullpath_struct_file(task, current_exe_file()), task_exe_file(task) == current_exe_file())
	println(d_name(@cast(real_mount(mount), "mount")->mnt_mountpoint) != "")
}' >out 2>err || fail "spile failed"
cat >>expected <<EOF
ostype sys/kernel/ostype /proc/sys/kernel/ostype
ostype /proc/sys/kernel/ostype ostype INODE
$top/a $top/a $top/a
0 0 0
$(readlink /proc/$$/exe) 1
1
EOF
sed -i 's/ostype [1-9][0-9]*$/ostype INODE/' out
out_is_file expected
