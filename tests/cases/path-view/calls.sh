# on: host
# shellcheck disable=SC1091
. "$TESTS/cases/path-view/common"

# The child that is forked is still under main, and its calls are merged with its parent's.
for program in view-calls view-calls-O0; do
	spile path record -- "$PROGRAMS/$program"
	tree spile.path --object $program --function main,in_thread
	out_is '1 main' '2   loop' '7     leaf' '1   spin' '1   recurse' '3     recurse (recursive)' \
		'1     leaf' '1   tail' '1     leaf' '1   catch_jump' '1     descend' '1       jump_out' \
		'1     leaf' '1   take_signal' '1     on_signal' '1       leaf' '1     leaf' '1   nap' \
		'1 in_thread' '1   loop' '4     leaf'
done

tree spile.path --object 'view-*' --function catch_jump --depth 2
out_is '1 catch_jump' '1   descend' '1   leaf'
tree spile.path --function nap
out_has '^1   usleep$'
out_lacks '@plt'

# The sleep is nap's total time, and its own only while the library is left out.
spile path calls --function nap spile.path
check awk 'NR == 2 { exit !(($3 == "s" || $3 == "ms" && $2 >= 50) && $4 $5 != $2 $3) }' out
spile path calls --function nap --object 'view-*' spile.path
check awk 'NR == 2 { exit !($4 $5 == $2 $3) }' out

# A range that begins inside a call knows the callers, and cuts their times.
"$SPILE" path show spile.path >whole
from=$(awk '/-> .* <clock_nanosleep\+0x0>/ { sleeps = 1 } sleeps && / syscall / { print $1; exit }' whole)
from=$(echo "$from" | awk '{ printf "%.6f", $1 + 0.01 }')
spile path calls --object 'view-*' --from "$from" --to "$(echo "$from" | awk '{ printf "%.6f", $1 + 0.02 }')" spile.path
out_has '^ +- +20.000 ms +0.000 us +main ' '^ +- +20.000 ms +20.000 ms +nap '

spile path record -- "$PROGRAMS/view-throw"
tree spile.path --object view-throw --function main
out_is '1 main' '3   shop::catcher()' '3     shop::middle()' '3       shop::thrower(int, int)' \
	'3     shop::after()' '3   shop::after()'
tree spile.path --object view-throw --function 'shop::thrower(int, int),shop::after'
out_is '3 shop::thrower(int, int)' '6 shop::after()'

# With no symbols, functions are named after their addresses.
check strip -o bare "$PROGRAMS/view-calls-O0"
spile path record -- ./bare
tree spile.path --object bare
out_has "^5 +bare\\+0x$(nm "$PROGRAMS/view-calls-O0" | sed -n 's/^0*\(.*\) T leaf$/\1/p')\$"
