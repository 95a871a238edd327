# shellcheck shell=sh
# For the cases of `spile probe` that add events, and so run only in guests.

guest_only
tracing=/sys/kernel/tracing
trap 'echo 0 >$tracing/events/enable; "$SPILE" probe -q -d "*"' EXIT

# record GROUP COMMAND...: leaves in `out` each record of the group's events, as "EVENT: FIELDS".
record() {
	group_recorded=$1
	shift
	: >$tracing/trace
	echo 1 >"$tracing/events/$group_recorded/enable" || fail "cannot enable $group_recorded"
	check "$@"
	echo 0 >"$tracing/events/$group_recorded/enable"
	sed -n 's/^[^#].* [0-9]*\.[0-9]*: \([A-Za-z0-9_]*:\) ([^)]*)/\1/p' $tracing/trace >out
}

no_events_are_left() {
	same "$(cat $tracing/kprobe_events $tracing/uprobe_events)" ""
}
