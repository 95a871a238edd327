# on: 6.1 arm64
# shellcheck disable=SC1091
. "$TESTS/cases/path-kernel/common"
spile path record --kernel-branches ksys_write,vfs_write,write_null -- "$visits" /dev/null
err_is
check is_restored

# Every hit is checked against where the one before it led, so a wrong outcome would be a gap.
spile path show --instructions spile.path
out_lacks 'by a way that has no probe|cannot be decoded|overran'
same "$(entries ksys_write)" 5
out_counts 5 '<ksys_write\+0x[0-9a-f]+> (call|bl) .* <vfs_write\+0x0>$'
out_counts 4 '<vfs_write\+0x[0-9a-f]+> (call|blr) .* <write_null\+0x0>$'
out_counts 4 '<write_null\+0x[0-9a-f]+> (ret|jmp).* <vfs_write\+0x[0-9a-f]+>$'
out_counts 5 '<vfs_write\+0x[0-9a-f]+> (ret|jmp).* <ksys_write\+0x[0-9a-f]+>$'

spile path calls --function ksys_write spile.path
out_has '^ +5 .*    vfs_write ' '^ +4 .*      write_null '

# Reading the kernel's line tables is slow under emulation, and the same on both machines.
[ "$ARCH" = x86_64 ] || exit 0

# One of the five writes is refused at the first test.
spile path coverage --lcov --object vmlinux spile.path
out_has '^SF:.*/fs/read_write.c$' '^FNDA:5,vfs_write$' '^FNDA:4,write_null$' '^DA:[0-9]+,0$' \
	'^BRDA:[0-9]+,[0-9]+,[01],1$' '^BRDA:[0-9]+,[0-9]+,[01],4$'
