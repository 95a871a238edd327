# on: 6.1 6.12 newest
# A missing page whose contents are in swap, or are the program's to supply, is not made up.
guest_only
check modprobe zram
device=zram$(cat /sys/class/zram-control/hot_add)
echo 16M >"/sys/block/$device/disksize"
check mkswap -q "/dev/$device"
check swapon "/dev/$device"
spile -c "$PROGRAMS/untouched swap" -e 'probe process.function("look") {
	try { println(user_string($what), " ", user_int_error($at)) }
	catch { println(user_string($what), " ", user_string($at, "unread")) }
}'
check swapoff "/dev/$device"
out_is 'file unread' 'anonymous unread' 'shared unread' 'userfaultfd unread'
