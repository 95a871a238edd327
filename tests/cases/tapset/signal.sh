# on: 6.1 6.12 newest arm64
. "$TESTS/aliases.sh"
answers_for 'signal\..*' signal.flush
cat >signal.stp <<'EOF'
@define ours %( if (execname() != "signalled") next %)
@define own %( (sig_pid == pid()) %)
probe signal.send {
	if (pid_name == "signalled")
		printdln(" ", name, sig, sig_name, task_pid(task) == sig_pid, si_code, shared)
}
probe signal.handle { @ours; printdln(" ", name, sig_name, sig_code, sig_mode, get_sa_handler(ka_addr) > 1) }
probe signal.checkperm { @ours; printdln(" ", name, sig_name, @own, pid_name, si_code) }
probe signal.check_ignored { @ours; printdln(" ", name, sig_name, @own, pid_name) }
probe signal.wakeup { if (pid_name == "signalled") printdln(" ", name, resume, state_mask) }
probe signal.send_sig_queue { printdln(" ", name, sig_name, sig_pid == target(), pid_name) }
probe signal.send_sig_queue.return { printdln(" ", name, "=", retstr) }
probe signal.force_segv { printdln(" ", name, sig_name, @own, pid_name) }
probe signal.do_action {
	@ours
	printdln(" ", name, sig_name, sa_handler > 1, sigset_mask_str(sa_mask),
		 get_sa_flags(sigact_addr) >> 28, oldsigact_addr)
}
probe signal.procmask { @ours; printdln(" ", name, how, sigset_mask_str(sigset), oldsigset_addr) }
probe signal.pending { @ours; printdln(" ", name, sigset_add != 0, sigset_size) }
probe signal.{syskill,systkill,systgkill} { @ours; printdln(" ", name, sig_name, @own, task == task_current(), pid_name) }
probe signal.{check_ignored,checkperm,force_segv,do_action,procmask,pending,syskill,systkill,systgkill}.return {
	@ours
	printdln(" ", name, "=", retstr)
}
EOF
fire "$PROGRAMS/signalled" "$(cat signal.stp)"
out_has '^signal_generate 10 SIGUSR1 1 SI_USER 1$' '^signal_generate 10 SIGUSR1 1 SI_TKILL 0$' \
	'^signal_generate 14 SIGALRM 1 SI_TIMER 1$' '^signal_generate 11 SIGSEGV 1 SI_KERNEL 0$' \
	'^handle SIGUSR1 0 User Mode Signal 1$' '^handle SIGSEGV 128 Kernel Mode Signal 0$' \
	'^checkperm SIGUSR1 1 signalled SI_USER$' '^check_ignored SIGWINCH 1 signalled$' \
	'^force_segv = N/A$' '^check_ignored = 0$' '^check_ignored = 1$' '^wakeup 0 TASK_INTERRUPTIBLE$' \
	'^send_sig_queue SIGALRM 1 signalled$' '^force_segv SIGPIPE 1 signalled$' \
	'^do_action SIGUSR1 1 1 1 0$' '^procmask 0 12 0$' '^pending 1 8$' \
	'^kill SIGUSR1 1 1 signalled$' '^tkill SIGUSR1 1 1 signalled$' '^tgkill SIGWINCH 1 1 signalled$'
out_has '^send_sig_queue = (0|N/A)$'
for name in checkperm do_action procmask pending kill tkill tgkill; do
	out_has "^$name = 0\$"
done
all_have_fired
