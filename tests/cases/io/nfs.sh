# on: 6.1 6.12
# timeout: 400
# One server's whole life, in a network namespace of its own, with a client of versions 3 and 4. These
# kernels cannot serve version 2, so nfs.proc2.* and nfsd.proc2.* cannot fire.
check modprobe -a nfsd nfsv3 nfsv4
mkdir -p exported 3 4 /var/lib/nfs/v4recovery
cat >work <<EOF
ip link set lo up
stub=\$($PROGRAMS/rpc-stub)
trap 'kill \$stub' EXIT
mount -t tmpfs -o mode=777 exported exported
mount -t nfsd nfsd /proc/fs/nfsd
for setting in 'versions:+3 +4' 'portlist:tcp 2050' 'threads:2'; do
	echo "\${setting#*:}" >"/proc/fs/nfsd/\${setting%%:*}"
done
echo "nfsd 127.0.0.1 2147483647 self" >/proc/net/rpc/auth.unix.ip/channel
echo "self $PWD/exported 2147483647 $((0x2402)) 65534 65534 0" >/proc/net/rpc/nfsd.export/channel
printf '%s\n' 'self 1 \x00000000 2147483647 $PWD/exported' >/proc/net/rpc/nfsd.fh/channel
/run/bin/busybox mount -t nfs -o vers=3,addr=127.0.0.1,port=2050,mountport=111,mountproto=tcp,nolock,rsize=8192,wsize=4096 127.0.0.1:/ 3
/run/bin/busybox mount -t nfs4 -o vers=4.1,addr=127.0.0.1,port=2050,clientaddr=127.0.0.1,rsize=8192,wsize=4096 127.0.0.1:/ 4
(sleep 0.5; echo Y >/proc/fs/nfsd/v4_end_grace) &
for version in 4 3; do
	mkdir \$version/folder\$version
	$PROGRAMS/file-calls operations \$version/folder\$version/file\$version
	$PROGRAMS/file-calls pages \$version/folder\$version/file\$version
	mv \$version/folder\$version/file\$version \$version/moved\$version
	rm \$version/moved\$version
done
umount 3 4
echo 0 >/proc/fs/nfsd/threads
EOF
spile -c 'unshare -n -m sh -e work' -e '
	@define show(values) %( println(name, " ", @values) %)
	probe nfs.fop.open { @show(sprintf("%s/%s %d %d", parent_name, file_name, flag & 3, i_size)) }
	probe nfs.fop.{flush,release,fsync} { @show(sprintf("%s %o %d %d", filename, i_mode, mode & 3, ndirty)) }
	probe nfs.fop.llseek.return { @show(sprintf("%s %d %s %s", filename, offset, whence_str, retstr)) }
	probe nfs.fop.{read,write_iter}, nfs.fop.{read_iter,write}.return {
		@show(sprintf("%s %d %d %d %d", file_name, pos, count, size, buf != 0))
	}
	probe nfs.fop.mmap { @show(sprintf("%s %d %d", file_name, vm_end - vm_start, vm_flag & 15)) }
	probe nfs.fop.lock { @show(sprintf("%s %d %d %d %d %d", filename, cmd, fl_type, fl_flag & 1, fl_start, fl_end)) }
	probe nfs.fop.check_flags { @show(flag & 3) }
	probe nfs.aop.{readpage,writepage,release_page,set_page_dirty} { @show(sprintf("%d %d %d", page_index, size, i_size)) }
	probe nfs.aop.readpages { @show(sprintf("%d %d %d", nr_pages, rsize, rpages)) }
	probe nfs.aop.writepages { @show(sprintf("%d %d %d %d", for_reclaim, for_kupdate, wsize, wpages)) }
	probe nfs.aop.{write_begin,write_end} { @show(sprintf("%d %d %d %d", page_index, offset, to, size)) }

	probe nfs.proc.{lookup,create,remove} { @show(sprintf("%s %d %d %s %d", server_ip, prot, version, filename, filelen)) }
	probe nfs.proc.{read_setup,write_setup,commit_setup} { @show(sprintf("%d %d", offset, count)) }
	probe nfs.proc.{read_done,write_done,commit_done} { @show(sprintf("%d %d", status < 0, count)) }
	probe nfs.proc.rename.return { @show(sprintf("%s %s %d %s", old_name, new_name, old_fh != new_fh, retstr)) }
	probe nfs.proc.rename_setup { @show(argstr) }
	probe nfs.proc.rename_done { @show(sprintf("%d %d", status, old_fh != new_fh)) }
	probe nfs.proc.{open,release} { @show(sprintf("%d %s %d", version, filename, flag & 3)) }
	probe nfs.proc.handle_exception { @show(errorcode) }

	probe nfsd.dispatch { @show(sprintf("%s %d %d %d %d", client_ip, proto, prog, version, proc)) }
	probe nfsd.lookup.return { @show(sprintf("%s %s %s", filename, retstr, fh)) }
	probe nfsd.create { @show(sprintf("%s %s %o", filename, ftype(type), iap_mode & 0700)) }
	probe nfsd.createv3 { @show(sprintf("%s %s", filename, nfs3_cmode(createmode))) }
	probe nfsd.unlink, nfsd.close { @show(filename) }
	probe nfsd.rename { @show(sprintf("%s %s %d", filename, tname, fh != tfh)) }
	probe nfsd.open { @show(sprintf("%d %s", access & 6, ftype(type))) }
	probe nfsd.{read,write,commit} { @show(sprintf("%s %d %d", __file_filename(file), offset, count)) }
	probe nfsd.proc.{lookup,create,remove} { @show(sprintf("%d %d %d %d %s", proto, version, uid, gid, filename)) }
	probe nfsd.proc.rename.return { @show(sprintf("%s %s %s", filename, tname, retstr)) }
	probe nfsd.proc.{read,write,commit} { @show(sprintf("%d %d", offset, count)) }

	probe sunrpc.clnt.{create_client,clone_client} { @show(argstr) }
	probe sunrpc.clnt.bind_new_program { @show(sprintf("%s %d %s %d", old_progname, old_prog, progname, prog)) }
	probe sunrpc.clnt.shutdown_client { @show(sprintf("%s %d %d %d", progname, om_ops, om_bytes_sent > 0, tasks)) }
	probe sunrpc.clnt.{call_sync,call_async} { @show(sprintf("%s %d %d %s %d", progname, vers, proc, procname, dead)) }
	probe sunrpc.clnt.restart_call, sunrpc.sched.{new_task,execute,release_task} { @show(sprintf("%d %d %d", prog, vers, prot)) }
	probe sunrpc.sched.delay { @show(sprintf("%d %d", prog, delay > 0)) }
	probe sunrpc.svc.create { @show(sprintf("%s %d %d", progname, prog, pg_nvers)) }
	probe sunrpc.svc.register { @show(sprintf("%s %d %d %d", sv_name, prog, prot, port)) }
	probe sunrpc.svc.recv { @show(sprintf("%s %d", sv_name, sv_prog)) }
	probe sunrpc.svc.destroy { @show(sprintf("%s %d %d", sv_name, rpccnt > 10, rpcbadfmt)) }
	probe sunrpc.svc.{process,authorise,send,drop} {
		@show(sprintf("%s %s %d %d %d", sv_name, ip_ntop(peer_ip), rq_prog, rq_vers, rq_prot))
	}'
sort out | uniq -c; cat err; exit 1
