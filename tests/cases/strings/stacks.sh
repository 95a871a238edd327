# on: host 6.1
# inside: host
# A handler sees all of a stack when it looks inside, though the text is far past MAXSTRINGLEN.
functions=$(cat "$TESTS/cases/strings/look.stp")
whole='1 1 100 100 1 1 1'

spile -c "$PROGRAMS/stacks deep 100" -e "$functions"'
	probe process.function("leaf") { look(sprint_ubacktrace()) }
	probe process.function("leaf").return { look(@entry(sprint_ubacktrace())) }'
err_is
out_is "$whole" "$whole"
