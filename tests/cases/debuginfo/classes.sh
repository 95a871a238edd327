# on: host arm64
# Objects that are passed or returned by value, and the members of virtual bases.
cat >script <<'END'
probe process.function("hand_over") { println($given->held, " ", $after) }
probe process.function("hand_over").return { println($return->held, " ", $given->held) }
probe process.function("reverse") { println($large->words[3], " ", $mixed->count, " ", $pair$) }
probe process.function("reverse").return { println($return->words[0], " ", $return->words[3]) }
probe process.function("weigh").return { println($return->count, " ", @defined($return->weight)) }
probe process.function("split").return { println($return$) }
probe process.function("see") {
	println($part->id, " ", $part->hidden, " ", $whole->id, " ", $whole->hidden)
	println(isinstr($part$$, sprintf("{.id=%d, .hidden=2}", $part->id)))
}
END
# Only x86-64 returns the double of a mixed struct in a vector register.
is_weight_readable=1
[ "$ARCH" = aarch64 ] || is_weight_readable=0
for program in classes classes-O0 classes-clang classes-clang-O0; do
	echo $program
	spile -c "$PROGRAMS/$program" script
	out_is '10 2' '12 10' '4 5 {.first=6, .second=7}' '4 13' "8 $is_weight_readable" '{.first=8, .second=-8}' \
		'41 2 41 3' 1 '42 2 41 3' 1
done
