# on: host [6.1]
# inside: host
# Stacks and names behave as ordinary strings, whatever a handler does with them.
at_leaf() { spile -c "$PROGRAMS/stacks plain 6" -e "$1 probe process.function(\"leaf\") { $2 } ${3-}"; }

# outer() calls twice, other() once, and so on again.
at_leaf 'global last, seen' 'now = ubacktrace(); printf("%d%d ", now == last, now in seen)
	last = now; seen[now] = 1' 'probe end { println(""); print_usyms(last) }'
out_has '^00 11 00 01 11 01 $' ' : other\+'

at_leaf '' 'name = usymname(ustack(2)); text = sprint_ubacktrace()
	printf("%d %d %d %s|%s\n", name == "other", strlen(name), isinstr(text, "\nouter+0x"),
	       substr(text, 0, 5), sprintf("%7s", name))'
out_counts 4 '^0 5 1 leaf\+\|  outer$'
out_counts 2 '^1 5 0 leaf\+\|  other$'

at_leaf '' 'printf("%d\n", strtol(substr(tokenize(ubacktrace(), " "), 2, 16), 16) == uaddr())'
out_counts 6 '^1$'

# Two addresses of one function are one key, and a timer or an end probe can look inside any name.
at_leaf 'global names, lines' 'names[usymname(ustack(1))]++; names[usymname(ustack(1) - 1)]++
	lines[usymfileline(ustack(2) - 1)] <<< 1' 'probe end { println(names["inner"])
	foreach (line+ in lines) printf("%d %d\n", isinstr(line, "stacks.c:"), @count(lines[line])) }'
out_is 12 '1 4' '1 2'

# The process has gone by the time that these are named.
at_leaf 'global stacks, place' 'stacks[execname() . ":" . ucallers(2)]++; place = uaddr()' '
	probe end { println(usymname(place))
		foreach (key in stacks-) print(sprint_ustack(substr(key, 7, 100))) }'
out_joined_has '^leaf leaf\+[^ ]* \[stacks\] inner\+[^ ]* \[stacks\] outer\+.* inner\+.* other\+'

at_leaf 'global stacks' 'stacks[sprint_ubacktrace()]++'
out_has '^stacks\["leaf\+0x[0-9a-f]+ \[stacks\]\\ninner.*\\nouter.*_start.*"\]=4$'

# 42 tokens and a part of one more fill a string.
at_leaf '' 'for (i = 0; i < 43; i++) joined .= sprint_ubacktrace(); println(joined); exit()'
out_counts 42 'leaf\+0x'
out_has '<cut>$'
err_has 'cut 1 stack, because the string that it was joined to is full'
