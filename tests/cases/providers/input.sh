# on: host
printf 'ab\nlast' >keys
spile -e 'probe input.char { print("<", char, ">") } probe input.line { println("[", line, "]"); if (line == "last") exit() }' <keys
out_is '<a><b><' '>[ab' ']' '<l><a><s><t>[last]'
