# Writes a script that shows `count` conversions, drawn by `seed`, with printf and with sprintf.
# Those that C defines in the same way also go to the file "in-c.sh", for the shell's printf.

function below(limit) {
	seed = seed * 16807 % 2147483647
	return int(seed / 7) % limit
}

function pick(list,  items) {
	return items[1 + below(split(list, items, " "))]
}

function number(  text, digits) {
	if (!below(3))
		return pick("0 1 -1 7 8 34 39 92 127 128 255 99999999 100000000 4294967296 " \
			    "10000000000000000 9223372036854775807 -9223372036854775807")
	text = (below(3) ? "" : "-") (1 + below(9))
	for (digits = below(18); digits; digits--)
		text = text below(10)
	return text
}

function string(  text, bytes) {
	for (bytes = below(12); bytes; bytes--)
		text = text (below(2) ? pick("a Z 0 ' \\\" \\\\ \\t \\n") : sprintf("\\%03o", 1 + below(255)))
	return "\"" text "\""
}

# A width or a precision, which adds to `arguments` if it is a star.
function field(letter,  size) {
	size = letter == "b" ? pick("1 2 4 8") : 1 + below(letter ~ /[mM]/ ? 16 : 30)
	if (below(3))
		return size
	arguments = arguments (below(4) ? size : -size) ", "
	return "*"
}

BEGIN {
	for (i = 0; i < count; i++) {
		if (i % 25 == 0)
			print "probe begin { name = &@cast(task_current(), \"struct task_struct\", \"kernel\")->comm[0]"
		letter = substr("diuoxXpcsmMb", 1 + i % 12, 1)
		flags = arguments = ""
		for (at = 1; at <= 5; at++)
			if (!below(3) && !(at == 5 && letter ~ /[mM]/))
				flags = flags substr("-0+ #", at, 1)
		width = below(3) ? field(letter) : ""
		precision = below(2) ? "." field(letter) : ""
		value = letter == "s" ? string() : letter ~ /[mM]/ ? "name" : number()
		format = i " %" flags width precision letter "|\\n"
		print "printf(\"" format "\", " arguments value ")"
		print "kept[" i "] = sprintf(\"" format "\", " arguments value ")"
		if (letter ~ /[diuoxX]/ && flags !~ /#/ && !(flags ~ /0/ && precision != "")) {
			gsub(",", "", arguments)
			print "printf '" format "' " arguments value >"in-c.sh"
		}
		if (i % 25 == 24 || i == count - 1)
			print "}"
	}
	print "global kept[" count "]"
	print "probe oneshot { print(\"half way\\n\"); foreach (i+ in kept) print(kept[i]) }"
}
