# on: newest [6.12 6.1]
# However spile ends, nothing stays armed in the kernel, and its command is not left stopped.
hooks() { cat /sys/kernel/debug/kprobes/list /sys/kernel/tracing/enabled_functions | wc -l; }
programs() { cat /proc/[0-9]*/fdinfo/* 2>/dev/null | grep -c '^prog_tag'; }
is_clean() { [ "$(hooks)" = 0 ] && [ "$(programs)" = 0 ]; }
is_gone() { ! grep -qs '^State:.*[RSTD] ' "/proc/$1/status"; }
script='probe begin { println(target()) }
	probe kprobe.function("vfs_read"), syscall.close { if (pid() == 1) println("init") }
	probe timer.ms(20) { println("tick") }'
eventually is_clean

for ending in TERM:0 HUP:0 KILL:137; do
	spile_start -c 'sleep 600' -e "$script"
	eventually grep -q tick out
	check test "$(hooks)" -gt 0
	kill -"${ending%:*}" "$spile_pid"
	spile_wait "${ending#*:}"
	eventually is_clean
	command=$(head -n 1 out)
	[ "$ending" != KILL:137 ] || { file_has "/proc/$command/status" '^State:.S' && kill "$command"; }
	eventually is_gone "$command"
done

"$SPILE" -c 'sleep 600' -e "$script" 2>err | head -n 1 >out
err_is
eventually is_clean
eventually is_gone "$(cat out)"

spile_fails -o /dev/full -c 'sleep 600' -e "$script"
err_has 'No space left'
eventually is_clean
