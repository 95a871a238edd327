# on: 6.1 arm64
# shellcheck source=/dev/null
. "$TESTS/harness/events.sh"

values='number label:string parcel->name parcel->centre->y parcel->steps parcel->sides
	parcel->weight shipped carrier:string'
for variant in parcels parcels-O0 parcels-fixed; do
	spile probe -x "$PROGRAMS/$variant" -a "ship $values" -a 'line=ship:5 area' \
		-a 'ship%return $retval'
	out_has '^  probe_parcels:line +\(on ship:5 in .* with area\)$'
	record probe_parcels "$PROGRAMS/$variant" 2
	constant='label="fragile" name="crate" y=7 steps={10,-20,30} sides=9 weight=500'
	out_is "ship: number=0 $constant shipped=0 carrier=\"barge\"" 'line: area=12' \
		'ship__return: arg1=-1' \
		"ship: number=1 $constant shipped=1 carrier=\"barge\"" 'line: area=13' \
		'ship__return: arg1=-2'
	spile probe -l
	out_has ':ship +\(on ship@.*parcels.c in /.* with number label ' ':line .*ship:5@.*parcels.c' \
		':ship__return +\(on ship%return@.*parcels.c in '
	spile probe -d 'probe_parcels:*'
	out_counts 3 '^Removed event: probe_parcels:'
done

# An inline's calls, a mark behind a semaphore, and returns from deeper than the kernel's own go.
spile probe -x "$PROGRAMS/parcels" -a own:note=note -a 'own:sent=%sdt_parcels:sent' \
	-a 'own:up=descend%return $retval'
record own "$PROGRAMS/parcels" 3
out_counts 6 '^note:'
out_counts 3 '^sent: arg1=[012] arg2=-5$'
out_counts 101 '^up:'
out_has '^up: arg1=1$' '^up: arg1=101$'

spile probe -x "$PROGRAMS/events-throw" -a 'thrown:half=risky::halve%return $retval'
record thrown "$PROGRAMS/events-throw"
same "$(sort out | tr '\n' ' ')" 'half: arg1=2 half: arg1=5 '

# Names that are taken, dry runs, and events in use.
spile probe -d '*' -x "$PROGRAMS/parcels" -a ship
spile_fails probe -x "$PROGRAMS/parcels" -n ship
err_has 'probe_parcels:ship exists already'
spile probe -x "$PROGRAMS/parcels" -f ship
out_has 'probe_parcels:ship_1 '
spile probe -n -d 'ship*'
out_counts 2 '^Would remove'
echo 1 >"$tracing/events/probe_parcels/ship/enable"
spile_fails probe -d 'ship*'
err_has 'probe_parcels:ship is in use'
out_is 'Removed event: probe_parcels:ship_1'
echo 0 >"$tracing/events/probe_parcels/ship/enable"
spile_fails probe -d shop
err_has 'no event shop'
spile probe -d ship
spile probe -x "$PROGRAMS/parcels" -n ship:5
out_has '^Would add new event:'
no_events_are_left

# The kernel would take this definition, and then never fire it. The other probe is taken back.
if [ "$ARCH" = x86_64 ]; then
	for action in -n -v; do
		spile_fails probe -x "$PROGRAMS/parcels" $action -a ship -a stop_interrupts
		err_has 'stop_interrupts\+0: the kernel cannot step over'
	done
	no_events_are_left
fi
