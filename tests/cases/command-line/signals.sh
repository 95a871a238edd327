# on: host 6.1
# Ctrl-C and SIGTERM run the end probes.
for signal in INT TERM; do
	spile_start -e 'probe begin { println("ready") } probe end { println("end") }'
	eventually grep -q ready out
	spile_stop $signal
	out_is ready end
done
