# on: host 6.1
# Restartable sequences stay atomic, and get done.
spile path record -- "$PROGRAMS/path-rseq-pie" 100000
out_is 400000
err_is
[ "$MACHINE" = host ] || exit 0
"$SPILE" path show spile.path | grep -m 1 '^#.*restartable' >out || fail "no abort is shown"

spile path record --source step -- "$PROGRAMS/path-rseq" 50
out_is 200
