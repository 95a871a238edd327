# on: host
# inside: host
# Go's own table gives names, lines and whole stacks when there are no symbols and no DWARF.
command -v go >/dev/null || skip "needs the Go compiler"
cat >main.go <<'END'
package main

type Mill struct{ turns int }

//go:noinline
func grind(grain int) int { return grain * 3 }

func sift(grain int) int { return grind(grain) + 1 }

//go:noinline
func (mill *Mill) Run(grain int) {
	var sacks [10]int
	sacks[grain] = sift(grain)
	mill.turns += sacks[7]
}

//go:noinline
func bag[T any](item T) T { return item }

func main() { new(Mill).Run(7); pack(1); bag("a"); visit(); store(40) }

var pack = bag[int]

//go:noinline
func store(depth int) byte {
	var bin [9000]byte
	bin[depth] = 1
	if depth > 1 {
		bin[1] = store(depth - 1)
	}
	return bin[depth/2]
}
END
cat >plain.go <<'END'
package main

func visit() {}
END
cat >c.go <<'END'
package main

// void from_c(void); static void in_c(void) { from_c(); }
import "C"

func visit() { C.in_c() }
END
cat >export.go <<'END'
package main

import "C"

//export from_c
func from_c() { grind(0) }
END
export GOCACHE="$BUILD/go-cache" GO111MODULE=off
check go build -ldflags='-s -w' -o plain main.go plain.go
check go build -buildmode=pie -ldflags='-s -w -extldflags=-fuse-ld=lld' -o mixed main.go c.go export.go

for program in plain mixed; do
	spile -c ./$program -e 'probe process.function("main.grind") { print_ubacktrace_fileline(); exit() }'
	err_is
	out_joined_has '.* main.grind\+.*/main.go:6 .* main.sift \(inlined\) at .*/main.go:8 .* main.\(\*Mill\).Run\+.*/main.go:13 .* main.main\+.*/main.go:20 .* runtime.main\+.* runtime.goexit\+[^:]*:[0-9]+ [^ ]* '
	out_lacks inexact

	spile -c ./$program -e 'probe process.function("main.(*Mill).Run"), process.function("main.bag") {
		println(substr(ppfunc(), 0, 8)) }'
	out_is 'main.(*M' main.bag main.bag

	# Each time that the stack grows, the function begins again. That is still one call.
	spile -c ./$program -e 'global calls, returns probe process.function("main.store") { calls++ }
		probe process.function("main.store").return { returns++ }'
	out_is calls=40 returns=40

	spile -l "process(\"./$program\").function(\"*@$PWD/main.go:13\")"
	out_is "process(\"$PWD/$program\").function(\"main.(*Mill).Run@$PWD/main.go:11\")"
done
script_refused 'probe process("./plain").function("main.sift") {}' 'main.sift is always inlined'

# A call from C comes back to Go across two switches of stack.
spile -c ./mixed -e 'probe process.function("main.grind") { print_ubacktrace_brief() }'
err_is
out_joined_has '.* runtime.cgocallback\+.* runtime.asmcgocall\+.* main._Cfunc_in_c\+.* runtime.goexit\+0x1 '

spile path record -o recording -- ./plain
spile path calls recording
out_has 'main\.\(\*Mill\)\.Run'
