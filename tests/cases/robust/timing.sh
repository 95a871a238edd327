# on: host 6.1
# inside: host
# -t counts each site's hits, those that leave early among them, and leaves out sites with none.
spile -t -c "$PROGRAMS/ticks 5" -e 'global n
	probe begin { n = 1 }
	probe process.function("tick"), process.function("main") { if (n > 2) next; n++ }
	probe timer.s(500) { println(n) }'
times='nsecs: [0-9]+min/[1-9][0-9]*avg/[0-9]+max, variance: [0-9]+'
out_has '^----- probe hit report: $' "^begin, \(<input>:2:8\), hits: 1, $times, from: begin, index: 0$" \
	"function\(\"tick@.*, \(<input>:3:8\), hits: 5, $times" "function\(\"main@.*, hits: 1, $times"
out_lacks timer
