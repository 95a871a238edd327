# on: newest [6.12 6.1]
# timeout: 400
# The same work over version 4, and over version 3 with a server that lives only in a namespace.
. "$TESTS/aliases.sh"
answers_for '(nfsd?|sunrpc)\..*|signal.flush' '(nfsd?|sunrpc)\.([a-z]+\.)?(entry|entries|return)|nfs.proc2.*|.*\.(restart_call|delay)'
mount_nfs
check modprobe nfsv3
mkdir exported 3 /run/nfs-small
check /run/bin/busybox mount -t nfs4 127.0.0.1:/ /run/nfs-small \
	-o vers=4.1,addr=127.0.0.1,clientaddr=127.0.0.1,nosharecache,rsize=8192,wsize=4096
ln -s /run/nfs-small 4
cat >work <<EOF
ip link set lo up
stub=\$($PROGRAMS/rpc-stub)
trap 'kill \$stub' EXIT
mount -t tmpfs -o mode=777 exported exported
mount -t nfsd nfsd /proc/fs/nfsd
for setting in 'versions:+3 -4' 'portlist:tcp 2050' 'portlist:udp 4001' 'threads:2'; do
	echo "\${setting#*:}" >"/proc/fs/nfsd/\${setting%%:*}"
done
echo "nfsd 127.0.0.1 2147483647 self" >/proc/net/rpc/auth.unix.ip/channel
echo "self $PWD/exported 2147483647 $((0x2402)) 65534 65534 0" >/proc/net/rpc/nfsd.export/channel
printf '%s\n' 'self 1 \x00000000 2147483647 $PWD/exported' >/proc/net/rpc/nfsd.fh/channel
/run/bin/busybox mount -t nfs 127.0.0.1:/ 3 \
	-o vers=3,addr=127.0.0.1,port=2050,mountport=111,mountproto=tcp,nolock,rsize=8192,wsize=4096
# This is no call, so the server drops it.
$PROGRAMS/traffic datagram 127.0.0.1 33
for version in 4 3; do
	mkdir \$version/folder\$version
	$PROGRAMS/file-calls operations \$version/folder\$version/file\$version
	$PROGRAMS/file-calls pages \$version/folder\$version/file\$version
	mv \$version/folder\$version/file\$version \$version/moved\$version
	rm \$version/moved\$version
done
umount 3
echo 0 >/proc/fs/nfsd/threads
EOF
spile -c 'unshare -n -m sh -e work' -e '
	@define show(values) %( println(pn(), " ", name, " ", @values) %)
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
	probe nfs.{proc3,proc4}.rename { @show(argstr) }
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
	probe nfsd.proc.remove.return { @show(fh->fh_handle->fh_size) }

	probe signal.flush { @show(sprintf("%s %d %d", pid_name, sig_pid == pid(), task == task_current())) }

	probe sunrpc.clnt.{create_client,clone_client} { @show(argstr) }
	probe sunrpc.clnt.bind_new_program { @show(sprintf("%s %d %s %d", old_progname, old_prog, progname, prog)) }
	probe sunrpc.clnt.shutdown_client { @show(sprintf("%s %d %d %d", progname, om_ops, om_bytes_sent > 0, tasks)) }
	probe sunrpc.clnt.{call_sync,call_async} { @show(sprintf("%s %d %d %s %d", progname, vers, proc, procname, dead)) }
	probe sunrpc.sched.{new_task,execute,release_task} { @show(sprintf("%d %d %d", prog, vers, prot)) }
	probe sunrpc.svc.create { @show(sprintf("%s %d %d", progname, prog, pg_nvers)) }
	probe sunrpc.svc.register { @show(sprintf("%s %d %d %d", sv_name, prog, prot, port)) }
	probe sunrpc.svc.recv { @show(sprintf("%s %d", sv_name, sv_prog)) }
	probe sunrpc.svc.destroy { @show(sprintf("%s %d %d", sv_name, rpccnt > 10, rpcbadfmt)) }
	probe sunrpc.svc.drop { @show(sprintf("%s %s %d", sv_name, ip_ntop(peer_ip), rq_prot)) }
	probe sunrpc.svc.{process,process.return,authorise,send} {
		@show(sprintf("%s %s %d %d %d", sv_name, ip_ntop(peer_ip), rq_prog, rq_vers, rq_prot))
	}'
