# on: host
# A byte-order mark, CRLF and no-break spaces are blank, except inside a string.
printf '\357\273\277probe\302\240oneshot { # note\r\n\302\240\302\240println("a\302\240b")\r\n}\r\n' >pasted.stp
spile pasted.stp
out_is "$(printf 'a\302\240b')"
err_is

# In a string, only those that a web page has made of a run of spaces are.
spile -e "$(printf 'probe oneshot { println("\302\240\302\240 a\302\240") }')"
out_is "$(printf '   a\302\240')"

printf '\357\273\277probe oneshot {\r\n\r\n  missing()\r\n}\r\n' >faulty.stp
spile_fails faulty.stp
err_has 'faulty.stp:3:3'
