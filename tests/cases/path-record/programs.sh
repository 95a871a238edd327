# on: host
# Real programs give the same output, recorded or not.
. "$TESTS/cases/path-record/common"

real() {
	behaves_alike -- "$@"
	err_is
}

seq 300000 | awk '{ print $1 * 7919 % 100003 }' >numbers
real gzip -nc numbers
real sort -n --parallel=4 -S 50M numbers
real bash -c 'trap "echo trapped" USR1; for i in 1 2 3; do echo $(echo $i | tr 1-3 a-c); done
	kill -USR1 $$; (exit 3) & wait $!; echo $?'
real /usr/bin/python3 -c '
import hashlib, threading, zlib
def work(n):
    results[n] = hashlib.sha256(zlib.compress(str(sorted(range(20000), key=str)[n:]).encode()))
results = {}
threads = [threading.Thread(target=work, args=(n,)) for n in range(3)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print([results[n].hexdigest() for n in range(3)])'

real node -e '
function step(x, i) { return (x * 31 + i) % 1000003 }
let x = 1
for (let i = 0; i < 2e6; i++) x = step(x, i)
console.log(x, step("2", "b"), "abcabc".replace(/b(c)/g, "$1"), step(x, 0.5))'
