# on: host 6.1
# inside: host
# A timer that runs in the kernel prints far more than the ring holds. All arrives, in its place.
lines=30000
[ "$MACHINE" = host ] && lines=200000

spile -s 1 -DMAXACTION=1000000 -c "$PROGRAMS/ticks 1000000000" -e 'global turn
	probe process.function("tick") { if (turn % 2 == 0) println("event ", turn++) }
	probe timer.ms(20) {
		if (turn == 5)
			exit()
		else if (turn % 2) {
			for (i = 0; i < '$lines'; i++)
				printf("%d %d %s\n", turn, i, "to make each of the lines a good deal longer")
			turn++
		}
	}'
err_lacks 'lost'
awk -v lines=$lines 'BEGIN {
	for (turn = 0; turn < 5; turn++) {
		if (turn % 2 == 0)
			print "event " turn
		for (i = 0; turn % 2 && i < lines; i++)
			print turn, i, "to make each of the lines a good deal longer"
	}
}' >expected
check cmp expected out

# One statement's values can take several pages.
spile -s 1 --in-kernel -DMAXSTRINGLEN=8192 -e 'probe oneshot {
	s = sprintf("%8000d", 1)
	for (i = 0; i < 100; i++) printf("%s%s%s%d\n", s, s, s, i) }'
err_is
same "$(tr -d ' ' <out | tr '\n' ' ')" "$(seq 0 99 | sed 's/^/111/' | tr '\n' ' ')"
