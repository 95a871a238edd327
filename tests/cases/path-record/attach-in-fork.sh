# on: host
# A thread may be making a child when it is attached to, or start to before it is stopped.
"$PROGRAMS/path-tricks" forks >said &
forker=$!
trap 'kill $forker' EXIT
eventually grep -q ready said

for library in '' '' "$PROGRAMS/libpath-slow-seize.so"; do
	check env LD_PRELOAD="$library" ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" \
		"$SPILE" path record -p $forker --duration 0.05
	spile path show spile.path
	out_has '^#.* start of path-tricks'
	out_lacks '^#.* gap'
done
