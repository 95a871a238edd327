# on: host
# The recorder, from perf_event_open to the file, with a library in place of the kernel's driver.
# shellcheck disable=SC1091
. "$TESTS/cases/path-hardware/common"
check "$PROGRAMS/path-encode" "$winding"
mv steps whole

record() {
	env ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" TRACE="$1" TRUNCATED="$2" \
		LD_PRELOAD="$PROGRAMS/libpath-processor.so" \
		"$SPILE" path record --source "$1" -- "$winding" >out 2>err || fail "it cannot record"
}

for kind in pt bts; do
	record $kind 0
	err_has 'only user space is recorded'
	addresses_of spile.path >recorded
	files_match whole recorded
	spile path show spile.path
	out_has '^# .* signal handler; .* <on_signal\+0x0>$' '^# .* exit with status 0'
	out_lacks ' gap: '

	record $kind 20
	err_has 'the path has [0-9]+ gaps'
	spile path show spile.path
	out_has '^# .* gap: the trace buffer was full'
	addresses_of spile.path >recorded
	is_all_but_one_stretch recorded 2000
done
