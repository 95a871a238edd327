# on: host 6.1 arm64
# inside: host
# Return probes lose nothing to many threads, deep recursion, tail calls or exceptions.
spile -c "$PROGRAMS/returns threads" -e 'global right
	probe process.function("gather").return { right += $return == 2 * $number }
	probe end { println(right) }'
out_is 300
err_is

spile -c "$PROGRAMS/returns deep" -e 'global right
	probe process.function("descend").return { right += $return == @entry($depth) }
	probe end { println(right) }'
out_is 501
err_is

spile -c "$PROGRAMS/returns tails" -e 'probe process.function("hand_over").return {
	println($number, " ", $return, " ", @var("ends")[0]) }'
out_is '0 -1 0' '4 15 0'

# The busybox guest has no C++ library.
[ "$ARCH" = x86_64 ] || exit 0
for program in throws throws-O0; do
	spile -c "$PROGRAMS/$program" -e '
		probe process.function("relay").return { println("relay ", $number, " ", $return) }
		probe process.function("Square::area") {
			println($this->sides, $this->side, $scale, @var("shapes::Square::made"))
		}
		probe process.function("shapes::Square::area").return { println($return) }'
	out_is 'relay 0 20' 'relay 2 40' 4523 50
	err_is 'caught 2 50'
done
