# on: host 6.1 newest arm64
# inside: host
# Arrays that handlers key by tid() need no lock that threads share, and act like any other.
[ "$MACHINE" = host ] && calls=3000 || calls=60
crowd="$PROGRAMS/crowd 8 $calls"

# class_is CLASS HANDLER [MORE]: of the array `a`.
class_is() {
	spile -w -p2 -c "$crowd" -e "global a, b probe process.function(\"speak\") { $2 } $3"
	out_has "^a\[\] /\* $1 \*/\$"
}

if [ "$MACHINE" = host ]; then
	use='println(a[tid()]++)'
	class_is 'by thread' "$use"
	class_is 'by thread' 't = tid(); if (t in a) delete a[t] else a[t] = 1'
	class_is 'by thread' 'println(a[$number, tid()]++); b <<< 1'
	class_is 'by thread' 'f()' "function f() { $use } probe end { foreach (t in a) println(t); delete a }"
	class_is locked 'println(a[pid()]++)'
	class_is locked 'println(a[tid(), 1]++, a[1, tid()])'
	class_is locked 'if ($number) t = tid(); println(a[t]++)'
	class_is locked 'if ($number) t = tid() else println(a[t]++)'
	class_is locked 'try { b += 1 / $number; t = tid() } catch {} println(a[t]++)'
	class_is locked 't = tid(); for (i = 0; i < 2; i++) { println(a[t]++); t = 1 }'
	class_is locked "$use" 'function tid() { return 1 }'
	class_is locked "$use; delete a"
	class_is locked "$use; foreach (t in a[tid()]) println(t)"
	class_is locked 'println(a[tid(), 1]++); delete a[tid(), *]'
	class_is locked "$use; println(b++)"
	class_is locked "$use" 'probe timer.s(1) { delete a }'
	class_is locked "$use" 'probe begin { a[1] = 1 }'
fi

# Threads add and remove elements at once, in an array with no room to spare.
spile -c "$crowd" -e 'global last[16], text[8], sizes, wrong
	probe process.function("speak") {
		t = tid()
		if ($number && last[t, $number - 1] != t + $number - 1) wrong++
		last[t, $number] = t + $number
		delete last[t, $number - 1]
		if ([t, $number - 1] in last || t in text) wrong++
		text[t] = sprint(t)
		sizes[t] <<< $number
		if (@count(sizes[t]) != $number + 1) wrong++
	}
	probe process.function("speak").return { if (text[tid()] != sprint(tid())) wrong++; delete text[tid()] }
	probe end {
		foreach ([t, n] in last) left += last[t, n] == t + n
		foreach (t in text) wrong++
		foreach (t in sizes) sampled += @count(sizes[t])
		for (i = 1; i <= 8; i++) last[0, i] = i
		foreach ([t, n] in last) all++
		printdln(" ", wrong, left, sampled, all)
	}'
out_is "0 8 $((8 * calls)) 16"
err_is

# The order of insertion and the limit are kept.
spile -c "$PROGRAMS/crowd 1 12" -e 'global a[5]
	probe process.function("speak") {
		if ($number % 3 == 2) delete a[tid(), $number - 2]
		else try { a[tid(), $number] = a[tid(), $number] + 1 } catch { println("full at ", $number) }
		if ($number == 11) { a[tid(), 20] = 1; try { a[tid(), 21] = 1 } catch { println("full") } }
	}
	probe end { foreach ([t, n] in a) printf("%d ", n); println("") }'
out_is full '1 4 7 10 20 '
