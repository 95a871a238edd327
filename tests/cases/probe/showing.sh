# on: host
show() { spile probe -x "$PROGRAMS/parcels" "$@"; }
tab=$(printf '\t')

show -L ship
out_has '^<ship@.*/parcels.c:0>$' '^      0  WHOLE int ship\(' '^      5  .sink \+= area' '^         $'
out_joined_has '} $'
show -L ship:5+2
out_counts 3 .
out_has '^      6  .shipped\+\+;$'
line=$(grep -n 'shipped++' "$TESTS/programs/parcels.c" | cut -d: -f1)
show -L "parcels.c:$line-$line"
out_counts 2 .
out_has "^ +$line  .shipped"

# Every line that is numbered can be probed.
show -L main
sed -n 's/^ \{0,6\}\([0-9][0-9]*\)  .*/\1/p' out >numbered
check [ "$(wc -l <numbered)" -ge 6 ]
while read -r number; do
	show -D "main:$number"
done <numbered

# With the source gone the lines are still listed, and -s finds it again.
mkdir old
cp "$TESTS/programs/ticks.c" old/
check gcc -g -O2 old/ticks.c -o ticks
mv old new
spile probe -x ./ticks -L tick
out_has '^      2  .*/old/ticks.c:10  tick\+0$' '^      3  .*ticks.c:11  tick\+[0-9]+$'
spile_fails probe -x ./ticks -D 'tick;total*'
err_has 'name its folder with -s'
spile probe -x ./ticks -s new -L tick
out_has '^      2  .total \+= number;$'

show -V ship
out_is 'Available variables at ship' "$tab@<ship+0>" "$tab${tab}int${tab}number" \
	"$tab${tab}char const*${tab}label" "$tab${tab}struct parcel*${tab}parcel"
show -V ship:5 --externs --filter '!(label | s*k) & !parcel*'
out_has 'int.area$' 'long int.shipped$'
out_lacks 'label|sink|private_count|parcel'

show -F
out_has '^ship$' '^main$'
out_lacks '^_|^sink$'
show -F 'de*d | by_*'
out_is by_value descend
spile probe -x "$PROGRAMS/events-throw" -F 'risky*'
out_is 'risky::halve(int)'

printf 'int main(void)\r\n{\r\n\treturn 0; /* \033[2J */\r\n}\r\n' >escapes.c
check gcc -g escapes.c -o escapes
spile probe -x ./escapes -L main
out_has 'return 0; /\* \\x1b\[2J \*/$'
