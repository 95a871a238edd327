# on: host
refused() {
	spile_fails probe -x "$PROGRAMS/parcels" -D "$1"
	out_is
	err_has "$2"
}

refused shop 'no function .* matches shop \(similar: ship'
refused ship:40 'no code at line \+40 \(lines near it'
refused ship+1 'no instruction of ship is known to begin'
refused ship+5000 'ship has only [0-9]+ bytes'
refused note%return 'note is always inlined'
refused 'ship;nothing*' 'no line of ship that has code matches'
refused 'ship numbr' "no variable 'numbr' .*similar: number"
refused 'ship area' "'area' is optimised out"
err_has 'it can be read at ship:[0-9]+, which is .*parcels.c:[0-9]+'
refused 'ship parcel->size' "'struct parcel' has no member 'size' \(similar: sides"
refused 'ship number->x' 'has no members'
refused 'ship parcel->steps[3]' 'only 3 elements'
refused 'ship parcel[0]' 'name one of its members'
refused 'ship number:string' "number is 'int', not a string"
refused 'ship private_count' 'thread-local'
refused 'ship%return number' "'number' is gone when ship returns"
refused 'count_atomically%return $retval' 'returns nothing'
refused 'ship $retval' 'only at FUNC%return'
refused 'ship $arg1' 'only at the entry of a kernel function'
refused 'ship %zz' 'no register %zz'
refused 'ship %si:string' 'write \+0\(%si\):string'
refused 'ship a=number a=label' 'already has a field called a'
refused 'ship number:int' "no type 'int'"
refused 'ship label@user' '@user is for probes in the kernel'
refused '%sdt_parcels:lost' 'no static probe .*similar: sent'

spile_fails probe
err_has 'nothing to do'
spile_fails probe -l -D ship
err_has '-l and -D do not go together'
spile_fails probe -Z
err_has 'no option -Z'
spile_fails probe -x "$PROGRAMS/parcels" --max-probes 1 -D note
err_has 'note has 2 sites'
spile_fails probe -k "$PROGRAMS/parcels" -D ship
err_has 'is not a kernel'
cp "$PROGRAMS/parcels" 'two words'
spile_fails probe -x './two words' -D ship
err_has 'no path with a blank'
spile probe --help
out_has '^Usage: spile probe'
