# on: host arm64 [6.1]
# timeout: 3600
# Attaching and detaching, however the recorder ends, leave a process as it was.
. "$TESTS/cases/path-record/common"

rounds=2
[ "$MACHINE" = host ] && rounds=${PATH_ATTACHES:-25}
start_victim
for round in $(seq "$rounds"); do
	source=auto
	[ $((round % 10)) = 0 ] && source=step
	spile path record -p "$victim" --source $source --duration "0.0$((round % 4))1" 3>&-
	err_is
	check is_untraced "$victim"
	file_counts "/proc/$victim/maps" 0 memfd:spile
	[ $((round % 5)) != 1 ] || same "$("$SPILE" path show spile.path | grep -c '^#.* gap')" 0
done

has_recorded() {
	"$SPILE" path show spile.path 2>/dev/null | grep -q ' <compare+0x0>$'
}

for signal in INT KILL; do
	rm spile.path
	spile_start path record -p "$victim" 3>&-
	eventually has_recorded
	kill -$signal "$spile_pid"
	wait "$spile_pid"
	eventually is_untraced "$victim"
	eventually sh -c '"$SPILE" path show --tid 1 spile.path'
done
victim_is_right
