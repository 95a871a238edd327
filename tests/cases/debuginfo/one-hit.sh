# on: host arm64 [6.1]
# One call is one hit, though a loop or an atomic instruction comes first, or a macro defines the function.
apart='drain drain_at_least_once drain_two_ways hold enter_triple'
inlined='drain_inlined drain_inlined_once drain_inlined_by_break body_triple checked_triple traced'
script='global calls, returns
	probe process.function(@1) { calls[ppfunc()]++ }
	probe process.function(@1).return { returns[ppfunc()] += @entry(1) }
	probe end { foreach (name in calls) println(name, " ", calls[name], " ", returns[name]) }'

builds='heads heads-O0 heads-O1 heads-O3 heads-Os'
[ "$MACHINE" = host ] || builds=heads
for build in $builds; do
	spile -c "$PROGRAMS/$build" -e "$script" '*@heads.c'
	for name in $apart; do out_has "^$name 4 4\$"; done
	for name in $inlined; do out_has "^$name 4 0\$"; done
	# A loop of the caller's that leads back to an inlined function calls it again.
	out_has '^take 20 0$' '^take_by_branch 40 0$' '^touch 20 0$'
done

for build in heads-clang heads-bare; do
	spile -c "$PROGRAMS/$build" -e "$script" '[dh]*[^s]'
	out_has '^drain 4 4$' '^drain_at_least_once 4 4$' '^hold 4 4$'
done

[ "$ARCH" = x86_64 ] || exit 0
# What an instruction that takes no uprobe has changed is never read in silence.
spile -c "$PROGRAMS/heads" -e 'probe process.function("hold") { println($count[0] > 0) }'
err_has '^WARNING: .*hold.* takes no uprobe, so the memory'
spile_fails -c "$PROGRAMS/heads" -e 'probe process.function("fetch_and_add") { println($amount) }'
err_has 'cannot probe .*fetch_and_add.*overwrites a register'

# The kernel would refuse this one only once the program had mapped it, and tell no one.
spile_fails -c "$PROGRAMS/parcels" -e 'probe process.function("stop_interrupts") { println(1) }'
err_has 'cannot probe .*stop_interrupts'
both='probe process.function("s[ht][io]p*").call { next }'
spile -w -c "$PROGRAMS/parcels" -e "$both"
err_has '^WARNING: skipped 1 of 2 probe sites, such as .*stop_interrupts'
spile_fails -W -c "$PROGRAMS/parcels" -e "$both"
