# on: newest [6.1 arm64]
# Samples, their stacks and watchpoints work on a CPU that comes online, and on one that returns.
guest_only
switch=/sys/devices/system/cpu/cpu1/online
[ -e $switch ] || skip 'there is no second CPU to switch off'
trap 'echo 1 >$switch' EXIT
echo 0 >$switch

spile_start -v -e 'global writes, stacks
	probe begin { println("ready") }
	probe timer.profile {
		if (cpu() == 1 && execname() == "portrait" && user_mode())
			stacks[writes, sprint_ubacktrace()]++
	}
	probe kernel.data("panic_on_oops").write { writes += cpu() == 1 }
	probe end { foreach ([round, stack] in stacks) print("round ", round, "\n", stack) }'
eventually grep -q ready out

# There are more rounds than debug registers, so each must be given back.
has_noticed() { [ "$(grep -c '^CPU 1 has come online' err)" = "$1" ]; }
for round in 1 2 3 4 5; do
	echo 0 >$switch
	echo 1 >$switch
	eventually has_noticed $round
	check taskset 2 sh -c 'echo 1 >/proc/sys/kernel/panic_on_oops'
	case $round in 1 | 5) check taskset 2 "$PROGRAMS/portrait" ;; esac
done
spile_stop
out_joined_has 'round 1 main\+0x[0-9a-f]+ \[portrait\] '
out_joined_has 'round 5 main\+0x[0-9a-f]+ \[portrait\] '
err_has '^WARNING: CPU 1 has come online, and ran for a moment without the hardware breakpoints'
err_lacks 'events are missed'

# A command's own mappings are followed there from the first moment.
echo 0 >$switch
spile -c "sh -c 'echo 1 >$switch; taskset 2 $PROGRAMS/ticks'" -e "
	probe process(\"$PROGRAMS/ticks\").function(\"tick\") { print_ubacktrace() }"
frames_are 'tick main .*_start '

# So is the kernel's side of a recording. That is slow to start, so one kernel will do.
[ "$MACHINE" = newest ] || exit 0
echo 0 >$switch
spile path record --kernel='*_sys_fsync' -o recording -- sh -c "echo 1 >$switch; exec taskset 2 sync recording"
spile path show recording
out_has 'sys_fsync'
