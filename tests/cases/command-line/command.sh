# on: host 6.1 arm64
# -c starts its command after the begin probes, as the target, and ends the session with it.
spile -c "$PROGRAMS/ticks 2" -e 'probe begin { println("begin") }
	probe process.function("tick") { println($number, pid() == target()) }
	probe end { println("end") }'
out_is begin 01 11 end
err_is

spile -c "sh -c 'echo \"two  words\" \$\$ >said'" -e 'probe end { println("two  words ", target()) }'
out_is_file said

spile -c 'echo piped | cat >said' -e 'probe end { }' -w
file_is said piped
