# on: 6.1
# The set forgets an ID that another process takes, and until then holds a member that has ended.
guest_only
cat >work <<'END'
sh -c 'echo $$ >first'
sh -c 'echo $$ >second'
while [ ! -e reused ]; do sleep 0.1; done
END
reuse() {
	eventually test -s second
	eventually test ! -e "/proc/$(cat second)"
	until [ "$(cat reused 2>/dev/null)" = "$(cat second)" ]; do
		echo $(($(cat second) - 1)) >/proc/sys/kernel/ns_last_pid
		sh -c '[ $$ != "$(cat second)" ] || echo $$ >reused'
	done
}
reuse &
spile -c 'sh work' -e '
	global children, last
	probe kprocess.create { if (pid() == target()) children[last++] = new_pid }
	probe syscall.exit_group { if (pid() == children[1]) println("second ", target_set_pid(pid())) }
	probe end { printdln(" ", target_set_pid(children[0]), target_set_pid(children[1])) }'
err_is
same "$(uniq out | xargs)" 'second 1 second 0 1 0'
