# on: 6.1
# One read that takes 8,192 page faults, into a buffer that holds a hundred or so.
# shellcheck disable=SC1091
. "$TESTS/cases/path-kernel/common"
spile path record --kernel='*fault*,*page*,vfs_write' --kernel-buffer 16K -- \
	dd if=/dev/zero of=/dev/null bs=32M count=1 status=none
err_has 'trace buffer overran [0-9]+ times'
check is_restored
spile path show spile.path
out_has "^# .* gap: the kernel's trace buffer overran"
same "$(entries vfs_write)" 1
