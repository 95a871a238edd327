# on: newest [6.1]
# The client of NFS 2, with a server that answers reads in part and then goes away.
. "$TESTS/aliases.sh"
answers_for 'nfs.proc2\..*|sunrpc.clnt.restart_call|sunrpc.sched.delay'
check modprobe nfsv2
mkdir 2
cat >work <<EOF
ip link set lo up
stub=\$($PROGRAMS/rpc-stub)
/run/bin/busybox mount -t nfs 127.0.0.1:/ 2 -o vers=2,addr=127.0.0.1,port=111,mountport=111,mountproto=tcp,proto=tcp,nolock
printf 1234567 >2/made
mv 2/made 2/moved
dd if=2/moved iflag=nocache count=0 status=none
cat 2/moved >copy
rm 2/moved
kill \$stub
while ss -Htn | grep -q ESTAB; do sleep 0.1; done
stat 2/absent &
until [ -e delayed ]; do sleep 0.1; done
kill -KILL \$!
EOF
fire 'unshare -n -m sh -e work' '
	@define show(values) %( println(name, " ", @values) %)
	probe nfs.proc2.{lookup,create,remove} { @show(sprintf("%s %d %d %s %d", server_ip, prot, version, filename, filelen)) }
	probe nfs.proc2.{read_setup,write_setup} { @show(sprintf("%d %d", offset, count)) }
	probe nfs.proc2.{read_done,write_done} { @show(sprintf("%d %d", status < 0, count)) }
	probe nfs.proc2.{rename,rename_setup} { @show(argstr) }
	probe nfs.proc2.rename_done { @show(sprintf("%d %d", status, old_fh == new_fh)) }
	probe sunrpc.clnt.restart_call { @show(sprintf("%s %d %d %d", servername, prog, vers, prot)) }
	probe socket.close { if (family == 2 && protocol == 6 && execname() != "rpc-stub") @show(type) }
	probe sunrpc.sched.delay {
		@show(sprintf("%d %d %d", prog, vers, delay / HZ()))
		if (vers == 2)
			system("touch delayed")
	}'
same "$(cat copy)" 1234567
out_has '^nfs.proc2.lookup 127.0.0.1 6 2 moved 5$' '^nfs.proc2.create 127.0.0.1 6 2 made 4$' \
	'^nfs.proc2.remove 127.0.0.1 6 2 moved 5$' '^nfs.proc2.write_setup 0 7$' '^nfs.proc2.write_done 0 7$' \
	'^nfs.proc2.read_setup 0 (7|4096)$' '^nfs.proc2.read_done 0 4$' '^nfs.proc2.read_done 0 3$' \
	'^nfs.proc2.rename made, moved$' '^nfs.proc2.rename_setup made$' '^nfs.proc2.rename_done 0 1$' \
	'^sunrpc.sched.delay 100003 2 3$' '^socket.close 1$'
out_counts 1 '^sunrpc.clnt.restart_call 127.0.0.1 100003 2 6$'
all_have_fired
