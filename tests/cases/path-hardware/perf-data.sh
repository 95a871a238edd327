# on: host
# The Intel PT of a perf.data goes to the threads that ran, with the code that each had mapped.
# shellcheck disable=SC1091
. "$TESTS/cases/path-hardware/common"
check "$PROGRAMS/path-encode" "$winding"

make_data() {
	python3 "$TESTS/cases/path-hardware/perf_data.py" pt "$winding" "$1" >perf.data || fail "no $1"
}

for mode in cpus threads; do
	make_data $mode
	spile path import perf.data
	err_is
	for pid in 70 80; do
		"$SPILE" path show --instructions --pid $pid spile.path | awk '!/^#/ { print $4 }' >imported
		files_match steps imported
	done
done

head -c $(($(wc -c <perf.data) / 4 + 3)) perf.data >short.data
spile path import short.data
err_has 'cut short'

make_data kernel
spile_fails path import perf.data
err_has 'intel_pt//u'
make_data stale
spile_fails path import perf.data
err_has 'is not the one that was traced'
spile_fails path import "$winding"
err_has 'is not a perf.data'
