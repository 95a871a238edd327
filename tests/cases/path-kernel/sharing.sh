# on: newest [6.12 6.1]
# Other users of ftrace are left alone, and tracefs is restored however the recording ends.
# shellcheck disable=SC1091
. "$TESTS/cases/path-kernel/common"
tracing=/sys/kernel/tracing
trap 'echo nop >$tracing/current_tracer; echo >$tracing/set_ftrace_filter' EXIT
has_started() { [ "$(cat $tracing/set_event_pid $tracing/instances/*/set_event_pid 2>/dev/null | wc -l)" = 2 ]; }

echo vfs_read >$tracing/set_ftrace_filter
echo function >$tracing/current_tracer
if [ "$MACHINE" = 6.1 ]; then
	spile_fails path record --kernel=vfs_write -- touch ran
	err_has "ftrace is in use: its current_tracer is 'function'"
	check test ! -e ran
else
	spile path record --kernel=vfs_write --kernel-buffer 16K -- "$visits" /dev/null
fi
file_is $tracing/current_tracer function
file_is $tracing/set_ftrace_filter vfs_read
file_has $tracing/trace vfs_read
echo nop >$tracing/current_tracer
echo >$tracing/set_ftrace_filter

spile_fails path record --kernel=no_such_function -- true
err_has "no kernel function that ftrace can trace matches 'no_such_function'"
check is_restored

"$visits" /dev/null forever &
victim=$!
spile_start path record --kernel=vfs_write -p $victim
eventually has_started
eventually grep -q '^TracerPid:.[1-9]' /proc/$victim/status
sleep 0.5
spile_stop INT
check is_restored
spile path show spile.path
check test "$(entries vfs_write)" -gt 0

spile_start path record --kernel-branches write_null -p $victim
eventually grep -q '^TracerPid:.[1-9]' /proc/$victim/status
kill -KILL "$spile_pid" "$(awk '/^TracerPid/ { print $2 }' /proc/$victim/status)"
eventually is_restored
check kill -0 $victim
