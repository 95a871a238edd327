# on: host
# Devices, pipes and open files are written as they are.
. "$TESTS/cases/output/common"
mkfifo fifo

writes_streams() {
	check write_to /dev/null "$@"
	check test "$(write_to /dev/stdout "$@" | wc -c)" -gt 100
	wc -c <fifo >size &
	check write_to fifo "$@"
	wait $!
	check test "$(cat size)" -gt 100

	echo first >log
	write_to /dev/stdout "$@" >>log || fail "it failed: $*"
	same "$(head -n 1 log)" first
	check test "$(wc -c <log)" -gt 100
}

each_writer writes_streams

spile -o /dev/stdout -e 'probe oneshot { println(1); switch_file(); println(2) }'
out_is 1 2
ln -s /dev/stdout standard
spile -S 1 -o standard -e 'probe oneshot { println(1) }'
out_is 1

# A wrapper makes an empty file, and reads it through the descriptor that it has.
: >held
exec 3<held
spile -o held -e 'probe oneshot { println(1) }'
same "$(cat <&3)" 1

# A container's single file is a mount point, which cannot be replaced.
echo earlier >outside
: >inside
check unshare -m sh -c 'mount --bind outside inside && exec "$@"' sh "$SPILE" -o inside \
	-e 'probe oneshot { println(1) }'
file_is outside 1
