# on: 6.1 newest
# A bridge with two ports, which is asked for its own address. Then it begins a spanning tree.
. "$TESTS/aliases.sh"
answers_for 'netfilter.(arp|bridge)\..*'
check modprobe -a bridge veth
cat >work <<EOF
echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6
echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
ip -batch - <<END
link add hub address 2:0:0:0:0:b type bridge priority 4096 mcast_snooping 0
link add port1 master hub up type veth peer end1 address 2:0:0:0:0:1
link add port2 master hub up type veth peer end2 address 2:0:0:0:0:2
link set end1 up
link set end2 up
link set hub up
address add 10.5.0.1/24 dev hub
address add 10.5.0.2/24 dev end1
END
until [ \$(bridge link | grep -c forwarding) = 2 ]; do sleep 0.1; done
/run/bin/busybox arping -q -c 1 -I end1 10.5.0.1
ip -batch - <<END
link add far type bridge stp_state 1 mcast_snooping 0
link set end2 master far
link set far up
link set hub type bridge stp_state 1 hello_time 100
END
until ip -d link show far | grep -q 'root_port 1'; do sleep 0.1; done
EOF
fire 'unshare -n sh -e work' '
	probe netfilter.arp.* {
		printf("%s %s>%s %d %d %x %d %d %d %s %s %s %s\n", pn(), indev_name, outdev_name, length, ar_hrd,
		       ar_pro, ar_hln, ar_pln, ar_op, ar_sha, ar_sip, ar_tha, ar_tip)
	}
	probe netfilter.bridge.* {
		printf("%s %s %s>%s %x %d", pn(), pf, indev_name, outdev_name, protocol, length)
		if (protocol == llcproto_stp)
			printf(" %d %d %d %d %s %d %d %s %x %d %d %d", br_prid, br_vid, br_type, br_rid, br_rmac, br_cost,
			       br_bid, br_mac, br_poid, br_max / 256, br_htime / 256, br_fd / 256)
		println("")
	}'
sed -i 's/^netfilter.//; s/02:00:00:00:00:0/@/g' out
request='28 1 800 6 4 1 @1 10.5.0.2 ff:ff:ff:ff:ff:ff 10.5.0.1' reply='28 1 800 6 4 2 @b 10.5.0.1 @1 10.5.0.2'
tree='42 38 0 0 0 4096 @b 0 4096 @b 8002 20 1 15'
out_has "^arp.forward port1>port2 $request$" "^arp.in hub> $request$" \
	"^arp.out >hub $reply$" "^arp.in end1> $reply$" \
	'^bridge.pre_routing bridge port1> 806 28$' '^bridge.forward bridge port1>port2 806 28$' \
	'^bridge.post_routing bridge >port2 806 28$' '^bridge.local_in bridge hub> 806 28$' \
	'^bridge.local_out bridge >port1 806 28$' \
	"^bridge.local_out bridge >port2 $tree$" "^bridge.local_in bridge end2> $tree$"
out_counts 1 '^arp.forward'
all_have_fired
