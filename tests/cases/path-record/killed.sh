# on: host
# If even the process that does the tracing is killed, translated threads go on natively.
. "$TESTS/cases/path-record/common"

is_translated() {
	[ "$(grep -c memfd:spile "/proc/$victim/maps")" -ge "$1" ]
}

start_victim settled
for round in 1 2 3; do
	before=$(grep -c memfd:spile "/proc/$victim/maps")
	spile_start path record -p "$victim" 3>&-
	eventually is_translated $((before + 5))
	sleep 0.$round
	kill -KILL "$(awk '/^TracerPid/ { print $2 }' "/proc/$victim/status")" "$spile_pid"
	wait "$spile_pid"
	eventually is_untraced "$victim"
done
victim_is_right
