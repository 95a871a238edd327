# on: host preempt newest
# A handler that is preempted costs the others no events, even with more threads than frames.
[ "$MACHINE" = host ] && calls=100 || calls=10
crowd="$PROGRAMS/crowd 300 $calls" all=$((300 * calls))

spile -c "$crowd" -e 'global left, right, torn
	probe process.function("speak") { if (left != right) torn++; left++; for (i = 0; i < 20; i++) right = left }
	probe end { printdln(" ", left, torn) }'
out_is "$all 0"
err_is

spile -c "$crowd" -e 'global seen, total
	probe process.function("speak") { total += seen[tid()]++ == $number }
	probe end { println(total) }'
out_is $all
err_is
