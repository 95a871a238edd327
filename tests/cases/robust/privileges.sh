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

# At Debian's level of perf_event_paranoid they open no perf event.
paranoia=/proc/sys/kernel/perf_event_paranoid
trap 'echo $level_before >$paranoia' EXIT
level_before=$(cat $paranoia)
sample='probe timer.profile { exit() }'
# shellcheck disable=SC2086
as_capable() { as_nobody $capable ./spile "$@"; }
echo 3 >$paranoia
as_capable -e "$sample"
same $? 1
err_has 'needs root, or CAP_SYS_ADMIN; .*sysctl kernel.perf_event_paranoid=2'
as_capable doctor
out_joined_has 'NO  perf events [^:]*: Permission denied [^:]*:[^:]*: give spile CAP_SYS_ADMIN, or sysctl'
echo 2 >$paranoia
check as_capable -e "$sample"
