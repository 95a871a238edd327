# on: host arm64
# --within keeps the calls of a function and all that they call, however they end, and no more.
. "$TESTS/cases/path-record/common"

matches_output() {
	read -r calls inner_calls <expected
	err_is
	path_of spile.path >shown
	file_counts shown "$calls" '^\? .*-> .* <handle\+0x0>$'
	file_counts shown "$inner_calls" '^[^#].*-> .* <inner\+0x0>$'
	file_counts shown "$calls" '^# gap: outside'
	file_counts shown 0 '<outer'
}

behaves_alike --within handle -- "$PROGRAMS/path-within"
matches_output
behaves_alike --within 'handl?' -- "$PROGRAMS/path-within" fork
matches_output

behaves_alike --within handle --slower-than 200ms -- "$PROGRAMS/path-within" slow
spile path calls spile.path
out_has '^ +1 +[3-9][0-9][0-9]\.[0-9]+ ms .*  handle \[' '^ +2 .*  inner \['

# A process is left as it was, even by a recorder that is killed, and can be recorded again.
mkfifo input
"$PROGRAMS/path-within" victim <input >verdict &
victim=$!
exec 3>input
eventually grep -q ready verdict
spile_fails path record -p "$victim" --within handel
err_has 'no function that matches --within handel'
spile_start path record -p "$victim" --within handle 3>&-
eventually grep -q 'memfd:spile ' "/proc/$victim/maps"
kill -KILL "$(awk '/^TracerPid/ { print $2 }' "/proc/$victim/status")" "$spile_pid"
wait "$spile_pid"
eventually is_untraced "$victim"
for _ in 1 2; do
	spile path record -p "$victim" --within handle --last 64K -T 1 3>&-
	err_is
	spile path calls spile.path
	out_has '  handle \[' 'inner \['
	out_lacks 'outer|poll'
done
victim_is_right
[ "$MACHINE" = host ] || exit 0

behaves_alike --within handle -- "$PROGRAMS/path-within-dynamic"
matches_output

# The function is in a library that is loaded later.
behaves_alike --within '*lround*' -- "$PROGRAMS/path-tricks" libraries
err_is
spile path show spile.path
out_has '-> libm\.so\.6 .*lround'
out_lacks '<mark'

behaves_alike --within nothing -- true
err_has 'no function matches --within nothing'
spile_fails path record --slower-than 1ms -- true
err_has 'needs --within'
