# on: host
# A terminal is shown progress, and anything else is not.
. "$TESTS/cases/path-record/common"

start_victim settled
check python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' \
	"$SPILE" path record -p "$victim" --duration 0.6 >out </dev/null 3>&-
out_has 'recording: [0-9]+ s, [0-9]+ branches, [0-9.]+ MB'
spile path record -p "$victim" --duration 0.4 3>&-
err_is
victim_is_right
