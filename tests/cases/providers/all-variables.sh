# on: host 6.1
# inside: host
# -L and $$vars ask a provider for parameters and locals together.
spile -L 'kernel.trace("sched_switch")'
out_has '\$prev:struct task_struct'
spile -L syscall.close
out_has '\$fd:'
spile -L "process(\"$PROGRAMS/marked\").mark(\"guarded\")"
out_has '\$arg1:long'
spile -c "$PROGRAMS/marked" -o marks -e 'probe process.mark("guarded") { println($$vars) }'
file_is marks 'arg1=0x28'
