# on: host
# Scripts that stand for far more code than they hold are compiled, or refused by the limit's name.
generate() { awk "BEGIN { $1 }" >large.stp; }
too_large() {
	spile_fails -p4 large.stp
	err_has 'too large.*limit of [0-9]+ operations'
}

# Each function calls the one before twice, and all of it would fold to constants.
for depth in 16 60; do
	generate 'print "function f0(x) { return x }"
		for (i = 1; i <= '$depth'; i++) print "function f" i "(x) { return f" i - 1 "(x) + f" i - 1 "(1) }"
		print "probe oneshot { println(f'$depth'(1)) }"'
	spile -p4 --in-kernel large.stp
	[ $depth = 60 ] && break
	for executor in -w --in-kernel; do
		spile $executor large.stp
		out_is 65536
	done
done

generate 'print "global n probe a0 = begin { n++ }"
	for (i = 1; i < 19; i++) print "probe a" i " = a" i - 1 ", a" i - 1 " { n++ }"
	print "probe a18 { n++ }"'
too_large
generate 'printf "global n probe begin"; while (i++ < 4000) printf ", begin"
	print " {"; while (i--) print "n++;"; print "}"'
too_large
generate 'print "function f0() { return 1 }"
	while (i++ < 4000) print "function f" i "() { return f" i - 1 "() } probe end { println(f4000()) }"'
too_large

# Each assignment matters only because of the one above it.
generate 'print "probe oneshot { for (i = 0; i < 3; i++) { println(v0);"
	while (i < 20000) { print "if (i < 9) v" i + 0 " = v" i + 1 " + 1;"; i++ } print "v20000 = 0 } }"'
spile large.stp
out_is 0 1 2

generate 'print "global n probe begin { exit() }"
	while (i++ < 10000) print "probe my.point" i " = end { n += " i " } probe my.point" i ", my.none" i "? {}"'
spile large.stp
out_is n=50005000
