# on: 6.1 6.12 newest
# With no privilege the message names what is needed, and two capabilities are enough.
cp "$SPILE" "$PROGRAMS/ticks" .
chmod -R a+rwX .
as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@" >out 2>err; }
script='global n probe syscall.exit_group { if (pid() == target()) n++ }'

as_nobody ./spile -c ./ticks -e "$script"
same $? 1
err_has 'root, or CAP_BPF together with CAP_PERFMON'
check as_nobody ./spile -e 'probe oneshot { println(uid()) }'
out_is 65534

capable='--inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon'
# shellcheck disable=SC2086
check as_nobody $capable ./spile -c ./ticks -e "$script"
out_is n=1
