# on: 6.1
# Where probes attach one at a time, a terminal shows progress, and a signal stops it at once.
events() { grep -c spile_ /sys/kernel/tracing/kprobe_events; }
has_over() { [ "$(events)" -gt "$1" ]; }
is_clean() { [ "$(events)" = 0 ] && ! grep -q . /sys/kernel/debug/kprobes/list; }
eventually is_clean

echo 'global n probe begin { println("began") } probe kprobe.function("tcp_*").return { n++ }' >wide.stp
script -qefc 'echo $$ >pid; exec "$SPILE" wide.stp' out >/dev/null </dev/null &
terminal=$!
eventually has_over 110
kill -TERM "$(cat pid)"
check wait $terminal
out_has 'Attaching probes: [0-9]+ of [0-9]{3}' 'removes [0-9]+ kprobes one at a time, which goes on after'
out_lacks began

# It attached only a part, and has not waited for the kernel to remove that.
total=$(grep -o 'probes: [0-9]* of [0-9]*' out | sed -n '1s/.* //p')
check test "$(sed -n 's/.*removes \([0-9]*\) .*/\1/p' out)" -lt "$total"
check has_over 0
eventually is_clean
