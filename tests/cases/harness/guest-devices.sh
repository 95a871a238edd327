# on: 6.1 [6.12 newest arm64]
# What other cases rely on in a guest: debug info, modules, disks and NFS.
check test -s "/usr/lib/debug/boot/vmlinux-$(uname -r)"

for make_disk in make_ram_disk make_loop_disk; do
	$make_disk
	echo stored | check dd of="$disk" conv=fsync 2>/dev/null
	same "$(head -c 6 "$disk")" stored
done

mount_nfs
echo served | check dd of="$nfs/greeting" conv=fsync 2>/dev/null
file_is /run/exported/greeting served
