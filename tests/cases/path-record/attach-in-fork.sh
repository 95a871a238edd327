# on: host
# A thread may be in the middle of making a child when it is attached to.
"$PROGRAMS/path-tricks" forks >said &
forker=$!
trap 'kill $forker' EXIT
eventually grep -q ready said
for _ in $(seq 10); do
	spile path record -p $forker --duration 0.01
	err_is
	spile path show spile.path
	out_lacks '^#.* gap'
done
