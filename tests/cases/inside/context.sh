# on: host [6.1 arm64]
# A handler inside the process sees its thread, its memory and its stack as one in the kernel does.
. "$TESTS/cases/inside/common"
script='probe process.function("step") {
	printf("%d %d %d %d %s ", $number, @var("own_total"), pid() == target(), tid() == pid(), execname())
	printf("%d %d %d %d ", ppid() == stp_pid(), uid() + gid() + euid() + egid(), cpu() < 4096, target_set_pid(stp_pid()))
	printf("%s %s ", usymname(uaddr()), usymname(ustack(0)))
	try { println(user_string(8)) } catch (message) { println(message =~ "fault") }
}
probe process.function("step").return { println($return, " ", @entry(sprint($number))) }'
spile -c './hosted mixed 3' -e "$script"
mv out kernel
inside -v -c './hosted mixed 3' -e "$script"
out_is_file kernel
out_has '^2 1 1 1 hosted 1 0 1 0 step step 1$' '^3 2$'
err_lacks 'function.*(in the kernel|in spile)'

# So does one that spile runs for it.
inside -v -c './hosted mixed 3' -e "global never
	$(echo "$script" | sed 's/^probe.*) {/& if (never) system("false");/')
	probe end { never = 0 }"
out_is_file kernel
err_has 'in spile, while the thread waits, because .* run a command'
err_lacks '"\): inside the process'

inside -c './hosted threads 50' -e 'global stacks, ids
	probe process.function("step") { stacks[sprint_ubacktrace()]++; ids[tid()]++ }
	probe end { foreach (s in stacks) printf("%d\n%s", stacks[s], s); foreach (t in ids) println(ids[t]) }'
out_joined_has '^200 step\+[^ ]* \[hosted\] run_steps\+[^ ]* \[hosted\] .* 50 50 50 50 $'

# The clock is the one that `begin` and `end` read.
inside -c './hosted mixed 1' -e 'global before, within
	probe begin { before = gettimeofday_ns() } probe process.function("step") { within = gettimeofday_ns() }
	probe end { println(before < within && within < gettimeofday_ns()) }'
out_is 1

spile_fails --in-process -c './hosted mixed 5' -e 'probe process.function("step") { println($number); println(user_long_error($number)) }'
out_is 0
err_has '^ERROR: .*fault.* at <input>:1:'
inside -c './hosted mixed 1000' -e 'probe process.function("step") { println($number); if ($number == 1) exit() }'
out_is 0 1
