# on: host
# inside: host
# Go's strings, slices and arrays show what they hold, and goroutine_id() agrees with the runtime.
command -v go >/dev/null || skip "needs the Go compiler"
export GOCACHE="$PWD/cache"
printf 'module values\ngo 1.18\n' >go.mod
cat >main.go <<'END'
package main

import (
	"runtime"
	"syscall"
)

type label string
type record struct {
	name label
	tags []string
	grid [2][2]int8
}

//go:noinline
func show(s string, numbers []int, data []byte, r *record) (int, string) {
	return len(s) + numbers[0] + cap(numbers) + int(data[0]) + cap(data) + len(r.tags), s[1:]
}

//go:noinline
func mark() { syscall.Getppid() }

func main() {
	show("from go"[:6], []int{4, 5, 6}, []byte("raw"), &record{"r", []string{"a", "b"}, [2][2]int8{{1, 2}, {3, -4}}})
	for i := 0; i < 3; i++ {
		done := make(chan int)
		go func() {
			trace := make([]byte, 30)
			runtime.Stack(trace, false)
			println(string(trace))
			mark()
			close(done)
		}()
		<-done
	}
}
END
check go build -o main
spile -c ./main -e 'probe process.function("main.show") { println($s$, $numbers$, $r$$, @text($data), @text($r->tags->array[1])) }
	probe process.function("main.show").return { println(@text($r1), " ", @text($s)) }'
out_is '"from g"[4, 5, 6]{.name="r", .tags=["a", "b"], .grid=[[1, 2], [3, -4]]}rawb' 'rom g from g'

check go build -ldflags='-s -w' -o stripped
for program in main stripped; do
	spile -c ./$program -e 'probe process.function("main.mark") { println(goroutine_id()) }
		probe syscall.getppid { if (pid() == target()) println(goroutine_id()) }'
	sed -n 's/^goroutine \([0-9]*\) .*/\1\n\1/p' err >expected
	file_counts expected 6 .
	out_is_file expected
done
script_refused 'probe process("/bin/sh").plt("*") { println(goroutine_id()) }' 'needs a Go program'
