# on: host
spile_fails -c "$PROGRAMS/ticks 1 3" -e 'probe end { println("end") }'
out_is end
err_has 'status 3'

spile_fails -c ./absent -e 'probe end { println("end") }'
err_has 'absent'

# A script that does not compile never starts its command.
spile_fails -c 'touch started' -e 'probe begin { missing() }'
check test ! -e started

# When the script ends first, so does the command.
spile -c 'sleep 600' -e 'probe timer.ms(20) { println(target()); exit() }' -w
eventually test ! -e "/proc/$(cat out)"
