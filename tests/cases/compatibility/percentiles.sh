# on: host 6.1
# inside: host
# Percentiles are within 2% of the truth for values of any size and sign, and exact at the ends.
cat >a.stp <<'END'
global s, values[1000], by_key
function near(got, truth) { return got == truth || (got - truth) * (got > truth ? 1 : -1) <= truth / (truth < 0 ? -50 : 50) }
probe begin {
	x = 1
	for (i = 0; i < 1000; i++) {
		x = x * 6364136223846793005 + 1442695040888963407
		s <<< values[i] = x >> (x >>> 20) % 64
	}
}
probe begin {
	foreach (i in values+)
		if (++rank % 10 == 0 && !near(@percentile(s, rank / 10), values[i]))
			printf("%d: %d is not near %d\n", rank, @percentile(s, rank / 10), values[i])
	println(rank, " ", @percentile(s, 0) == @min(s), @percentile(s, 100) == @max(s), @hist_log(s)[0] >= 0)
	exit()
}
END
for place in -g --in-kernel; do
	spile -DMAXACTION=100000 $place a.stp
	out_is '1000 111'
done

spile -c "$PROGRAMS/ticks 60" -e 'global s probe process.function("tick") { s[$number % 2] <<< 7 + $number % 2 }
	probe end { println(@percentile(s[0], 50), @percentile(s[1], 50)) }'
out_is 78
spile_fails -e 'global s probe oneshot { s <<< 1; println(@percentile(s, 101)) }'
err_has 'from 0 to 100'
