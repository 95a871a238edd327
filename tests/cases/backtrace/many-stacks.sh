# on: host
# inside: host
# Far more stacks than spile keeps pass by. Those that the script still holds survive.
spile -s 64 -c "$PROGRAMS/stacks paths 40000" -e 'global first, counts, calls
	probe process.function("leaf") {
		stack = sprint_ubacktrace()
		if (!calls++) first = stack
		if (calls % 10000 == 0) counts[stack]++
		printf("%.4s\n", stack)
	}
	probe end { print(first); foreach (stack in counts) print(stack) }'
err_is
out_counts 40000 '^leaf$'
out_counts 5 '^_start\+'
out_counts 80 '^branch\+'
