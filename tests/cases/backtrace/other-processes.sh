# on: 6.1 6.12 newest
# With no target: programs that spile has never seen start, run for a moment and are gone. Some are
# in another mount namespace, at a path that means nothing outside it.
spile_start -e 'global stacks
	probe begin { println("ready") }
	probe syscall.exit_group { if (execname() == "brief") stacks[sprint_ubacktrace()]++ }
	probe end { foreach (stack in stacks) printf("%scount %d\n", stack, stacks[stack]) }'
eventually grep -q ready out
mkdir hidden
cp "$PROGRAMS/stacks" brief
for _ in 1 2 3 4 5; do ./brief none; done
unshare -m sh -c 'mount -t tmpfs none hidden && cp brief hidden && for _ in 1 2 3; do
	hidden/brief none; done'
spile_stop
err_is
out_counts 1 '^count'
out_joined_has '^ready _exit\+.* exit\+.* _start\+0x[0-9a-f]+ \[brief\] count 8 $'
