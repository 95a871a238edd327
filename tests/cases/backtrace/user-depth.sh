# on: host
# inside: host
script='probe process.function("leaf") { print_ubacktrace() }'

spile -c "$PROGRAMS/stacks deep 122" -e "$script"
out_counts 127 '^ 0x'
frames_are 'leaf (descend )+main .* _start '
err_is

spile -c "$PROGRAMS/stacks deep 400" -e "$script"
out_counts 127 '^ 0x'
out_has '^ <stack cut: there are more frames than the limit>$'
err_has 'cut 1 stack, because there are more frames' MAXBACKTRACE

spile -DMAXBACKTRACE=512 -c "$PROGRAMS/stacks deep 400" -e "$script"
out_counts 400 ' : descend\+'
err_is

# A key holds a whole stack, however far past MAXSTRINGLEN its text is.
spile -c "$PROGRAMS/stacks depths 100" -e 'global seen
	probe process.function("leaf") { seen[sprint_ubacktrace()]++ }
	probe end { foreach (stack in seen) printf("%s%d\n", stack, seen[stack]) }'
out_counts 100 '^1$'
out_counts 100 '^_start\+'
out_counts 5050 '^descend\+'
