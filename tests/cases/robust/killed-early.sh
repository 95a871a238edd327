# on: host
# Killed before it has started its command, spile leaves that neither stopped nor run.
mkfifo unread
spile_start -o unread -c 'touch started' -e 'probe begin { println(1) }'
has_stopped_child() {
	command=$(tr -d ' ' <"/proc/$spile_pid/task/$spile_pid/children") &&
		grep -q '^State:.T' "/proc/$command/status"
}
is_gone() { ! grep -qs '^State:.*[RSTD] ' "/proc/$command/status"; }
eventually has_stopped_child
kill -KILL "$spile_pid"
eventually is_gone
check test ! -e started
