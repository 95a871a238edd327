# on: host
# In a container, IDs and times are those that spile itself would see.
. "$TESTS/cases/inside/common"
contained='unshare --user --map-user=7 --pid --time --monotonic 100000 --fork'
$contained true || skip "this machine makes no namespaces"
script='global before probe begin { before = local_clock_s() }
	probe process("./hosted").function("step") {
		println(target_set_pid(pid()), pid() > 1, tid() > 5, ppid() == target(), uid(), local_clock_s() - before < 1000)
	}'
inside -c "$contained ./hosted threads 1" -e "$script"
out_is 111101 111101 111101 111101
