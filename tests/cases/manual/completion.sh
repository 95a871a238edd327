# on: host
# offers WORD... : writes to `out` what completes the last word of `spile WORD...`.
offers() {
	bash -c '. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		_spile "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
		((${#COMPREPLY[@]} == 0)) || printf "%s\n" "${COMPREPLY[@]}"' \
		"$TESTS/../scripts/completion.sh" "$SPILE" "$@" >out 2>err
	err_is
}

offers pro
out_is probe profile
offers --dump-probe
out_is --dump-probe-aliases --dump-probe-types
offers path co
out_is coverage
offers path record --dur
out_is --duration
offers --example tcp-r
out_is tcp-retransmits
offers script.stp ''
out_is

offers -L sched
out_is scheduler. 'scheduler. '
offers -L scheduler.wakeup_
out_is scheduler.wakeup_new
offers -l syscall.openat
out_is syscall.openat syscall.openat2
offers -l 'kernel.trace("sched_wakeup_n'
out_is 'kernel.trace("sched_wakeup_new")'
offers -l "process(\"$PROGRAMS/readab"
out_is "process(\"$PROGRAMS/readable\")"
offers -l "process(\"$PROGRAMS/readable\").function(\"off"
out_is "process(\"$PROGRAMS/readable\").function(\"offer\")"
offers -l 'process("a.out").function("f").ret'
out_is 'process("a.out").function("f").return'
offers -e 'global n probe begin, timer.jif'
out_is 'global n probe begin, timer.jiffies(' 'global n probe begin, timer.jiffies( '
