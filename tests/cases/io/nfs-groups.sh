# on: newest [6.1]
# timeout: 300
# An alias that stands for a whole family fires for its members, on the way in and on the way out.
. "$TESTS/aliases.sh"
answers_for '(nfsd?|sunrpc)\.([a-z]+\.)?(entry|entries|return)'
mount_nfs
spile -c "sh -c 'echo text >$nfs/grouped; sync $nfs/grouped; rm $nfs/grouped'" -e '
	global seen
	probe nfs.{fop,aop,proc}.{entries,return}, nfsd.{entries,return}, nfsd.proc.{entries,return},
	      sunrpc.{entry,return}, sunrpc.{clnt,sched,svc}.{entry,return} { seen[pn(), name] <<< 1 }
	probe end { foreach ([family, name] in seen) println(family, " ", name) }'
err_is
cut -d' ' -f1 out >fired
for name in nfs.fop.open nfs.aop.write_begin nfs.proc4.remove nfsd.write nfsd.proc4.remove \
	sunrpc.clnt.call_sync sunrpc.sched.execute sunrpc.svc.process; do
	out_has "\.entr(y|ies) $name\$" "\.return $name.return\$"
done
all_have_fired
