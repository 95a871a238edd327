# on: host
# inside: host
# A stack that is kept in a global is whole when a timer or an end probe looks inside or sorts by it.
functions=$(cat "$TESTS/cases/strings/look.stp")
whole='1 1 100 100 1 1 1'

spile -c "$PROGRAMS/stacks deep 100" -e "$functions"' global last, seen[100000], places
	probe process.function("leaf") { last = sprint_ubacktrace(); seen[1, last]++; places[ubacktrace()]++ }
	probe end {
		look(last)
		foreach ([n, stack] in seen) look(stack)
		foreach (stack in places) look(sprint_ustack(stack))
	}'
err_is
out_is "$whole" "$whole" "$whole"

# Timers, in the interpreter and in the kernel. Only the ends of these stacks differ.
for change in '++' '*= 2'; do
	spile -c "sh -c '$PROGRAMS/stacks depths 60; exec sleep 60'" -e "$functions global seen
		probe process(\"$PROGRAMS/stacks\").function(\"leaf\") { seen[sprint_ubacktrace()] $change }"'
		probe timer.ms(50) {
			foreach (stack in seen) count++
			if (count < 60) next
			foreach (stack- in seen) println(lines(stack))
			exit()
		}'
	err_is
	seq 60 >expected
	out_is_file expected
done

# A timer reads what handlers only overwrite.
spile -c "sh -c '$PROGRAMS/stacks deep 100; exec sleep 60'" -e "$functions global last
	probe process(\"$PROGRAMS/stacks\").function(\"leaf\") { last[execname(), 7] = sprint_ubacktrace() }"'
	probe timer.ms(50) { if (["stacks", 7] in last) { look(last["stacks", 7]); exit() } }'
err_is
out_is "$whole"

# Other strings keep their limit, and their arrays their size.
spile -c "$PROGRAMS/stacks deep 100" -e 'global names[200000] probe process.function("leaf") {
	names[1] = sprintf("%600d", 1); printdln(" ", strlen(names[1]), isinstr(sprint_ubacktrace(), "_start")) }'
out_is '511 1'
err_has '^WARNING: cut 1 strings? to'

# A stack that is too long even so is counted.
for probe in 'println(strlen(sprint_ubacktrace())) }' \
	'last = sprint_ubacktrace() } global last probe end { println(strlen(last)) }'; do
	spile -DMAXBACKTRACE=512 -c "$PROGRAMS/stacks deep 480" -e "probe process.function(\"leaf\") { $probe"
	out_is 8191
	err_has '^WARNING: cut 1 strings? to'
done
