# on: host 6.1 arm64
# Single-stepping follows threads, children, exec and signals.
. "$TESTS/cases/path-record/common"

spile_exits 5 path record --source step -- "$PROGRAMS/path-bare"
err_is
path_of spile.path >out
out_counts 7 ' (call|bl) .*-> .* <mark\+0x0>$'
out_counts 1 '^# signal SIGUSR1'
out_has '^# signal handler; .* goes on at .* <on_signal\+0x0>' '^# return from a signal handler'
out_counts 2 '^# exec '
out_counts 3 '^# start'
out_counts 2 '^# exit with status 5'
out_lacks '^# gap'
