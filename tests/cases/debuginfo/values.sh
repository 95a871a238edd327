# on: host arm64 [6.1]
# inside: host
# Every compiler and every level of optimisation gives the same values.
line() { grep -n "line: $1" "$TESTS/programs/values.c" | cut -d: -f1; }

cat >script <<END
probe process.function("narrow") {
	printf("%d %d %d %d %d\n", \$a, \$b, \$c, \$d, \$e)
	println(int_arg(3) & 0xffff, " ", uint_arg(4))
}
probe process.function("narrow").return { println(\$return, " ", returnval(), " ", \$c) }
probe process.function("many") { println(\$\$parms); println(long_arg(7), " ", int_arg(9)) }
probe process.function("many").return { println(\$\$return, " ", @entry(\$j), " ", long_arg(2)) }
probe process.function("swap") { println(\$pair\$) }
probe process.function("swap").return { println(\$return->first, " ", \$return->second) }
probe process.function("inspect") {
	println(\$record->small, " ", \$record->wide, " ", \$record->high, " ", \$record->grid[1][2])
	println(\$record->colour == @enum("GREEN"), @enum("RED"), " ", \$record->name\$)
	println(&@container_of(\$inner, "struct record", pair)->name == &\$record->name)
	println(\$calls, " ", \$hidden, " ", \$per_thread, " ", @var("global")->pair->second)
}
probe process.function("inspect").return {
	println(\$return, " ", \$hidden, " ", @var("hidden@values.c"), " ", @var("per_thread"))
}
probe process.statement("forget@values.c:$(line doubled)") { println("doubled ", \$doubled) }
probe process.statement("forget@values.c:$(line loop)") { println("turn ", \$turn) }
probe process.statement("forget@values.c:$(line late)") { println("early ", \$early) }
probe process.function("jump").label("done") { println("done ", \$count) }
END
for program in "$PROGRAMS"/values "$PROGRAMS"/values-*; do
	case $MACHINE:$program in *.d) continue ;; host:* | *s | *s-O0) ;; *) continue ;; esac
	echo "$program"
	spile -c "$program" script
	out_is '-3 200 -300 4000000000 1' '65236 4000000000' '-3 -3 -300' \
		'a=0x1 b=0x2 c=0x3 d=0x4 e=0x5 f=0x6 g=0x7 h=0x8 i=0xfffffffffffffff7 j=0xa' '7 -9' \
		'return=0x25 10 2' '{.first=11, .second=22}' '22 11' \
		'-2 70000 2 6' '1-1 "global"' 1 '100 41 17 9' '-131073 41 42 18' \
		'doubled 42' 'turn 0' 'turn 1' 'early 21' 'done 6' 'done 9'
	case $program in
	*-clang) err_has 'may not fire once for each pass' ;;
	*) err_is ;;
	esac
done
