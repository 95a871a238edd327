# on: host
# A handler that looks inside a source line finds what an end probe does, at every address.
# agrees COMMAND POINT FROM COUNT: COUNT addresses from FROM on.
agrees() {
	spile -DMAXACTION=1000000 -c "$1" -e "global read[$4], once
		probe $2 {
			for (at = $3; !once && at < $3 + $4; at++)
				read[at] = sprintf(\"%s %d %d\", substr(usymfileline(at), 0, 500), strlen(usymfile(at)),
					strtol(usymline(at), 10))
			once = 1
		}
		probe end { foreach (at+ in read) println(read[at]) }"
	mv out inside
	spile -DMAXACTION=1000000 -c "$1" -e "global once
		probe $2 { for (at = $3; !once && at < $3 + $4; at++) println(usymfileline(at)); once = 1 }"
	awk -F: '/^0x/ { print "none"; next } { print $0, length($1), $2 }' out >printed
	sed 's/^0x.*/none/' inside >found
	files_match found printed
}

agrees "$PROGRAMS/stacks plain 1" 'process.function("leaf")' 'uaddr() - 500' 1500
file_has found '/stacks.c:[0-9]+ '
file_has found '^none$'
agrees "$PROGRAMS/stacks plain 1" 'process.library("libc.so.6").function("exit")' 'uaddr()' 1500
file_has found 'exit.c:[0-9]+ '

cat >main.go <<'END'
package main

import "strings"

func main() { println(strings.Repeat("a", 2)) }
END
check go build -ldflags=-w -o stripped main.go
agrees ./stripped 'process.function("strings.Repeat")' 'uaddr()' 1000
file_has found 'strings/builder.go:[0-9]+ '
