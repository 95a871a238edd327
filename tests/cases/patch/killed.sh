# on: host [arm64]
# target: tests/patch-driver
# The program runs on if the patcher is killed at any instant, and the next session cleans up.
. "$TESTS/cases/patch/common"

stride=${PATCH_STRIDE:-11}
start_victim serve sk
attach "$victim:all:work_*"
kill -KILL "$driver_pid"
wait "$driver_pid"
code_is changed

# Each session gets a little further, until one is not killed. PATCH_STRIDE=1 tries every instant.
after=1
until "$driver" -k $after -x "$victim_pid" -t 0 "$victim:all:work_odd" >out 2>err 3>&-; do
	same $? 137
	after=$((after + stride))
done
check [ $after -gt 100 ]
drive -x "$victim_pid" -t 0 "$victim:entries:step"
err_is
code_is same
end_victim
