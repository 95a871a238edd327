# on: 6.1 arm64
spile profile --off-cpu --format folded -o - -c "$PROGRAMS/stacks nap 500"
waited=$(sed -n 's/^stacks;_start;.*;main;nap;usleep;.*;do_nanosleep;schedule;__schedule[^0-9]* //p' out)
check [ "${waited:-0}" -ge 450000 ]
check [ "$waited" -lt 5000000 ]
out_lacks 'bpf_|\[cut'
