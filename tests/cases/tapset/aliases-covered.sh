# on: host
# On the oldest kernel and the newest, some case answers for each alias, or aliases.txt says why not.
. "$TESTS/aliases.sh"
answers_for() { list_aliases "$@"; }
list_aliases '.*' >aliases
check [ "$(wc -l <aliases)" -gt 300 ]

for machine in 6.1 newest; do
	excuses '.*' $machine | grep -Ex -f - aliases >covered
	grep -lE "^# on:.*[[ ]$machine([] ]|\$)" "$TESTS"/cases/*/*.sh | xargs grep -l '^answers_for ' >cases
	while read -r case; do
		file_has "$case" '^all_have_fired$'
		eval "$(grep '^answers_for ' "$case")" >>covered
	done <cases
	grep -vxFf covered aliases >"untested-on-$machine"
	file_is "untested-on-$machine"
done

grep '^[^#]' "$TESTS/aliases.txt" >rows
while read -r pattern state _ reason; do
	check grep -Eqx -e "$pattern" aliases
	check [ -n "$reason" ]
	[ "$state" != other ] || file_has "$TESTS/$reason" "probe $pattern"
done <rows
