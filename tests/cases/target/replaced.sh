# on: host
# inside: host
# A probed file is replaced before the session, or during it.
. "$TESTS/cases/target/common"

install_edition() {
	rm -f tenant libtenant.so.1*
	cp "$PROGRAMS/tenant$1" tenant
	cp "$PROGRAMS/libtenant$1.so" "libtenant.so.1.0$1"
	ln -s "libtenant.so.1.0$1" libtenant.so.1
}

start_and_upgrade() {
	install_edition ''
	./tenant load ./libtenant.so.1 touch started await go work 3 serve 2 run './tenant work 5' \
		touch finished >/dev/null &
	target=$!
	eventually test -s started
	install_edition -2
}

# The target has the old files, and its child the new.
start_and_upgrade
start_counting 'process("./tenant").function("work"), process("./libtenant.so.1").function("serve")' \
	'sprint(ppfunc(), @choose_defined($edition, 0))' -x $target
counted 'serve1 2' 'work1 3' 'work2 5'
err_is

start_and_upgrade
rm tenant
start_counting 'process("./tenant").library("libtenant.so.1").function("serve")' 0 -x $target
install_edition -2
counted '0 2'

# With no target a path is the file that is there now, and who runs an older one is told.
start_and_upgrade
spile probe -n -x ./tenant work
err_has "WARNING: no event will fire in process $target, which loaded .*/tenant before"
start_counting 'process("./tenant").function("work")' '$edition'
counted '2 5'
err_has "WARNING: calls are missed in process $target, which loaded .*/tenant before"

# A probe that only asks which program runs has the same trouble.
install_edition ''
cp "$PROGRAMS/tenant-2" new
spile -c "./tenant run 'mv new tenant && ./tenant'" -e 'probe process("./tenant").begin { println(1) }'
err_has 'tenant has been replaced'

count='global calls probe process("./plugin.so").function("serve") { calls++ } probe end { println(calls) }'
cp "$PROGRAMS/libtenant.so" plugin.so
cp "$PROGRAMS/libtenant-2.so" new.so
spile_fails -W -e "$count" \
	-c './tenant load ./plugin.so serve 2 run "mv new.so plugin.so" serve 1 load ./plugin.so serve 4'
out_is 'served 2' 'served 1' 'served 8' 3
err_has 'plugin.so has been replaced'

# Probes that stayed at their offsets would break the new code.
cp "$PROGRAMS/libtenant.so" plugin.so
spile -e 'probe process("./plugin.so").statement("serve@*:*") { println("hit") }' -c "./tenant \
	run 'cp $PROGRAMS/libtenant-2.so plugin.so' load ./plugin.so serve 4"
out_is 'served 8'
err_has 'plugin.so (is being|has been) overwritten'

# One file under two names is probed once.
ln tenant tenant-again
spile -c './tenant work 1' -e 'probe process("./tenant*").function("work") { println("hit") }'
out_is hit
