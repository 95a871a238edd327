# on: host 6.1
spile doctor
out_has '^ok  privileges +root$' '^ok  BPF ' '^ok  BTF ' '^ok  uprobes ' '^ok  lockdown '
same "$(grep -c '^NO ' out)" "$(grep -c '^ *fix: .' out)"
if [ -e /sys/bus/event_source/devices/kprobe ]; then
	out_has '^ok  kprobes '
else
	out_joined_has 'NO  kprobes .* fix: use a kernel with CONFIG_KPROBE_EVENTS=y'
fi
mv out plain
checks=$(grep -Ec '^(ok|NO) ' plain)
spile doctor --json
out_counts "$checks" '^\{"type":"check","name":"[^"]+","ok":(true.*"fix":null|false.*"fix":".+")\}$'
spile_fails doctor --bogus

if [ "$MACHINE" = host ]; then
	cp "$SPILE" ./spile
	chmod a+rx . spile
	setpriv --reuid=65534 --regid=65534 --clear-groups ./spile doctor >out
	same $? 1
	out_joined_has 'NO  privileges +not root.* fix: run spile with sudo +ok  lockdown'
else
	file_has plain '^ok  kernel debug info +/usr/lib/debug/'
	unshare -m sh -c 'mount -t tmpfs bare /usr/lib/debug && "$SPILE" doctor' >out
	out_joined_has "NO  kernel debug info .* fix: install the package linux-image-$(uname -r)-dbg"
fi
