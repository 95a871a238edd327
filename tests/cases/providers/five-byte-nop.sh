# on: host
# inside: host
# No probe is put on a five-byte nop, where one kernel would overwrite the program's red zone.
program=$PROGRAMS/red-zone
spile -c "$program" -o hits -e '
	probe process.function("keep") { println("call ", long_arg(1)) }
	probe process.mark("plain") { println("mark ", $arg1) }'
file_is hits 'call 10' 'mark 10' 'call 20' 'mark 20'
out_is '30 untouched'

# The next instruction would fire for each round of the loop.
script_refused "probe process(\"$program\").mark(\"before_loop\") {}" "cannot probe mark 'before_loop'"
spile -c "$program" -e 'probe process.mark("*") { next }'
out_is '30 untouched'
err_has '^WARNING: skipped 1 of 2 probe sites'

address=0x$(nm "$program" | sed -n 's/ t marked_nop$//p')
script_refused "probe process(\"$program\").statement($address) {}" 'a uprobe cannot be put'
