# on: host 6.1 arm64
# inside: host
# Functions and globals of a library, from its own probes and from the program's.
library=$PROGRAMS/libshared.so
cat >script <<END
probe process.library("libshared").function("serve") {
	# The program has its own copy of copied, and the library's is stale.
	println(\$number, " ", \$copied, " ", \$private_count, " ", @var("own", "$PROGRAMS/shared"))
}
probe process("$library").function("serve").return { println(\$return) }
probe process("$library").function("chosen") { println("ifunc ", \$number) }
probe process.function("finish") {
	println(@var("private_count@shared.c", "$library"), " ", @var("copied", "$library"))
}
END
spile -c "$PROGRAMS/shared" script
out_is '5 2 70 12' 107 '6 2 71 12' 110 'ifunc 9' '72 2'
err_is

if [ "$ARCH" = x86_64 ]; then
	spile -c "$PROGRAMS/shared" -e "probe process.function(\"finish\") {
		println(@var(\"per_thread\", \"$library\")) }"
	out_is 32
fi

spile_fails -c "$PROGRAMS/ticks 1" -e "probe process.function(\"tick\") {
	println(@var(\"copied\", \"$library\")) }"
err_has 'the current process has not loaded .*libshared.so'

# Of two processes, only the one that is named.
"$PROGRAMS/shared" 3 &
"$PROGRAMS/shared" 4 &
eventually grep -q libshared "/proc/$!/maps"
spile -e "global n probe process($!).library(\"libshared*\").function(\"serve\") {
	if (\$number < 5) { println(\$number); if (++n == 5) exit() } }"
out_counts 0 '[^4]'
out_has 4
