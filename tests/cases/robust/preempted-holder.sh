# on: host preempt newest
# inside: host
# A handler that is preempted costs the others no events, even with more threads than frames.
[ "$MACHINE" = host ] && calls=100 || calls=20
crowd="$PROGRAMS/crowd 300 $calls" all=$((300 * calls))
[ "$MACHINE" = host ] || bystander='global switches probe kernel.trace("sched_switch") { switches++ } probe end { if (!switches) println("none") }'

spile -c "$crowd" -e "${bystander:-}"'
	global left, right, torn
	probe timer.ms(50) { if (left != right) torn++ }
	probe process.function("speak") { if (left != right) torn++; left++; for (i = 0; i < 20; i++) right = left }
	probe end { printdln(" ", left, torn) }'
out_is "$all 0"
err_lacks 'skipped .* handlers'

spile -c "$crowd" -e 'global seen, total
	probe process.function("speak") { total += seen[tid()]++ == $number }
	probe end { println(total) }'
out_is $all
err_is

# The scheduler's own probe cannot wait, so here the holder must not be preempted at all.
[ "$MACHINE" = newest ] || exit 0
echo full >/sys/kernel/debug/sched/preempt
spile -c "$PROGRAMS/crowd 8 300" -e 'global inside, torn, calls
	probe process.function("speak") { inside = 1; for (i = 0; i < 200; i++) inside++; inside = 0; calls++ }
	probe kernel.trace("sched_switch") { if (inside) torn++ }
	probe end { printdln(" ", calls, torn) }'
echo lazy >/sys/kernel/debug/sched/preempt
out_is '2400 0'
err_is
