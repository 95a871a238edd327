# on: host [arm64]
# inside: host
# C++ names match with DWARF and with only symbols, both as people write them and as stacks print.

# expect NAME NUMBERS: the functions that have the name note those numbers, and no others do.
expect() {
	probes="$probes probe process.function(\"$1\") { named[$count]++ }"
	printf '%s: %s\n' "$1" "$2" >>expected
	printf '%s\n' "$1" >>asked
	count=$((count + 1))
}

variants='names names-O0 names-symbols names-clang'
[ "$MACHINE" = host ] || variants=names-symbols
for variant in $variants; do
	probes='' count=0
	rm -f expected asked
	expect weigh '1 8'
	expect 'shop::weigh<long>' 8
	expect '::shop::weigh(char)' 1
	expect open '12 18 32 33'
	expect Crate::open '12 18'
	expect 'Crate<short>::*' '12 26'
	expect 'Crate<*>::fill' 26
	expect 'Crate<Crate<int> *>::open' 18
	expect 'Till::open() const' 33
	expect 'add(char *)' 34
	expect Till::Till 30
	expect 'Till::~Till' 31
	expect Till::add '34 35'
	expect 'Till::operator()' 36
	expect 'Till::operator[]' 37
	expect 'Till::operator\\*' 38
	expect 'operator<' 39
	expect 'operator<<' 40
	expect 'operator*=' 41
	expect 'Till::operator unsigned long' 43
	expect shop::label 50
	expect shop::hide 51
	expect 'main::*::operator()' 52

	spile -c "$PROGRAMS/$variant" -e 'probe process.function("note") {
		println(int_arg(1), " ", usymname(ustack(1))) }'
	out_counts 23 .
	mv out printed
	while read -r number name; do
		expect "$name" "$number"
	done <printed

	spile -c "$PROGRAMS/$variant" -e "global named, noted $probes
		probe process.function(\"note\") {
			foreach (which in named)
				for (i = 0; i < named[which]; i++)
					noted[which] .= sprintf(\" %d\", int_arg(1))
			delete named
		}
		probe end { for (i = 0; i < $count; i++) println(noted[i]) }"
	err_is
	paste -d: asked out >"$variant"
	files_match expected "$variant"
done

for variant in names names-symbols; do
	spile -c "$PROGRAMS/$variant" --example function-latency 'process.function("*::open")'
	out_counts 4 ': 1 calls'
	out_has '^shop::Crate<short>::open\(\): ' '^shop::Till::open\(\) const: '
done
