# on: host 6.1
# inside: host
# Threads add samples whose sum and squares carry into higher words, and a timer merges them meanwhile.
[ "$MACHINE" = host ] && calls=5000 || calls=100
spile -c "$PROGRAMS/crowd 4 $calls" -e 'global one, keyed, seen
	probe process.function("speak") {
		one <<< 9000000000000000000 + $number % 2 * 2000; keyed[1] <<< -9000000000000000000 - $number % 2 * 2000
	}
	probe timer.ms(1) { seen = @count(one) + @count(keyed[1]) } probe never { println(seen) }
	probe end { printdln(" ", @avg(one), @variance(one), @avg(keyed[1]), @variance(keyed[1])) }'
variance=$((1000000 * 4 * calls / (4 * calls - 1)))
out_is "9000000000000001000 $variance -9000000000000001000 $variance"

spile --json -e 'global s probe oneshot { s <<< 9000000000000000001; s <<< 9000000000000000001 }'
out_has '"sum":18000000000000000002,"avg":9000000000000000001'
