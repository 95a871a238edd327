# on: 6.1
# A thread that sleeps from before the profile until after it is all that there is to see.
"$PROGRAMS/stacks" nap 100000 &
sleeper=$!
eventually grep -q nanosleep /proc/$sleeper/stack
spile profile --off-cpu --format folded -o - -T 1 -x $sleeper
out_counts 1 .
out_has '^stacks;_start;.*;main;.*nanosleep;.*;do_nanosleep;schedule;.*__schedule[^0-9]* [0-9]{6,}$'
spile profile --off-cpu --format folded -o - -T 1
out_counts 1 '^stacks;_start;.*;main;.*;do_nanosleep;.* [0-9]{6,}$'
