# on: host
# inside: host
# Go's arguments, results and globals, in both of its calling conventions, with DWARF and without.
command -v go >/dev/null || skip "needs the Go compiler"
export GOCACHE="$PWD/cache"
printf 'module values\ngo 1.18\n' >go.mod
cat >main.go <<'END'
package main

type record struct {
	flag  byte
	count int
}

var total = 40
var label = "apples"
var escaped *int

//go:noinline
func wide(a, b, c, d, e, f, g, h, i, j, k int) int { return a + b + c + d + e + f + g + h + i + j + k }

//go:noinline
func rotate(r record, row [3]int16) ([3]int16, int) {
	return [3]int16{row[1], row[2], row[0]}, r.count
}

//go:noinline
func pick[T any](first, second T) (chosen [2]T) { return [2]T{second, first} }

//go:noinline
func keep(number int) { escaped = &number }

func subtract(a, b int64) int64

func main() {
	total += 2
	wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	rotate(record{1, 500}, [3]int16{-1, -2, -3})
	pick(7, 8)
	keep(len(label))
	println(subtract(50, 8))
}
END
cat >subtract_amd64.s <<'END'
TEXT ·subtract(SB), 4, $0-24
	MOVQ a+0(FP), CX
	SUBQ b+8(FP), CX
	MOVQ CX, ret+16(FP)
	RET
END
cat >script <<'END'
probe process.function("main.wide") { println(long_arg(1), " ", long_arg(9), " ", long_arg(11)) }
probe process.function("main.wide").return { println(returnval(), " ", long_arg(10)) }
probe process.function("main.subtract") { println(long_arg(1), " ", long_arg(2)) }
probe process.function("main.subtract").return { try { println(returnval()) } catch { println("refused") } }
END
for flags in '-s -w' -w ''; do
	check go build -ldflags="$flags" -o program
	spile -c ./program script
	out_is '1 9 11' '66 10' '50 8' refused
done

spile -c ./program -e '
probe process.function("main.wide") {
	println($j, " ", $k, " ", $total, " ", user_string_n(@var("main.label")->str, $label->len))
}
probe process.function("main.rotate") { println($r->flag, " ", $r->count, " ", $row[2], " ", int_arg(11)) }
probe process.function("main.rotate").return { println($return[0], " ", $return[2], " ", $r1) }
probe process.function("main.pick*").return { println($first, " ", $chosen[0]) }
probe process.function("main.keep") { println($number) }'
out_is '10 11 42 apples' '1 500 -3 -2' '-2 -1 500' '7 8' 6

generator=$TESTS/cases/debuginfo/calls.py
mkdir random
cd random || fail "no folder"
for seed in $(seq "${CALL_SEEDS:-1}"); do
	check python3 "$generator" write go "$seed" 20
	check go build -o calls calls.go
	spile -c ./calls script
	check python3 "$generator" check
done
