# on: 6.1 newest [6.12 arm64]
. "$TESTS/aliases.sh"
answers_for 'socket\..*'
fire "$PROGRAMS/traffic tcp 127.0.0.2" '
	@define kind %(
		sprintf("%s %s %s %s", sock_fam_num2str(family), sock_type_num2str(type),
			sock_prot_num2str(protocol), sock_state_num2str(state))
	%)
	probe socket.create { if (pid() == target()) printdln(" ", name, family, type, protocol, requester) }
	probe socket.create.return { if (pid() == target()) printdln(" ", name, protocol, err, success) }
	probe socket.{sendmsg,recvmsg,write_iter,read_iter} { if (pid() == target()) printdln(" ", name, size, @kind) }
	probe socket.{send,receive}, socket.{sendmsg,recvmsg,write_iter,read_iter}.return {
		if (pid() == target()) printdln(" ", name, size, success, @kind, flags & 7)
	}
	# Whether a socket that could not be made is also seen to close depends on what was inlined.
	global closing
	probe socket.close { if (pid() == target() && (closing = family)) printdln(" ", name, @kind) }
	probe socket.close.return { if (pid() == target() && closing) println(name) }'
sed 's/INET STREAM TCP CONNECTED/*/; s/^socket.//' out | sort | uniq -c | sed 's/^ *//' >counted
file_is counted '1 close *' '2 close INET STREAM TCP UNCONNECTED' \
	'3 close.return' '2 create 2 1 0 0' '1 create 2 1 17 0' '2 create.return 0 0 1' '1 create.return 17 -93 0' \
	'1 read_iter 65 *' '1 read_iter.return 22 1 * 0' \
	'1 receive -11 0 * 0' '1 receive 11 1 * 0' '1 receive 22 1 * 0' \
	'1 recvmsg 64 *' '1 recvmsg 65 *' '1 recvmsg 66 *' \
	'1 recvmsg.return -11 0 * 0' '1 recvmsg.return 11 1 * 0' '1 recvmsg.return 22 1 * 0' \
	'1 send 11 1 * 0' '1 send 22 1 * 0' '1 sendmsg 11 *' '1 sendmsg 22 *' \
	'1 sendmsg.return 11 1 * 0' '1 sendmsg.return 22 1 * 0' '1 write_iter 11 *' '1 write_iter.return 11 1 * 0'
all_have_fired
