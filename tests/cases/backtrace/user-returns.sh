# on: host 6.1 6.12 newest arm64
# inside: host
# Return probes replace the return addresses of inner() and outer().
start='main __libc_start_call_main __libc_start_main _start '
spile -c "$PROGRAMS/stacks plain" -e '
	probe process.function("leaf"), process.function("inner").return,
	      process.function("outer").return { print_ubacktrace() }'
frames_are "leaf inner outer ${start}inner outer ${start}outer $start"
err_is
