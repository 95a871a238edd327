# on: host
# Options that only matter to building a kernel module are accepted, and leave nothing behind.
mkdir quiet
cd quiet || exit
spile -d /bin/sh -d kernel --ldd --all-modules -m name -k -B CONFIG_X=y --runtime=kernel \
	--runtime bpf -e 'probe oneshot { println($#) }'
out_is 0
err_is
same "$(echo ./*)" './err ./expected ./out'
