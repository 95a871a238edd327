# on: newest
# timeout: 400
# Each failure gets the function and the line that the kernel's source says it should.
. "$TESTS/cases/why/common"
make_file_system
export DISK_FILE="$folder/data"
check dd if=/dev/zero of="$DISK_FILE" bs=8k count=1 conv=fsync status=none
spile why --rerun -s /usr/src/linux -- "$PROGRAMS/failures"
are_right <"$TESTS/cases/why/answers"
is_right direct_read 'iomap_dio_bio_iter|__iomap_dio_read_simple' 'pos \| '
check is_clean

# It has the call, the stack, the chain through a module, the text and the values.
answer_for loop_unbound >answer
file_has answer '^ioctl\([0-9]+, .*\) = ENXIO \(No such device or address\)$' '^  Once, in failures \(' \
	'^    main\+' '^    blkdev_ioctl\+' '^    lo_ioctl\+0x[0-9a-f]+ \[loop\] ' 'loop_clr_fd \(inlined\)' \
	'\| if \(lo->lo_state != Lo_bound\) \{$' 'as a kprobe on it saw$'
answer_for socket_family >answer
file_has answer 'family = 999'

# It says where it lost the trail, and puts the loader's failures last.
answer_for refused >answer
file_has answer 'The trail was lost' 'read here from memory'
answer_for seccomp >answer
file_has answer 'a seccomp filter'
grep '^  [O0-9].* in failures' out | sed 's/.*routine.*/routine/; s/^ .*/wanted/' | uniq >order
file_is order wanted routine
