# on: host 6.1 preempt arm64 [6.12 newest]
# inside: host
# timeout: 240
# A return through a tail call has its result, wherever the call leads, and the program is as it was.
show='{ printdln(" ", ppfunc(), @entry(long_arg(1)), returnval()) }'

# returns MODE PATTERN HANDLER
returns() { spile -c "$PROGRAMS/$build $1" -e "global n probe process.function(\"$2\").return $3"; }

builds='tails tails-clang tails-fixed'
[ "$MACHINE" = host ] || builds=tails
for build in $builds; do
	spile -c "$PROGRAMS/$build chain" -e "probe process.function(\"even\").return,
		process.function(\"odd\").return $show"
	out_is 'odd 0 0' 'even 1 0' 'odd 2 0' 'even 3 0'
	err_is

	returns deep descend '{ n += returnval() == @entry(long_arg(1)) }'
	out_is n=301
	err_is

	returns library compare '{ println((returnval() & 0x80000000) == 0); print_ubacktrace() }'
	out_has '^1$'
	frames_are 'compare .*qsort_r main .*'

	returns next find_next '{ n = returnval() != 0 }'
	out_is found n=1

	returns coroutines dispatch "$show"
	out_has '^dispatch 0 100$' '^dispatch 1 101$' '^task 100$' '^task 101$'
	err_is

	returns jumps dispatch "$show"
	out_is 'dispatch 2 2'

	returns threads dispatch '{ n += returnval() == @entry(long_arg(1)) + 1 }'
	out_is n=200
	err_is

	for function in split:3 run_fork:2; do
		returns fork "${function%:*}" '{ printdln(" ", @entry(long_arg(1)), returnval() != 0) }'
		sort -o out out
		out_is "${function#*:} 0" "${function#*:} 1"
		err_is
	done

	returns generated dispatch "$show"
	out_is 'dispatch 7 8'
	err_has '^WARNING: missed 3 returns, because their callers'
done

spile -c "$PROGRAMS/tails jumps" -e 'global n probe process.plt("*jmp").return { n[$$name]++ }'
out_is 'n["_setjmp"]=4'

spile_fails -W -c "$PROGRAMS/tails generated" -e 'probe process.function("dispatch").return { next }'
