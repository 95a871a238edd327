# on: host arm64
# Every class of global keeps its atomicity across threads, signals, timers, fork and exec.
. "$TESTS/cases/inside/common"
[ "$MACHINE" = host ] && steps=20000 || steps=500

# Locked globals are lent to the process, and recalled for each tick.
inside -v -c "./hosted threads $steps" -e 'global a, b, seen, name, torn, total
	probe process.function("step") { a = a + 1; b = a; seen[$number % 7] = seen[$number % 7] + 1; name = sprint(a) }
	probe timer.ms(2), end { if (a != b || a && name != sprint(a)) torn++; foreach (k in seen) total += seen[k]; delete seen }
	probe end(1) { println(a, " ", total, " ", torn) }'
out_is "$((4 * steps)) $((4 * steps)) 0"
err_lacks 'in spile|in the kernel'

# A second process takes them into spile, with a call pending whose entry ran inside.
inside -v -c "./hosted family $((steps / 10))" -e 'global n
	probe process.function("step") { n = n + 1 }
	probe process.function("run_family").return { println(@entry(user_string($label)), " ", n - @entry(n)) }'
out_is "family $((3 * steps / 10 + 1))"
err_has "from now on, handlers that use 'n' run in spile"

# Deltas, constants and each thread's own elements need no such thing.
inside -v -c "./hosted family $steps" -e 'global weights, sum, sizes, open, strays, drained, total
	probe begin { weights["odd"] = 1; weights["even"] = 10 }
	probe process.function("step") { sum += weights[$number % 2 ? "odd" : "even"]; drained[$number % 5]++; sizes <<< $number; open[tid()] = $number }
	probe process.function("step").return { if ($return != open[tid()] + 1) strays++ }
	probe timer.ms(2), end { foreach (k in drained) total += drained[k]; delete drained }
	probe end(1) { foreach (t in open) print(open[t], " "); println(sum, " ", total, " ", @max(sizes), " ", strays) }'
last=$((steps - 1))
out_is "$last $last $last $((3 * 11 * steps / 2 + 10)) $((3 * steps + 1)) $last 0"
err_lacks 'in spile|function.*in the kernel'

inside -c './hosted exec' -e 'global earlier, n
	probe process.function("step") { println(earlier[tid()]); earlier[tid()] = $number }
	probe process.function("step").return { println(++n) }'
out_is 0 1 7 2

inside -c './hosted mixed 100' -e 'global last, copy
	probe process.function("step") { last[$number % 2] = $number }
	probe timer.ms(1), end { foreach (k in last) copy[k] = last[k] } probe end(1) { println(copy[0], " ", copy[1]) }'
out_is '98 99'

inside -c './hosted signals 100' -e 'global n probe process.function("step") { n = n + 1 } probe end { println(n) }'
same "$(sort -u out | wc -l)" 1
err_is

spile_fails --in-process -c './hosted family 3' -e 'global keys[4] probe process.function("step") { keys[pid(), $number]++ }
	probe end { foreach ([p, k] in keys) println(k) }'
err_has 'Array overflow: keys has room for 4 elements'