err_is
# A line begins with the alias that the script names, and the one of a version through which it fired.
awk '{ for (i = 1; i <= 2; i++) { print $i; sub(/\.return$/, "", $i); print $i } }' out | sort -u >fired
sed -i 's/^[^ ]* //' out
cat >wanted <<'EOF'
nfs.fop.open folder3/file3 2 4196
nfs.fop.open folder4/file4 2 4196
nfs.fop.flush fileV 100644 3 0
nfs.fop.fsync fileV 100644 3 2
nfs.fop.release fileV 100644 3 0
nfs.fop.llseek.return fileV -30 SEEK_END 4166
nfs.fop.read fileV 4166 50 50 1
nfs.fop.read_iter.return fileV 4166 50 30 1
nfs.fop.write_iter fileV 4116 8 8 1
nfs.fop.write.return fileV 0 4196 4196 1
nfs.fop.mmap fileV 4096 11
nfs.fop.lock fileV 6 1 1 5 14
nfs.fop.check_flags 2
nfs.aop.readpage 1 1 4196
nfs.aop.readpages 1 8192 2
nfs.aop.writepage 0 1 4196
nfs.aop.writepages 0 0 4096 1
nfs.aop.write_begin 1 20 28 8
nfs.aop.write_end 1 20 28 8
nfs.aop.set_page_dirty 1 1 4196
nfs.proc.open 3 file3 2
nfs.proc.release V fileV 2
nfs.procV.lookup 127.0.0.1 6 V movedV 6
nfs.procV.create 127.0.0.1 6 V fileV 5
nfs.procV.remove 127.0.0.1 6 V movedV 6
nfs.procV.read_setup 4096 [0-9]+
nfs.procV.read_done 0 100
nfs.procV.write_setup 4096 100
nfs.procV.write_done 0 100
nfs.procV.commit_setup 0 0
nfs.procV.commit_done 0 0
nfs.procV.rename.return fileV movedV 1 0
nfs.procV.rename fileV, movedV
nfs.procV.rename_setup fileV
nfs.procV.rename_done 0 1
nfs.proc4.handle_exception -2
nfsd.dispatch 127.0.0.1:[0-9]+ 6 100003 3 9
nfsd.lookup.return movedV 2\(NFSERR_NOENT\) 8: 00010001( 00000000)+
nfsd.create folderV S_IFDIR 700
nfsd.createv3 file3 NFS3_CREATE_UNCHECKED
nfsd.unlink movedV
nfsd.rename fileV movedV 1
nfsd.open 4 S_IFREG
nfsd.close (file|moved)V
nfsd.read fileV 4096 [0-9]+
nfsd.write fileV 4096 100
nfsd.commit fileV 0 0
nfsd.procV.lookup 6 V 0 0 movedV
nfsd.procV.create 6 V 0 0 fileV
nfsd.proc4.create 6 4 0 0 folder4
nfsd.procV.remove 6 V 0 0 movedV
nfsd.procV.rename.return fileV movedV 0\(NFS_OK\)
nfsd.procV.read 4096 [0-9]+
nfsd.procV.write 4096 100
nfsd.procV.commit 0 0
nfsd.procV.remove.return 8
sunrpc.clnt.create_client 127.0.0.1 nfs 100003 3 6 2050
sunrpc.clnt.clone_client 127.0.0.1 nfs 100003 3 6 2050
sunrpc.clnt.bind_new_program nfs 100003 nfsacl 100227
sunrpc.clnt.shutdown_client mount 2 1 0
sunrpc.clnt.call_sync nfs 3 9 MKDIR 0
sunrpc.clnt.call_async nfs 3 7 WRITE 0
sunrpc.sched.new_task 100003 V 6
sunrpc.sched.execute 100003 V 6
sunrpc.sched.release_task 100003 V 6
sunrpc.svc.create nfsd 100003 5
sunrpc.svc.register lockd 100021 6 [1-9][0-9]+
sunrpc.svc.recv nfsd 100003
sunrpc.svc.process nfsd 127.0.0.1 100003 V 6
sunrpc.svc.process.return nfsd 127.0.0.1 100003 V 6
sunrpc.svc.drop nfsd 127.0.0.1 17
sunrpc.svc.authorise nfsd 127.0.0.1 100003 V 6
sunrpc.svc.send nfsd 127.0.0.1 100003 V 6
sunrpc.svc.destroy nfsd 1 1
EOF
sed 'h; s/V/3/g; p; g; s/V/4/g' wanted | sort -u >patterns
awk 'NR == FNR { wanted[$0]; next } { for (line in wanted) if ($0 ~ "^" line "$") delete wanted[line] }
	END { for (line in wanted) print line }' patterns out >missing
file_is missing

! grep -qx signal.flush owed || out_has '^flush lockd 1 1$'
all_have_fired
