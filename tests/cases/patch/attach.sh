# on: host arm64
# target: tests/patch-driver
# Sessions come and go on busy threads, and leave neither their code nor their memory behind.
# Waiting system calls do not notice, on x86-64 even when ignored signals wake them.
. "$TESTS/cases/patch/common"

sessions=${PATCH_SESSIONS:-4}
[ "$ARCH" = x86_64 ] && ignored=i
start_victim serve "w$ignored"
for session in $(seq "$sessions"); do
	attach -w $((session % 2 * 20000)) "$victim:all:work_*" "$victim:returns:step"
	code_is changed
	leave
	only_some_refused
	out_lacks abandoned
	code_is same
	same "$(grep -v spile-write "/proc/$victim_pid/maps" | grep -c spile-)" 0
done
end_victim

# A stopped process stays stopped, even in the middle of a handler.
is_stopped() { ! grep -q '^State:.[^Tt]' "/proc/$victim_pid/task/"*/status; }
start_victim serve b
kill -STOP "$victim_pid"
eventually is_stopped
attach -w 20000 "$victim:all:work_*"
check is_stopped
kill -CONT "$victim_pid"
code_is changed
kill -STOP "$victim_pid"
eventually is_stopped
leave
eventually is_stopped
kill -CONT "$victim_pid"
code_is same
end_victim

# Signal handlers return to where they interrupted, whether that has since been patched or unpatched.
for extras in s h; do
	start_victim serve $extras
	for session in $(seq "$sessions"); do
		drive -x "$victim_pid" -t 10 "$victim:all:work_*" "$victim:all:check_answer*"
		only_some_refused
	done
	code_is same
	end_victim
done
