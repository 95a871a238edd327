# on: 6.1 newest [arm64]
. "$TESTS/aliases.sh"
answers_for 'udp\..*'
cat >work <<EOF
$PROGRAMS/traffic udp 127.0.0.2
$PROGRAMS/traffic udp ::1
$PROGRAMS/traffic datagram ::ffff:127.0.0.2 33
EOF
fire 'sh work' '
	@define show(value) %(
		if (execname() == "traffic")
			printf("%s %d %d %s:%d %s:%d\n", pn(), @value, family, saddr, sport, daddr, dport)
	%)
	probe udp.{sendmsg,recvmsg}, udp.{sendmsg,recvmsg}.return { @show(size) }
	probe udp.disconnect { @show(flags) }
	probe udp.disconnect.return { @show(ret) }'
sed -i 's/\(0000:\)\{7\}0000/ANY/g; s/\(0000:\)\{7\}0001/ONE/g' out
exchange() { # FAMILY UNBOUND CLIENT SERVER
	cat <<-EOF
		udp.sendmsg 11 $1 $2:4002 $4:4001
		udp.sendmsg.return 11 $1 $2:4002 $4:4001
		udp.recvmsg 64 $1 $4:4001 $2:0
		udp.recvmsg.return 11 $1 $4:4001 $3:4002
		udp.sendmsg 22 $1 $4:4001 $3:4002
		udp.sendmsg.return 22 $1 $4:4001 $3:4002
		udp.recvmsg 65 $1 $2:4002 $2:0
		udp.recvmsg.return 22 $1 $2:4002 $2:0
		udp.disconnect 2 $1 $4:4001 $3:4002
	EOF
}
mapped=0000:0000:0000:0000:0000:ffff:7f00:0002
{
	exchange 2 0.0.0.0 127.0.0.1 127.0.0.2
	echo 'udp.disconnect.return 0 2 127.0.0.2:4001 0.0.0.0:0'
	exchange 10 ANY ONE ONE
	echo 'udp.disconnect.return 0 10 ONE:4001 ONE:0'
	echo "udp.sendmsg 33 10 ANY:4002 $mapped:4001"
	echo "udp.sendmsg.return 33 10 ANY:4002 $mapped:4001"
} >expected
out_is_file expected
all_have_fired
