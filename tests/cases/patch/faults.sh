# on: host arm64
# target: tests/patch-driver
# A moved instruction that faults can be retried. As with a uprobe, that is a second hit.
. "$TESTS/cases/patch/common"

drive -c "$victim faults" "$victim:entries:load_*"
out_lacks 'wrong|Child'
out_has '^= load_first 2$' '^= load_second [12]$'

# Where the stack has no room for the stub, the hit is counted as missed.
drive -c "$victim small-stacks" "$victim:entries:load_first"
out_lacks 'wrong|Child'
out_has '^missed [1-9]$'
same "$(awk '{ sum += $NF } END { print sum }' out)" 29

# A fault in a handler never reaches the program.
drive -c "$victim heir" "$victim:entries:step:fault"
out_is 'abandoned 1'

# Bytes that are kept for a uprobe are not touched.
drive -c "$victim heir" "$victim:entries:step" "$victim:entries:step:reserved"
out_is
err_has '^refused step .*breakpoint'
