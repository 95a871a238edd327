# on: 6.1
# A stranger that gets the ID of the target, or of a descendant, is not traced.
. "$TESTS/cases/target/common"
guest_only
cp "$PROGRAMS/tenant" .

./tenant await begin run './tenant work 1 touch child' work 1 &
target=$!
start_counting 'process("./tenant").function("work")' 0 -x $target
: >begin
wait $target
for id in $target "$(cat child)"; do
	until [ "$(cat finished 2>/dev/null)" = "$id" ]; do
		echo $((id - 1)) >/proc/sys/kernel/ns_last_pid
		./tenant work 100 touch finished
	done
done
counted '0 2'
