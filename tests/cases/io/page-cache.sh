# on: newest [6.12 6.1]
# FAT leaves the most to the kernel's common code.
. "$TESTS/aliases.sh"
answers_for 'generic\..*|vfs\..*page.*'
make_loop_disk
check /run/bin/busybox mkdosfs "$disk"
check mkdir /run/fat
check mount -t vfat "$disk" /run/fat
: >/run/fat/data
make_file_system
fire "$PROGRAMS/file-calls operations /run/fat/data" '
	@define mine %( if (pid() != target() || ino != $1 || MAJOR(dev) != 7) next %)
	probe vfs.{add_to_page_cache,remove_from_page_cache,do_mpage_readpage,__set_page_dirty_buffers} {
		@mine printdln(" ", name, index, size, units)
	}
	probe generic.fop.llseek { @mine printdln(" ", name, pathname, offset, whence_str, maxbyte) }
	probe generic.fop.mmap { @mine printdln(" ", name, vm_end - vm_start, vm_flags & 15) }
	probe generic.fop.{read_iter,write_iter}.return { @mine printdln(" ", name, pos, count, size, buf != 0) }
	probe generic.fop.{splice_read,splice_write}.return { @mine printdln(" ", name, dev_major, len, retstr) }
	probe generic.aop.writepages { @mine printdln(" ", name, nr_to_write > 0, units) }
' "$(stat -c %i /run/fat/data)"
out_has '^vfs.add_to_page_cache 0 1 pages$' '^vfs.add_to_page_cache 1 1 pages$' \
	'^vfs.remove_from_page_cache 1 1 pages$' '^vfs.do_mpage_readpage 1 1 pages$' \
	'^vfs.__set_page_dirty_buffers 0 1 pages$' \
	'^generic_file_llseek /run/fat/data -30 SEEK_END 4294967295$' '^generic_file_mmap 4096 11$' \
	'^generic_file_write_iter 0 4196 4196 1$' '^generic_file_read_iter 4166 50 30 1$' \
	'^generic_file_splice_read 7 12 12$' '^generic_file_splice_write 7 12 12$' \
	'^generic_writepages 1 pages$'

# Only a kernel with CONFIG_MEMORY_FAILURE, which 6.1 lacks, moves a page when it is asked to.
printf 12345 >"$folder/data"
mode=operations
[ -e /sys/devices/system/memory/soft_offline_page ] && mode=migration
fire "$PROGRAMS/file-calls $mode $folder/data" '
	probe generic.fop.open { if (pathname == @1) printdln(" ", name, filename, flag & 3, size) }
	probe vfs.buffer_migrate_page { if (pid() == target()) printdln(" ", name, devname, index, size, units) }
' "$folder/data"
out_has '^generic_file_open data 2 5$'
[ $mode != migration ] || out_has "^vfs.buffer_migrate_page ${disk##*/} 0 1 pages$"
all_have_fired
