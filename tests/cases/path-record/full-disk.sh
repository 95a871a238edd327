# on: 6.1
# A full disk ends the recording. The program goes on, and what was written can be read.
. "$TESTS/cases/path-record/common"

guest_only
mkdir small
check mount -t tmpfs -o size=32k small small
spile_fails path record -o small/spile.path -- "$PROGRAMS/path-tricks-static" coin-tosses
out_is 'coin-tosses: 1'
err_has 'cannot write small/spile.path: No space left' 'incomplete'
"$SPILE" path show --function main small/spile.path >out 2>err
out_has ' -> '
err_has incomplete
umount small
