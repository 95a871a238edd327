# on: 6.1 newest [arm64]
# C reads the kernel as /proc does, also in SystemTap's own examples.
cat >a.stp <<'END'
function describe:string (fd:long) %{
	struct task_struct *child;
	struct file *file = fcheck(STAP_ARG_fd);
	char name[TASK_COMM_LEN], path[200];
	int children = 0;

	list_for_each_entry(child, &current->real_parent->children, sibling)
		children += child == current;
	strlcpy(name, current->comm, sizeof(name));
	snprintf(STAP_RETVALUE, MAXSTRINGLEN, "%s %d %s %d", name, children, d_path(&file->f_path, path, sizeof(path)),
		 from_kuid_munged(current_user_ns(), current_uid()));
%}
function first_byte:long (address:long) %{
	char byte;

	STAP_RETURN(copy_from_user(&byte, (void *)STAP_ARG_address, 1) ? -1 : byte);
%}
probe syscall.write {
	if (pid() == target())
		printf("%s %d %d %d %d\n", describe(fd), first_byte(buf_uaddr), first_byte(8), %{ PAGE_SIZE %}, @const("HZ") == HZ())
}
END
spile -g -c "sh -c 'echo A >file'" a.stp
out_is "sh 1 $PWD/file 0 65 -1 4096 1"
[ "$ARCH" = x86_64 ] || exit 0

examples=/usr/share/systemtap/examples/process
python3 -c 'import signal, socket, time
signal.signal(signal.SIGUSR1, print)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
kept = open("file"), socket.create_server(("127.0.0.1", 7319))
print("ready", flush=True)
time.sleep(600)' >ready &
pid=$!
eventually grep -q ready ready

spile -g $examples/plimit.stp $pid
out_has "^open files +$(awk '/open files/ { print $4 " +" $5 }' /proc/$pid/limits)" '^cpu time.* unlimited +unlimited'
spile -g -DMAXACTION=10000 $examples/psig.stp $pid
out_has '^USR1 +caught' '^HUP +ignored' '^TERM +default'

# Later kernels have renamed the members of a file's lock.
if [ "$MACHINE" = 6.1 ]; then
	spile -g $examples/pfiles.stp $pid
	out_has "^ +3: S_IFREG mode:0644 dev:[0-9,]+ ino:$(stat -c %i file) uid:0" "^ +$PWD/file\$" \
		"^ +socket:\[$(stat -Lc %i /proc/$pid/fd/4)\]" 'SO_REUSEADDR,SO_TYPE\(1\)' 'sockname: AF_INET 127.0.0.1 +port: 7319'
else
	spile_fails -g $examples/pfiles.stp $pid
	err_has "pfiles.stp:[0-9]+" "has no member 'fl_"
fi
kill $pid
