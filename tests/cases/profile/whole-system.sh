# on: newest [6.12]
"$PROGRAMS/stacks" spin 100000 &
spile profile --format folded -T 1 -o -
out_has '^stacks;_start;.*;main;spin;'
out_lacks '^swapper'
