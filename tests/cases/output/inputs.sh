# on: host
# No output takes the place of a file that spile reads or runs, under any of its names.
. "$TESTS/cases/output/common"
mkdir tapsets
echo 'function one() { return 1 }' >tapsets/one.stp
echo data >data
cp "$PROGRAMS/libtenant.so" .

# spares FILE ARGUMENT...
spares() {
	cp "$1" before
	ln -sf "$1" soft
	ln -f "$1" hard
	spared=$1
	shift
	for name in "$spared" soft hard; do
		refused "$name" "$@"
		err_has "ERROR: $name is an input"
		check cmp before "$name"
	done
}

spares lines.stp lines.stp -o
spares lines.stp --remote direct:// lines.stp -o
spares tapsets/one.stp -I tapsets lines.stp -o
spares ticks -c './ticks >/dev/null' lines.stp -o
spares data -c 'cat <data' lines.stp -o
spares libtenant.so -c ./ticks -e 'probe process("./libtenant.so").function("serve") { exit() }' -o
spares ticks profile -c ./ticks -o
spares ticks record_ticks
spares made.path path coverage made.path -o
spares ticks path coverage made.path -o
