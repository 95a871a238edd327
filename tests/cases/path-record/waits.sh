# on: host arm64
# The recorder's stops cut no system call short, and a handled signal still does.
. "$TESTS/cases/path-record/common"
habits=$PROGRAMS/path-habits

behaves_alike -- "$habits" long-writes
out_is 1748576 '1048576 700000'
err_is
path_of spile.path >shown
file_counts shown 0 '^# gap'

behaves_alike -- "$habits" signalled-waits
out_is 'ignored: 1' 'handled: -1' 'handled: 65536' 'left: 0'
err_is

# A write stays whole when the recorder comes and goes.
case $ARCH in x86_64) write=1 ;; *) write=64 ;; esac
mkfifo pipe
"$habits" blocked-write >pipe 2>written &
writer=$!
exec 3<pipe
eventually grep -q "^$write " "/proc/$writer/syscall"
spile path record -p $writer --duration 0.1
same "$(wc -c <&3)" 1048576
wait $writer
file_is written 1048576
