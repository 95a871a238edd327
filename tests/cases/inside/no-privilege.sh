# on: host 6.1
# With no privilege, handlers run inside unasked, and what needs the kernel is refused.
. "$TESTS/cases/inside/common"
unprivileged -c './hosted family 10' -e 'global n, ids
	probe process.function("step") { n++; ids[uid(), target_set_pid(ppid()) || pid() == target()]++ }
	probe process.library("libc.so.6").function("fork").return { n += 100 }
	probe process.plt("wait").return { n += 1000 }'
out_is 'n=3431' 'ids[65534,1]=31'
err_is

unprivileged_exits 1 -c './hosted mixed' -e 'probe process.function("step") { println(cmdline_str()) }'
err_has "cannot probe .*step.* without privilege, because it reads the kernel's memory" 'CAP_BPF'
unprivileged_exits 1 -c './hosted mixed' -e 'probe process.function("step"), syscall.getppid { println(1) }'
err_has 'CAP_BPF'
unprivileged_exits 1 -e 'probe process("./hosted").function("step") { println(1) }'
err_has 'CAP_BPF'

# Someone else's process cannot be debugged.
./hosted threads 100000000000 &
unprivileged_exits 1 -x $! -e 'probe process("./hosted").function("step") { exit() }'
err_has 'not permitted|denied'
kill $!
