# on: host 6.1
spile -e 'probe oneshot {
	printdln(" ", MKDEV(8, 1), MAJOR(MKDEV(4095, 70000)), MINOR(MKDEV(4095, 70000)))
	printdln(" ", usrdev2kerndev(0x801) == MKDEV(8, 1), usrdev2kerndev(0x11110370) == MKDEV(259, 70000))
	printf("%x %x %x\n", htons(0x11234), htonl(-2), htonll(0x0102030405060780))
	printf("%x %x %x\n", ntohs(0x8001), ntohl(0x80000001), ntohll(0x80))
	printdln(" ", ip_ntop(htonl(0xc0a800ff)), format_ipaddr(0x0100007f, 2), format_ipaddr(1, 1) == "")
	printdln(" ", bio_rw_str(0x800), bio_rw_str(0x801), bio_rw_num(1) == BIO_WRITE, BIO_READ, bdevname(0))
	printdln(" ", sock_fam_num2str(1), sock_fam_num2str(10), sock_fam_num2str(99), sock_fam_str2num("PACKET"))
	printdln(" ", sock_prot_num2str(17), sock_prot_str2num("MPTCP"), sock_prot_str2num("UNDEF"))
	printdln(" ", sock_state_num2str(3), sock_state_str2num("FREE"), sock_state_str2num("x"))
	printdln(" ", sock_type_num2str(5), sock_type_str2num("PACKET"), sock_flags_num2str(6))
	printdln(" ", tcp_sockstate_str(10), tcp_sockopt_str(3), tcp_ipv6_sockopt_str(26))
	printdln(" ", describe_data_direction(2), describe_device_state(6), describe_device_state(0))
}'
out_is '8388609 4095 70000' '1 1' '3412 feffffff 8007060504030201' '180 1000080 8000000000000000' \
	'192.168.0.255 127.0.0.1 1' 'R W 1 0 N/A' 'LOCAL INET6 UNDEF 17' 'UDP 262 -1' 'CONNECTED 0 -1' \
	'SEQPACKET 10 ASYNC_WAITDATA|NOSPACE' 'TCP_LISTEN TCP_CORK IPV6_V6ONLY' 'FROM_DEVICE OFFLINE [0]'
