# on: host
# shellcheck disable=SC1091
. "$TESTS/cases/path-view/common"
source=$TESTS/programs/view-calls.c
spile path record -- "$PROGRAMS/view-calls-O0"
spile path show spile.path
err_is
mv out whole
place='[^ ]+ 0x[0-9a-f]+ <[^ ]+\+0x[0-9a-f]+>'
same "$(grep -Evc "^# |^[0-9]+\.[0-9]{9} [0-9]+/[0-9]+ $place [a-z].* -> $place\$" whole)" 0
file_counts whole 16 ' call .* -> view-calls-O0 0x[0-9a-f]+ <leaf\+0x0>$'
file_has whole '^# .* exec .*/view-calls-O0; goes on at ld-linux' '^# .* signal SIGUSR1; at libc' \
	'^# .* signal handler; .* <on_signal\+0x0>$' '^# .* start of view-calls-O0, made by [0-9]+' \
	'<raise@plt\+0x0> jmp \*'
file_counts whole 3 '^# .* exit with status 0'
sed 's/^# //' whole | check sort -c -s -n -k 1,1

# Instructions are added between the same branches.
spile path show --instructions spile.path
grep -E '^#| -> ' out >branches
files_match whole branches
out_counts 16 '<leaf\+0x0> push %rbp$'

# So are the conditional branches among those instructions, which are the ones not taken.
grep -Ev '^#| -> ' out | grep -Ec '> j[a-z]+ ' >untaken
spile path show --not-taken spile.path
out_counts "$(cat untaken)" '> j[a-z]+ .*[(]not taken[)]$'
grep -v '[(]not taken[)]$' out >branches
files_match whole branches

line=$(grep -n 'runs 11' "$source" | cut -d : -f 1)
spile path show --lines --function leaf spile.path
out_counts 11 "<leaf\\+0x0> at .*view-calls.c:$line -> .*view-calls.c:[0-9]+\$"

spile path show --json --lines --function leaf,raise spile.path
check python3 - "$line" <<-'END'
	import json, sys
	events = [json.loads(line) for line in open("out")]
	calls = [e for e in events if e["kind"] == "call" and e["to"]["function"] == "leaf"]
	assert len(calls) == 16 and len({e["tid"] for e in calls}) == 3
	assert calls[0]["from"]["line"] == int(sys.argv[1]) and calls[0]["to"]["offset"] == 0
	assert calls[0]["instruction"] == "call " + calls[0]["to"]["address"]
	assert [e["value"] for e in events if e["kind"] == "signal"][0] == 10
END

# Filters.
thread=$(grep -m 1 '<in_thread+0x0>$' whole | cut -d ' ' -f 2)
spile path show --tid "${thread#*/}" spile.path
grep -F " $thread " whole >expected
out_is_file expected
spile path show --pid "${thread%/*}" spile.path
grep -F " ${thread%/*}/" whole >expected
out_is_file expected
spile path show --object 'view-*' spile.path
grep -E '^#| view-calls-O0 0x' whole >expected
out_is_file expected
spile path show --object libc --function 'rais?' spile.path
grep -E '^#|<raise\+' whole >expected
out_is_file expected
from=$(first_time '<recurse\+0x0>$') to=$(first_time '<in_thread\+0x0>$')
spile path show --from "$from" --to "$to" spile.path
awk -v from="$from" -v to="$to" '{ time = $(1 + /^#/) } time >= from && time <= to' whole >expected
out_is_file expected
spile path show --from +1000 spile.path
out_is
spile path show --pid 1 spile.path
err_has 'no such process'
