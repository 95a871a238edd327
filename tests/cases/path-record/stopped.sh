# on: host
# A process that is stopped, before or during a recording, stays so until it is continued.
. "$TESTS/cases/path-record/common"

is_stopped() {
	! grep -h '^State' "/proc/$victim/task/"*/status | grep -qv "$1 ("
}

start_victim settled
kill -STOP "$victim"
eventually is_stopped T
spile path record -p "$victim" --duration 0.05 3>&-
eventually is_stopped T

kill -CONT "$victim"
spile_start path record -p "$victim" 3>&-
eventually grep -q memfd:spile "/proc/$victim/maps"
kill -STOP "$victim"
eventually is_stopped t
spile_stop
eventually is_stopped T
file_counts "/proc/$victim/maps" 0 memfd:spile

kill -CONT "$victim"
victim_is_right
