# on: host 6.1 6.12 newest
# inside: host
# What was mapped at an address for one stack is not taken for granted in the next.
spile -c "taskset 1 $PROGRAMS/stacks swap $PROGRAMS/libstacks.so $PROGRAMS/libstacks-wide.so" \
	-e "probe process(\"$PROGRAMS/stacks\").function(\"leaf\") { print_ubacktrace() }"
err_is
whole='leaf inner outer in_library main __libc_start_call_main __libc_start_main _start '
frames_are "$whole$whole"
out_counts 1 ' : in_library\+.*/libstacks.so\]$'
out_counts 1 ' : in_library\+.*/libstacks-wide.so\]$'
same "$(grep in_library out | cut -d' ' -f2 | sed 's/...$//' | uniq | wc -l)" 1
