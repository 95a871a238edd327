# on: host arm64
# inside: host
# A local, a parameter or a result keeps the C type of its value, and one of two types is refused.
program=$PROGRAMS/pointers
padding=$(awk 'BEGIN { while (i++ < 80) printf "g *= 3; " }')
functions="global g probe never { println(g) }
	function same(x) { return x }
	function large(x) { if (g) { $padding } return x }
	function value_of(x) { if (g) { $padding } return x->value }
	function length(x) { return x ? 1 + length(x->next) : 0 }
	function pick(c, x, y) { if (c) return x; return y }
	function at(x, i) { return x[i] }"
probe="probe process(\"$program\").function(\"inspect\")"

spile -c "$program" -e "$functions $probe"' { if ($round) next
	grid = $owner->grid; line = grid[1]; label = same($owner->label); nodes = large($owner->nodes)
	printdln(" ", grid[1][2], line[0], label[1], at(label, 2), nodes[1]->next->value, nodes->value)
	slot = $slot; row = $row; printdln(" ", slot->value, row[2])
	p = $list; a = p->value; p = $owner; printdln(" ", a, p->value, @defined(p->label))
	if ($round) { p = $list; println(p->value); next }
	println(p->value)
	if (g) p = $list; else p = @cast($list, "node")->next
	println(p->value)
	p = 0; if (!g) p = $list
	for (; p; p = p->next) total += p->value
	p = $owner->nodes; p = p + 16; println(total, " ", p->value)
	for (i = 0; i < 2; i++) { p = $list; a = p->value; p = $owner; printdln(" ", a, p->value) }
	printdln(" ", large($list)->value, large($owner)->value, large($list)->value, large($owner)->value)
	printdln(" ", value_of($list), value_of($owner), value_of($list), value_of($owner), length($list))
}'
out_is '6 4 114 97 2 7' '3 42' '2 9 1' 9 3 '5 8' '2 9' '2 9' '2 9 2 9' '2 9 2 9 2'

[ "$MACHINE" = host ] || exit 0
mixed() {
	spile_fails -p4 -e "$functions $probe { $1 }"
	err_has "two types.*${2:-(node.*crate|crate.*node)}.*@cast"
}
mixed 'p = $list; if ($round) p = $owner; println(p->value)'
mixed 'println(($round ? $list : $owner)->value)'
mixed 'p = $list; $round && (p = $owner); println(p->value)'
mixed 'p = $list; for (i = 0; i < 2; i++) { println(p->value); p = $owner }'
mixed 'p = q = r = $list; while (g) { println(p->value); p = q; q = r; if (g) { r = $owner; continue } r = $list }'
mixed 'p = $list; try { g = 1 / g; p = $owner; g = 1 / g } catch { println(p->value) }'
mixed 'println(pick($round, $list, $owner)->value)'
mixed 'p = $list; while (g) { println(value_of($list), value_of(p)); p = $owner }'
mixed 'p = $list; while (g) { q = large($list); q = large(p); println(q->value); p = $owner }'
mixed 'p = $round ? $list : $owner; println(@defined(p->label))'
mixed 'p = $round ? $owner->label : $row; println(p[1])' 'char.*int'
mixed 'g = $owner; p = $round ? $list : g; println(p->value)' 'no C type'
script_refused "global g $probe"' { p = $list; a = p->value; g = $owner; p = g; println(a, p->value) }' \
	'known C type'
