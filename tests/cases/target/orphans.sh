# on: host 6.1 arm64
# inside: host
# Descendants stay traced when their parents go, and see the parents that they would untraced.
. "$TESTS/cases/target/common"
cp "$PROGRAMS/tenant" .

spile -c './tenant work 1 orphan work 2 orphan work 4' -e 'global calls, members, begun
	probe process.function("work") { calls++; members += target_set_pid(pid()) }
	probe process.begin { begun++ }
	probe end { printdln(" ", calls, members, begun) }'
out_is '7 7 5'
err_is

# The child is there before the session, and is orphaned during it. A stranger runs the same file.
./tenant child leave touch started await go work 3 orphan work 2 touch finished &
target=$!
eventually test -s started
start_counting 'process("./tenant").function("work")' 'target_set_pid(pid())' -x $target
: >leave
wait $target
./tenant orphan work 100
counted '1 5'

if [ "$MACHINE" = host ]; then
	spile profile --format folded -o - -c './tenant orphan spin'
	out_has ';spin[ ;]'
	spile profile --off-cpu --format folded -o - -c './tenant orphan run "sleep 0.1"'
	out_has '^sleep;'
fi
