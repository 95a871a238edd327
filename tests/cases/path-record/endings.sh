# on: host
# The command's status is passed on, and it outlives a recording that ends early.
. "$TESTS/cases/path-record/common"

spile_exits 7 path record -- sh -c 'exit 7'
spile_exits 143 path record -- sh -c 'kill $$'

spile_exits 3 path record --duration 0.2 -- sh -c \
	'until grep -q "^TracerPid:.0" /proc/$$/status; do sleep 0.05; done; echo free; exit 3'
out_is free
spile path show spile.path

# Only the newest part is kept, and it shows the way to the crash.
spile_exits 134 path record -o whole.path -- "$PROGRAMS/path-tricks" crash
spile_exits 134 path record --last 16K -- "$PROGRAMS/path-tricks" crash
check [ "$(stat -c %s whole.path)" -gt 100000 ]
check [ "$(stat -c %s spile.path)" -lt 40000 ]
path_of spile.path >out
out_has '^# gap.*not kept' '<abort\+0x0>$' '^# signal SIGABRT'
out_counts 1 ' call .*<mark\+0x0>$'
out_lacks '<main\+0x0>$'

spile_start path record -- sh -c 'trap "echo asked; exit 4" TERM; echo ready; while :; do sleep 0.05; done'
eventually grep -q ready out
kill "$spile_pid"
spile_wait 4
out_is ready asked
spile path show spile.path
