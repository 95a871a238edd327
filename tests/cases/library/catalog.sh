# on: host
# Listing parses every tapset and checks the types in each function and alias.
spile --dump-functions
err_is
out_has '^substr:string \(str:string, start:long, length:long\)$' '^exit:unknown \(\)$' \
	'^ctime:string \(\)$' '^ctime:string \(epochsecs:long\)$'
out_lacks '^__|^digit_value'

spile --dump-probe-aliases
err_is
out_has '^oneshot = begin$' '^scheduler.wakeup = kernel.trace\("sched_wakeup"\)$'

spile --dump-probe-types
out_has '^begin\(number\)$' '^kernel.function\(string\).return$' '^timer.ms\(number\)$'

mkdir own
echo 'function twice(s) { return s . s } probe own.a, own.b += begin {}' >own/good.stp
spile -I own --dump-functions
out_has '^twice:string \(s:string\)$'
spile -I own --dump-probe-aliases
out_has '^own.a \+= begin$' '^own.b \+= begin$'

echo 'function bad() { return 1 . "a" } probe own.c = begin { x = 1; x = "a" }' >own/bad.stp
spile_fails -I own --dump-functions
err_has 'bad.stp:1'
spile_fails -I own --dump-probe-aliases
err_has 'bad.stp:1'
