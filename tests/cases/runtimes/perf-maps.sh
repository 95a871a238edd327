# on: host
# inside: host
# A map that is written at exit names the samples from before. Without one, spile says how to get it.
umask 022
spile profile --format folded -o stacks -c "$PROGRAMS/late-map"
map=$(cat out)
file_has stacks ';main;made_at_run_time [0-9]+$'
file_counts stacks 0 ';main;\[unknown]'
rm "$map"

cat >spin.js <<'END'
function spinInJavaScript(sum) { for (let i = 0; i < 1e6; i++) sum = (sum * 31 + i) | 0; return sum }
const spun = () => process.cpuUsage().user
for (let end = spun() + 3e5, sum = 0; spun() < end; ) sum = spinInJavaScript(sum)
console.log(`/tmp/perf-${process.pid}.map`)
END
spile profile --format folded -o stacks -c 'node spin.js'
file_counts err 1 '^WARNING: the code that Node.js generates has no names'
options=$(sed -n 's/.*Run node with \(.*\) to name it.*/\1/p' err)
spile profile --format folded -o stacks -c "node $options spin.js"
rm "$(cat out)"
err_lacks Node.js
file_has stacks 'spinInJavaScript'
