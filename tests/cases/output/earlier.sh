# on: host
# An earlier result outlives a run that fails.
. "$TESTS/cases/output/common"

survives_full_disk() {
	rm -f result*
	echo earlier >result
	(ulimit -f 1 && refused result "$@") || exit 1
	err_has 'cannot write result: File too large'
	file_is result earlier
	[ ! -e result.partial ] || err_has 'result is left as it was.*result.partial'
	same "$(find . -name 'result*' ! -name result.partial)" ./result
}

each_writer survives_full_disk
check test -s result.partial
rm result.partial

refused result -e 'probe begin { missing() }' -o
refused result -e 'probe begin { error("no") }' -o
refused result -e 'probe perf.type(4000).config(0) { exit() }' -o
err_lacks 'semantic error'
refused result --json -e 'probe perf.type(4000).config(0) { exit() }' -o
err_has ERROR
refused result path show absent.path -o
spile_fails path record -o result -- ./absent
same "$(echo result*) $(cat result)" 'result earlier'

spile_start -o result -e 'probe begin { println("new") }'
eventually grep -q new result
kill -KILL "$spile_pid"
file_is result.earlier earlier
