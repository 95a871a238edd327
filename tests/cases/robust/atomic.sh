# on: host 6.1 preempt arm64
# inside: host
# Handlers that run at once lose no update, and none sees another's half done.
[ "$MACHINE" = host ] && calls=10000 || calls=150
crowd="$PROGRAMS/crowd 8 $calls" all=$((8 * calls))

# Globals that events only add to, which a timer empties meanwhile.
spile -c "$crowd" -e 'global count, by_text, sizes, counted, keyed, sampled, most
	probe process.function("speak") { count++; by_text[user_string($text)]++; sizes[$number % 7] <<< $number }
	probe timer.ms(2), end {
		foreach (text in by_text) { keyed += by_text[text]; now += by_text[text] }
		if (now != count) println("torn")
		foreach (k in sizes) { sampled += @count(sizes[k]); if (@max(sizes[k]) > most) most = @max(sizes[k]) }
		counted += count
		delete count; delete by_text; delete sizes
	}
	probe end(1) { printdln(" ", counted, keyed, sampled, most) }'
out_is "$all $all $all $((calls - 1))"
err_is

# Globals that events read too, so that the timer has to run under their lock.
spile -c "$crowd" -e 'global left, right, pending, torn, total
	probe process.function("speak") { if (left != right) torn++; left++; pending[tid()] = left; right = pending[tid()] }
	probe timer.ms(2), end { if (left != right) torn++; total += left; left = right = 0; delete pending }
	probe end(1) { printdln(" ", total, torn) }'
out_is "$all 0"
err_is

# An array that events only overwrite keeps the last value for each key.
spile -c "$crowd" -e 'global last, seen
	probe process.function("speak") { last[tid()] = $number }
	probe timer.ms(2), end { foreach (t in last) { if (last[t] < seen[t]) println("back"); seen[t] = last[t] } }
	probe end(1) { foreach (t in seen) sum += seen[t] + 1; println(sum) }'
out_is $all
