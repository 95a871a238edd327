# on: host
# What is too large is refused by name, and what is merely large runs.
script_refused 'global a[9000000] probe begin { a[1] = 1 }' 'at most 8388608 elements'
script_refused 'global a[8000000] probe syscall.read { a[execname()]++ }' "'a'.*512 MiB"
spile_fails -DMAXNESTING=100000 -DMAXSTRINGLEN=8192 -p4 -e 'function f(s) { return f(s . s) } probe syscall.read { println(f("")) }'
err_has MAXNESTING

awk 'BEGIN { print "global n probe begin { exit() }"; while (i < 20000) print "probe end { n += " ++i " }" }' >probes.stp
spile probes.stp
out_is n=200010000

awk 'BEGIN { print "global n probe oneshot {"; while (i < 3000) print "n = n * 3 % 1000003 + " ++i; print "println(\"n=\", n) }" }' >long.stp
awk 'BEGIN { while (i < 3000) n = n * 3 % 1000003 + ++i; print "n=" n }' >result
for executor in -w --in-kernel; do
	spile $executor long.stp
	out_is_file result
done

spile -DMAXACTION=10000000 -e 'global a[1000000]
	probe oneshot { for (i = 0; i < 1000000; i++) a[i * 7919 % 1000000] = i; foreach (k in a- limit 1) println(k) }'
out_is 992081
