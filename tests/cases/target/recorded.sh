# on: host
# A process that `spile path record` is recording runs a copy of its code.
. "$TESTS/cases/target/common"
cp "$PROGRAMS/tenant" .

# A probe that is there before the code is copied fires.
spile -c "$SPILE path record -- ./tenant work 5" \
	-e 'global calls probe process("./tenant").function("work") { calls++ } probe end { println(calls) }'
out_is 5
err_is
spile path show --function work spile.path
out_counts 5 ' call .*<work\+0x0>$'

# One that comes later has the recorder copy the code again. It cannot be a jump.
"$SPILE" path record -- ./tenant work 1 touch started await go work 5 touch finished &
recorder=$!
eventually test -s started
start_counting 'process("./tenant").function("work")' 0 --in-process -x "$(cat started)"
counted '0 5'
err_is
check wait $recorder
spile path show --function work spile.path
out_counts 6 ' call .*<work\+0x0>$'

"$SPILE" path record -- ./tenant work 1 touch started await go work 5 touch finished &
eventually test -s started
worker=$(sed -n 's/^TracerPid:.//p' "/proc/$(cat started)/status")
kill -STOP "$worker"
start_counting 'process("./tenant").function("work")' 0 -x "$(cat started)"
kill -CONT "$worker"
err_has "WARNING: calls are missed in process $(cat started), which is being recorded"
: >go
spile_stop
