# on: host
# -p1 stops after parsing, -p2 after analysis and -p4 after compiling. None runs anything.
unknown='probe oneshot { missing(1 + 2) }'
spile -p1 -e "$unknown"
out_has missing
mv out printed.stp
spile -p1 printed.stp
out_has missing
spile_fails -p1 -e 'probe oneshot {'
spile_fails -p2 -e "$unknown"

for pass in 2 4; do
	spile -p $pass -c "$PROGRAMS/ticks" -e 'probe begin, process.function("tick") { println(6 * 7, "ran") }'
	out_lacks 42ran
	err_is
done
spile_fails -p9 -e "$unknown"
err_has '-p'
