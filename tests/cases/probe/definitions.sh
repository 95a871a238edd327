# on: host
program=$PROGRAMS/parcels
define() { spile probe -x "$program" -D "$@"; }
offset=$(nm "$program" | sed -n 's/^0*\(.*\) T ship$/0x\1/p')

define 'ship number label:string parcel->centre->y first=parcel->steps[1] parcel->sides'
out_is "p:probe_parcels/ship $program:$offset number=%di:s32 label=+0(%si):string \
y=+4(+16(%dx)):s32 first=+28(%dx):s16 sides=+24(%dx):b4@7/16"
err_is
define 'mine:done=ship%return $retval'
out_has "^p:mine/done $program:0x[0-9a-f]+ %ax:s32\$"
returned=$(sed 's/.*:\(0x[0-9a-f]*\) .*/\1/' out)
same "$(od -An -tx1 -N1 -j $((returned)) "$program")" ' c3'

# A program's return address is never replaced, so a tail call has no result. That is told.
spile probe -x "$PROGRAMS/returns" -D 'hand_over%return'
out_lacks '^r'
out_counts 2 '^p:'
err_has 'WARNING.*tail call'
spile probe -x "$PROGRAMS/heads" -D drain
err_has 'WARNING: a loop leads back to the event in drain'
spile probe -x "$program" -D count_atomically
err_has 'WARNING: the event in count_atomically comes just after'
define 'ship parcel->name parcel->steps parcel->weight:x parcel->corner.x parcel->centre->x'
out_has ' name=\+0\(%dx\):string steps=\+26\(%dx\):s16\[3\] weight=\+32\(%dx\):x64 x=\+8.* x_1=\+0'
define 'ship $params +8(%rsp):u16 who=$comm'
out_has ' number=%di:s32 label=%si:x64 parcel=%dx:x64 \+8\(%sp\):u16 who=\$comm$'

# Each spelling of a line comes to the same place.
define ship:5
out_has '^p:probe_parcels/ship_L5 '
place=$(cut -d' ' -f2 out)
line=$(grep -n 'sink += area' "$TESTS/programs/parcels.c" | cut -d: -f1)
for point in ship@parcels.c:5 ship:5@parcels.c "parcels.c:$line" 'ship;sink+=area*' \
	'programs/parcels.c;*label\[0]*' "${place#*:}" "ship+$((${place#*:} - offset))"; do
	define "$point"
	same "$(cut -d' ' -f2 out)" "$place"
done

# The copies of an inline share one event, and the words of a probe may be separate arguments.
define note
out_counts 2 '^p:probe_parcels/note '
spile probe "$program" -D ship number
out_has ' number=%di:s32$'
define 'ship' -D 'ship label'
out_has '/ship ' '/ship_1 .* label='

define 'ship number:u64'
err_has 'number has 32 bits'
define 'by_value point.y'
out_has ' y=%di:b32@32/64$'
err_has 'without a sign'
define '%sdt_parcels:sent'
out_has '^p:sdt_parcels/sent .*\(0x[0-9a-f]+\) arg1=%[a-z0-9]+:s32 arg2=\\-5:s64$'

# Room for patching comes before where the DWARF says that a function begins. It is one site still.
spile probe -x "$PROGRAMS/parcels-padded" -D 'ship number' -D 'ship%return $retval'
offset=$(nm "$PROGRAMS/parcels-padded" | sed -n 's/^0*\(.*\) T ship$/0x\1/p')
ret=$(objdump --disassemble=ship "$PROGRAMS/parcels-padded" | sed -n 's/^ *\(.*\):.*\tret *$/0x\1/p')
out_counts 2 .
out_has "^p.*:$offset number=%di:s32$" "^p.*__return .*:$ret %ax:s32$"
