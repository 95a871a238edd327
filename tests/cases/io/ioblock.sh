# on: 6.1 newest [6.12]
. "$TESTS/aliases.sh"
answers_for 'ioblock.*'
make_file_system
files=${disk##*/}
make_loop_disk
loop=$disk
make_ram_disk
# One partition of 4096 sectors from sector 2048.
{ head -c 446 /dev/zero && printf '\0\0\0\0\203\0\0\0\0\10\0\0\0\20\0\0' && head -c 48 /dev/zero &&
	printf '\125\252'; } >"$loop"
check partx --update "$loop"
check dd if=/dev/zero of="$folder/data" bs=4k count=1 conv=fsync 2>/dev/null
check dd if=/dev/zero of="$folder/large" bs=1M count=1 conv=fsync 2>/dev/null
check modprobe null_blk nr_devices=0
mountpoint -q /sys/kernel/config || check mount -t configfs config /sys/kernel/config
check mkdir /sys/kernel/config/nullb/faulty
for setting in badblocks:+8-15 power:1; do
	echo "${setting#*:}" >"/sys/kernel/config/nullb/faulty/${setting%:*}" || fail "null_blk refuses $setting"
done
faulty=$(cd /dev && ls -d faulty nullb* 2>/dev/null)

cat >work <<EOF
exec 2>/dev/null
dd if=/dev/zero of=${loop}p1 bs=8k seek=1 count=1 oflag=direct
dd if=$disk of=/dev/null bs=4k skip=3 count=1 iflag=direct
dd if=/dev/$faulty of=/dev/null bs=4k skip=1 count=1 iflag=direct
dd if=$folder/data of=/dev/null iflag=nocache count=0
dd if=$folder/data of=/dev/null
dd if=/dev/zero of=$folder/large bs=4k seek=5 count=1 conv=notrunc,fsync
EOF
fire 'sh work' '
	probe ioblock.request, ioblock_trace.request {
		printdln(" ", name, devname, sector, size, bio_rw_str(rw), ino, vcnt > 0, idx, p_start_sect,
			 bdevname(bdev_contains), bio_op($bio) == (opf & 255))
	}
	probe ioblock_trace.request {
		printdln(" ", "queue", disk_name(@cast(q, "request_queue")->disk, 2), bytes_done)
	}
	probe ioblock.end, ioblock_trace.end { printdln(" ", name, devname, sector, size, bytes_done, error) }
	probe ioblock_trace.bounce? { println("bounce ", devname, sector, size, q) }'
loop=${loop##*/}
out_has "^ioblock.request ${loop}p1 16 8192 W -1 1 0 2048 $loop 1$" \
	"^ioblock_trace.request ${loop}p1 2064 8192 W -1 1 0 2048 $loop 1$" "^queue ${loop}p2 8192$" \
	"^ioblock.end ${loop}p1 16 8192 8192 0$" \
	'^ioblock.request ram0 24 4096 R -1 1 0 0 ram0 1$' '^ioblock.end ram0 24 4096 4096 0$' \
	'^ioblock_trace.end ram0 24 4096 4096 0$' "^ioblock.end $faulty 8 4096 0 -5$" \
	"^ioblock.request $files [0-9]+ 4096 R $(stat -c %i "$folder/data") "
# Newer kernels keep that page in the middle of a large folio.
out_has "^ioblock.request $files [0-9]+ 4096 W $(stat -c %i "$folder/large") "
out_counts 2 "^ioblock\.[a-z]* ${loop}p1 "
out_lacks bounce
all_have_fired
