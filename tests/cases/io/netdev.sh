# on: 6.1 newest [6.12]
. "$TESTS/aliases.sh"
answers_for 'netdev\..*'
make_networks
cat >work <<EOF
ip netns exec left $PROGRAMS/traffic datagram 10.1.0.1 100
ip -batch - <<END
link add spare address 2:0:0:0:0:1 type dummy
link set spare address 2:0:0:0:0:fe
link set spare mtu 1400
link set spare up
link set spare promisc on
link set spare promisc off
link set spare allmulticast on
link set spare multicast on
link set spare down
END
/run/bin/busybox ifconfig spare >/dev/null
ip link delete spare
EOF
fire 'sh work' '
	probe netdev.{transmit,hard_transmit,rx,receive} {
		if (ntohs(protocol) == 0x800 && dev_name != "lo") printdln(" ", pn(), dev_name, length, truesize > length)
	}
	probe netdev.{register,unregister,open,close,get_stats} { if (dev_name == "spare") println(pn()) }
	probe netdev.change_mac { printdln(" ", pn(), dev_name, mac_len, old_mac, new_mac) }
	probe netdev.change_mtu { printdln(" ", pn(), dev_name, old_mtu, new_mtu) }
	probe netdev.set_promiscuity { printdln(" ", pn(), dev_name, inc, enable, disable) }
	probe netdev.change_rx_flag { printf("%s %s %#x\n", pn(), dev_name, flags) }
	probe netdev.ioctl { printf("%s %#x %s\n", pn(), cmd, arg) }'
out_has '^netdev.get_stats$' '^netdev.ioctl 0x8921 spare$'
sed '/get_stats/d; /ioctl/d; s/^netdev.//' out | sort >events
# The answer is an ICMP error, which quotes the datagram.
file_is events 'change_mac spare 6 02:00:00:00:00:01 02:00:00:00:00:fe' 'change_mtu spare 1500 1400' \
	'change_rx_flag spare 0x100' 'change_rx_flag spare 0x100' 'change_rx_flag spare 0x1000' \
	'change_rx_flag spare 0x200' close 'hard_transmit l0 142 1' 'hard_transmit m1 170 1' open \
	'receive l0 156 1' 'receive m1 128 1' register 'rx l0 156 1' 'rx m1 128 1' \
	'set_promiscuity spare -1 0 1' 'set_promiscuity spare 1 1 0' 'transmit l0 142 1' 'transmit m1 170 1' \
	unregister
all_have_fired
