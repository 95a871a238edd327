# on: 6.1 6.12 newest
# timeout: 300
# An alias that stands for a whole family fires for its members, on the way in and on the way out.
mount_nfs
spile -c "sh -c 'echo text >$nfs/grouped; sync $nfs/grouped; rm $nfs/grouped'" -e '
	global seen
	probe nfs.{fop,aop,proc}.{entries,return}, nfsd.{entries,return}, nfsd.proc.{entries,return},
	      sunrpc.{entry,return} { seen[name] <<< 1 }
	probe end { foreach (name in seen) println(name) }'
err_is
for name in nfs.fop.open nfs.aop.write_begin nfs.proc4.remove nfsd.write nfsd.proc4.remove \
	sunrpc.clnt.call_sync sunrpc.sched.execute sunrpc.svc.process; do
	out_has "^$name\$" "^$name.return\$"
done
