# on: host arm64
# inside: host
# One call is one hit, whatever the optimiser has made of the function. The numbers are 0 to 11.
cat >script <<'END'
global numbers
probe process.function("both"), process.function("unboxed"), process.function("ignored"),
	process.function("scaled"), process.function("split"), process.function("chilly") {
	numbers[ppfunc()] <<< $number
}
probe process.function("scaled") { if ($scale != 7) println("scale ", $scale) }
probe process.function("chilly").return { numbers["results"] <<< $return }
probe process.function("ignored").return {
	if (@defined($return) && $return != 1000 + $number)
		println("a result that was never made: ", $return)
}
probe end { foreach (name+ in numbers) println(name, " ", @count(numbers[name]), " ", @sum(numbers[name])) }
END
for program in "$PROGRAMS"/copies "$PROGRAMS"/copies-*; do
	case $program in *.d) continue ;; esac
	echo "$program"
	spile -c "$program" script
	out_is 'both 12 66' 'chilly 12 66' 'ignored 12 66' 'results 12 42' 'scaled 12 66' \
		'split 12 66' 'unboxed 12 66'
done

spile -c "$PROGRAMS/copies" -e 'global calls, inlines
	probe process.function("both").call { calls++ }
	probe process.function("both").inline { inlines++ }
	probe end { println(calls, " ", inlines) }'
out_is '4 8'

spile -c "$PROGRAMS/copies" -e 'probe process.function("unboxed").return { println($return != 0) }'
out_counts 12 '^[01]$'
