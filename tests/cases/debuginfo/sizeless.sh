# on: host arm64
# inside: host
# Assembly with no .size or .type has functions too. A glob takes neither a loop's label nor a table.
spile -c "$PROGRAMS/sizeless" -e 'probe process.function("sum_*") { print(ppfunc(), " ", long_arg(1)) }
	probe process.function("sum_*").return { println(" ", returnval()) }'
out_is 'sum_typed 10 11' 'sum_bare 20 22' 'sum_local 30 33' 'sum_framed 40 44'
err_is
spile -l "process(\"$PROGRAMS/sizeless\").function(\"sum_*\")"
out_counts 4 .
