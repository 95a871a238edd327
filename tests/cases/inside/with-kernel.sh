# on: host 6.1
# Handlers inside the process and in the kernel share deltas and the order of their output.
. "$TESTS/cases/inside/common"
inside -v -c './hosted mixed 2000' -e 'global n
	probe process.function("step") { println("step ", $number); n++ }
	probe syscall.getppid { if (pid() == target()) { println("call"); n++ } }'
awk 'BEGIN { for (i = 0; i < 2000; i++) print "step " i "\ncall"; print "n=4000" }' >wanted
out_is_file wanted
err_has '"step@.*: inside the process'

# What cannot run inside goes to the kernel, with all that shares its lock or its bytes.
inside -v -c './hosted mixed 1' -e 'global depth
	probe process.function("step") { depth = task_prio(task_current()) > 0 }
	probe process.function("main").return { println(depth) }
	probe process.function("step") { println("step") }
	probe process.function("_start") { println("start") }'
out_is start step 1
err_has "step.*: in the kernel, because it reads the kernel's memory" \
	'main.*return: in the kernel, because it reads and writes globals together with' \
	'step.*: in the kernel, because another probe is in the bytes for its jump' \
	'"_start[^ ]*\): inside the process'

for option in --dyninst --runtime=dyninst; do
	spile $option -p2 -c ./hosted -e 'probe process.function("step") { println(1) }'
	out_has 'step.*inside the process'
done
spile --runtime=kernel -p2 -c ./hosted -e 'probe process.function("step") { println(1) }'
out_has 'step.*in the kernel'
inside -v -p2 -e 'probe process("./hosted").function("step") { println(1) }'
err_has 'in the kernel, because there is no target'
