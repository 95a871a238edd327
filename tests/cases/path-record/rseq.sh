# on: host 6.1 arm64
# Restartable sequences stay atomic, and get done.
spile path record -- "$PROGRAMS/path-rseq" 50000
out_is 200000
err_is
[ "$MACHINE" = host ] || exit 0

spile path record -- "$PROGRAMS/path-rseq-pie" 50000
out_is 200000
"$SPILE" path show spile.path | grep -m 1 '^#.*restartable' >out || fail "no abort is shown"

spile path record --source step -- "$PROGRAMS/path-rseq" 20
out_is 80
