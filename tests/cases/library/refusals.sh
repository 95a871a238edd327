# on: host
# inside: host
refused() {
	spile_fails -g -p4 -e "probe $1 { $2 }"
	err_has "$3"
}

refused begin 'set_kernel_int(1, 2)' "set_kernel_int\(\) is refused: .*kernel's memory"
refused begin 'set_user_string(1, "a")' 'set_user_string\(\) is refused: .*traced process'
refused begin 'set_u32_arg(1, 2)' 'set_u32_arg\(\) is refused'
refused begin 'mdelay(1)' 'mdelay\(\) is refused: .*stalls'
refused begin 'panic("a")' 'panic\(\) is refused'
refused begin 'raise(9)' 'raise\(\) is refused: .*signals'
refused begin 'printk(1, "a")' 'printk\(\) is refused'
refused "process(\"$PROGRAMS/readable\").function(\"offer\")" '$text = 0' 'never writes'
refused begin 'println(@const("THREAD_SIZE"))' 'THREAD_SIZE.* is not known'

# The names are still free for a script's own functions.
spile -e 'function panic(why) { println(why) } probe oneshot { panic("mine") }'
out_is mine
