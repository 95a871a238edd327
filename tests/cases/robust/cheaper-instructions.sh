# on: host arm64
# A probe moves to an instruction that the kernel emulates, if no handler can tell.
slow="$PROGRAMS/moves-O0"
lines='probe first = process.statement("relay@moves.c:20") {}
	probe second = process.statement("relay@moves.c:22") {}
	probe third = process.statement("relay@moves.c:23") {}
	probe odd = process.statement("relay@moves.c:25") {}
	probe joined = process.statement("relay@moves.c:26") {}'

spile -vv -c "$slow" -e 'global n probe process.function("relay") { n++ } probe end { println(n) }'
out_is 4
err_has 'relay.* moves by [-+][0-9]+ bytes'

# It passes nothing that writes what the handler reads, and no other probe.
spile -c "$slow" -e "$lines"' probe second { printf("%d ", $doubled) } probe end { println("") }'
out_is '0 2 4 6 '
spile -vv -c "$slow" -e "$lines"' probe third { printf("%d ", $doubled) } probe end { println("") }'
out_is '1 3 5 7 '
err_has 'moves.c:23.* moves by \+[0-9]+ bytes'
spile -c "$slow" -e "$lines"' probe third { print("c") } probe second { printf("%d", $doubled) }
	probe first { print("a") } probe second { print("b") } probe end { println("") }'
out_is a0bca2bca4bca6bc

# It stays on its own side of a label.
spile -c "$slow" -e "$lines"' global n probe odd { n++ } probe end { println(n) }'
out_is 2
spile -c "$slow" -e "$lines"' global n probe joined { n++ } probe end { println(n) }'
out_is 4

# The address and the stack are those of the site.
spile -vv -c "$slow" -e 'probe process.function("relay") { println(usymname(uaddr())) }'
err_lacks 'moves by'

# A call that faults at once is still seen.
for build in moves moves-O0; do
	spile -c "$PROGRAMS/$build crash" -e 'probe process.function("peek") { println("called") }'
	out_is called
done

[ "$ARCH" = x86_64 ] || exit 0
spile -vv -c "$slow" -e 'global n probe process.function("relay").return { n++ } probe end { println(n) }'
out_is 4
err_has 'relay.*return moves by -[0-9]+ bytes'
