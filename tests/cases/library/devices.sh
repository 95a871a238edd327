# on: newest [6.1]
# The functions that take the structs of NFS, RPC, network devices and SCSI.
mount_nfs
cat >script <<'END'
global client, references, next_call, calls
probe kprobe.module("nfs").function("nfs_statfs") {
	if (pid() != target())
		next
	inode = $dentry->d_inode
	server = @cast(NFS_SERVER(inode), "struct nfs_server", "nfs")
	printdln(" ", "nfs", server->super == inode->i_sb, @cast(NFS_PROTO(inode), "struct nfs_rpc_ops", "nfs")->version,
		 &@cast(NFS_I(inode), "struct nfs_inode", "nfs")->vfs_inode == inode)
	client = server->client
	printdln(" ", "client", prog_from_clnt(client), vers_from_clnt(client), prot_from_clnt(client),
		 get_prot_from_client(client), get_ip_from_client(client), port_from_clnt(client),
		 port_from_xprt(server->client->cl_xprt), tasks_from_clnt(client))
	printdln(" ", "none", prog_from_clnt(0), vers_from_clnt(0), prot_from_clnt(0), xid_from_clnt(0))
	references = clones_from_clnt(client)
	next_call = xid_from_clnt(client)
}
probe kprobe.module("nfsd").function("nfsd_dispatch") {
	if (!client)
		next
	calls[ntohl($rqstp->rq_xid)] = 1
	printdln(" ", "server", format_ipaddr(addr_from_rqst($rqstp), 2), addr_from_rqst_str($rqstp),
		 tasks_from_clnt(client), clones_from_clnt(client) - references)
}
probe kernel.trace("net_dev_xmit") { println("device ", get_netdev_name($dev), get_netdev_name(0)) }
probe end { println("call ", next_call in calls) }
END
spile -c "stat -f -c '' $nfs" script
port=$(awk '$3 == "0100007F:0801" && $4 == "01" { print "0x" substr($2, 10) }' /proc/net/tcp)
out_has '^nfs 1 4 1$' '^client 100003 4 6 6 127.0.0.1 2049 2049 0$' '^none -1 -1 -1 0$' \
	"^server 127.0.0.1 127.0.0.1:$((port)) 1 1\$" '^device lo$' '^call 1$'

check modprobe sd_mod
check modprobe scsi_debug dev_size_mb=8 delay=0
eventually ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block/*/dev >found
name=$(basename "$(dirname "$(cat found)")")
eventually test -b "/dev/$name"
spile -c "dd if=/dev/$name of=/dev/null count=1 iflag=direct" -e '
	probe kprobe.module("scsi_mod").function("scsi_done") {
		queue = $cmd->device->request_queue
		printdln(" ", disk_minor_from_request(queue), get_devstate_from_req(queue), scsi_timer_pending($cmd),
			 timer_pending(&queue->timeout), timer_pending(&queue->requeue_work->timer))
	}'
out_has "^$(cut -d: -f2 "$(cat found)") 2 1 1 0\$"
