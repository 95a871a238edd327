# on: host arm64
# Floating-point values are read from vector registers, as the bits of doubles, and stay unharmed.
for program in hosted hosted-O0; do
	spile --in-process -c "$PROGRAMS/$program floats" -e '
		function text(x) { return fp_to_string(x, 2) . " " }
		probe process.function("scale") { print(text($value), $times, " ", text($factor)) }
		probe process.function("measure") {
			print(text($sample->weight), $sample->count, " ", text($point->x), text($point->y))
		}
		probe process.function("scale").return, process.function("measure").return { println(text($return)) }' -o values
	out_is '2.25 10.25'
	sort -o values values
	file_is values '1.50 3 0.50 2.25 ' '2.50 7 4.00 0.25 10.25 '
done
spile_fails -c "$PROGRAMS/hosted floats" -e 'probe process.function("scale") { println($value) }'
err_has 'floating-point' '--in-process'
