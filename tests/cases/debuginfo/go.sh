# on: host
# inside: host
# Go moves stacks and moves calls between threads. Its program must survive return probes.
command -v go >/dev/null || skip "needs the Go compiler"
cat >main.go <<'END'
package main

import (
	"runtime"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var room [64]int
	if depth == 0 {
		runtime.GC()
		return 0
	}
	room[depth%64] = depth
	runtime.Gosched()
	return descend(depth-1)*0 + room[depth%64]
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() { descend(99); group.Done() }()
	}
	group.Wait()
	println("survived")
}
END
check env GOCACHE="$PWD/cache" GO111MODULE=off go build -o program main.go
spile -c ./program -e 'global calls, right
	probe process.function("main.descend") { calls <<< $depth }
	probe process.function("main.descend").return { right += $return == $depth }
	probe end { println(@count(calls), " ", @sum(calls), " ", right) }'
out_is '800 39600 800'
err_is survived
