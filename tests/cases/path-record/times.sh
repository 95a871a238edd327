# on: host
# Times are those of the monotonic clock, even in the vdso, and exact where that is promised.
. "$TESTS/cases/path-record/common"

for option in '' '--time=calls'; do
	spile path record $option -- "$PROGRAMS/path-tricks" vdso
	before=$(sed -n 1p out) after=$(sed -n 2p out)
	spile path show spile.path
	out_has 'call .*-> \[vdso\] 0x[0-9a-f]+ <[_a-z]*clock_gettime\+0x0>$'
	awk -v before="$before" -v after="$after" '
		/ call .*<mark\+0x0>$/ { at[++marks] = $1 }
		END { exit !(marks == 2 && before < at[1] && at[1] + 0.2 <= at[2] && at[2] < after + 0.05) }
	' out || fail "the calls are not between $before and $after, a sleep apart"
done
awk -v after="$after" '/ call .*<mark\+0x0>$/ && $1 > after { exit 1 }' out ||
	fail "a call is later than $after"
