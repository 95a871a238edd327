# on: host
# A timer's signal that the recorder blocks, to let the thread run, is unblocked again.
: >bts
yes 0 | head -n 1000 >bts.ends
env ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" TRACE=bts \
	LD_PRELOAD="$PROGRAMS/libpath-processor.so" \
	"$SPILE" path record --source bts -- "$PROGRAMS/path-starved" >out 2>err ||
	fail "the program did not get its 20 signals"
