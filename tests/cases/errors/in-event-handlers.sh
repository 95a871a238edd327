# on: host 6.1 arm64
# An error in the kernel gives its place, runs the error probes and leaves later events alone.
fails_on_second_tick() {
	spile_fails -c "$PROGRAMS/ticks 3" -e "global a[1] function deep(n) { return deep(n) + 1 }
		probe process.function(\"tick\") { a[0] = 1; println(\$number); if (\$number) {
			$1 } }
		probe end { println(\"end\") } probe error { println(\"error\", a[0]) }"
	out_is 0 1 error1
	err_has "^ERROR: $2"
}
fails_on_second_tick 'println(1 / ($number - 1))' 'division by 0.*:3:14'
fails_on_second_tick 'println(user_string($number))' '.*fault.*:3:'
fails_on_second_tick 'a[1] = 1' 'Array overflow.*:3:'
fails_on_second_tick 'while (a[0]) a[0] = 1' 'MAXACTION.*:3:'
fails_on_second_tick 'println(deep(1))' 'MAXNESTING.*:1:'
