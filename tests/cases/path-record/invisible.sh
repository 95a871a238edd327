# on: host
# A recorded program does what it does unrecorded, also where it could notice a tracer.
. "$TESTS/cases/path-record/common"
habits=$PROGRAMS/path-habits

# habit NAME LINE...: it prints those lines, recorded or not.
habit() {
	behaves_alike -- "$habits" "$1"
	shift
	out_is "$@"
}

habit alignment 'signal 7'
err_is
same "$(calls_to mark)" 2
habit own-memory '1 2'
habit rewritten-file '1 2'
habit locked-memory 0 1
err_is
habit address-limit 1
err_is

habit debugger 10 0
err_has 'not recorded: another program needs to trace it'
same "$(calls_to mark)" 1
path_of spile.path >shown
file_counts shown 2 '^# gap: another program needs to trace it'

echo 'int main(void) { return 0; }' >empty.c
check gcc -fsanitize=address empty.c -o sanitized
behaves_alike -- ./sanitized
err_has 'another program needs to trace it'

# shellcheck disable=SC3045
ulimit -n 48
habit many-children 40
err_has 'not recorded: spile has too few file descriptors'
err_lacks stepped
