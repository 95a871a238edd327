# on: 6.1
# A full disk ends the recording. The program goes on, and what was written can be read.
. "$TESTS/cases/path-record/common"

guest_only
mkdir small
check mount -t tmpfs -o size=64k small small
spile_fails path record -o small/spile.path -- sh -c 'seq 50000 | sort -r | wc -l'
out_is 50000
err_has 'cannot write small/spile.path: No space left' 'incomplete'
"$SPILE" path show small/spile.path 2>err | tail -n 5 >out
out_has ' -> '
err_has incomplete
umount small
