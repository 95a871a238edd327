# on: host
# The call tree follows each coroutine's own stack.
. "$TESTS/cases/path-view/common"

spile path record -- "$PROGRAMS/path-habits" coroutines
tree spile.path --object path-habits --function left_task,right_task,coroutines
out_is '1 coroutines' '1   mark' '1 left_task' '4   yield' '3   mark' '1 right_task' '4   yield' '6   mark'

export GOCACHE="$XDG_CACHE_HOME/go" GO111MODULE=off
cat >main.go <<'END'
package main

import "time"

//go:noinline
func after() {}

//go:noinline
func nap() { time.Sleep(20 * time.Millisecond); after() }

//go:noinline
func doze() { time.Sleep(20 * time.Millisecond); after(); after() }

func main() {
	done := make(chan int)
	for i := 0; i < 10; i++ {
		go func() { nap(); done <- 1 }()
		go func() { doze(); done <- 1 }()
	}
	for i := 0; i < 20; i++ {
		<-done
	}
}
END
check go build -o naps main.go
spile path record -- ./naps
for pair in nap:10 doze:20; do
	tree spile.path --function "main.${pair%:*}" --depth 2
	out_has "^10 main.${pair%:*}\$" "^${pair#*:}   main.after\$"
done
