# on: host
# inside: host
# In a time namespace spile's clocks are shifted and the kernel's are not. Both must agree.
cp "$PROGRAMS/tenant" .
cat >clocks.stp <<'END'
global last
function show()
{
	printdln(" ", gettimeofday_s(), ktime_get_ns() / 1000000000, local_clock_s(), ktime_get_ns() >= last)
	last = ktime_get_ns()
}
probe begin, process.function("work"), end { show() }
probe process.function("work") { print_ubacktrace() }
probe timer.ms(10) { system("touch ticked") }
END

# are_between FIELD LEAST MOST
are_between() {
	same "$(awk "/^[0-9]/ && \$$1 >= $2 && \$$1 <= $3" out | wc -l)" 3
}

monotonic() {
	python3 -c 'import time; print(int(time.monotonic()))'
}

shifted() {
	unshare --time --monotonic "$shift" --boottime 500000 --fork "$SPILE" "$@" >out 2>err ||
		fail "it failed: spile $*"
}

for shift in 1000000 -2; do
	rm -f ticked
	wall=$(date +%s) steady=$(monotonic)
	shifted -c './tenant await ticked work 1' clocks.stp
	are_between 1 "$wall" "$(date +%s)"
	are_between 2 "$steady" "$(monotonic)"
	are_between 3 "$steady" "$(monotonic)"
	are_between 4 1 1
	frames_are 'work take_steps main .*'
done

shift=1000000
began=$(date +%s)
shifted profile --off-cpu --format folded -o - -c 'sleep 600' -T 0.3
out_has '^sleep;'
check test "$(awk '{ total += $NF } END { print int(total / 1e6) }' out)" -le $(($(date +%s) - began))

steady=$(monotonic)
shifted path record -- ./tenant work 3
spile path show --function work spile.path
sed -i '/ call /!d' out
are_between 1 "$steady" $(($(monotonic) + 1))
