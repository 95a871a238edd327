# on: 6.1 6.12 newest arm64
# The program's system calls and faults, in their places in its path, and nobody else's.
# shellcheck disable=SC1091
. "$TESTS/cases/path-kernel/common"
make_ram_disk
"$visits" /dev/null forever &
: >spile.path
chmod 644 spile.path
spile path record --kernel='vfs_write,handle_mm_fault,brd:brd_*,*_sys_mmap,*_sys_futex,ptrace_stop' \
	--kernel-branches vfs_write -- "$visits" "$disk"
err_is
check is_restored
same "$(stat -c %a spile.path)" 600

spile path show spile.path
same "$(entries vfs_write)" 5
out_counts 5 ' vmlinux 0x[0-9a-f]+ <ksys_write\+0x[0-9a-f]+> (call|bl) .*<vfs_write\+0x0>$'
out_counts 5 ' vmlinux \? <vfs_write\+\?> ret -> vmlinux 0x[0-9a-f]+ <ksys_write\+0x[0-9a-f]+>$'
out_lacks '<__pi_'
out_lacks '_sys_mmap|_sys_futex|ptrace_stop'
out_has '-> brd 0x[0-9a-f]+ <brd_[a-z_]+\+0x0>$' '^# .* gap: the entry code of a page fault$' \
	' vmlinux 0x[0-9a-f]+ <vfs_write\+0x[0-9a-f]+> [jbct].* -> vmlinux 0x[0-9a-f]+ <vfs_write\+'

# Each write is the instruction, the entry, the function, the exit and the return, in that order.
awk '/<put\+0x0>$/ { thread = $2; steps[thread] = "" }
	{ thread = $(2 + /^#/) }
	/> (syscall|svc)/ { steps[thread] = steps[thread] "s" }
	/entry code of a system call/ { steps[thread] = steps[thread] "e" }
	/ (call|bl) .*<vfs_write\+0x0>$/ { steps[thread] = steps[thread] "(" }
	/<vfs_write\+\?> ret/ { steps[thread] = steps[thread] ")" }
	/> ret.* -> .*<put\+/ { print steps[thread] }' out >order
file_is order 'se()' 'se()' 'se()' 'se()' 'se()'

spile path calls --function touch spile.path
out_has '^ +2 .*  touch \[path-visits\]$' '^ +2 .*    handle_mm_fault \[vmlinux\]$'
spile path calls --function put spile.path
out_has '^ +5 .*      vfs_write \[vmlinux\]$'
