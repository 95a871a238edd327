# on: host
# A binary that has changed, a file that is cut or damaged, and mistakes in the command.
views='show calls coverage export'
mkdir -p "old$PWD"
cp "$PROGRAMS/view-calls-O0" 'my app'
cp 'my app' "old$PWD"
spile path record -- './my app'
spile path show --object 'my app' spile.path
out_counts 16 ' -> my\\x20app 0x[0-9a-f]+ <leaf\+0x0>$'
mv out before

# One byte of its code, under the same build ID.
offset=$((0x$(nm 'my app' | sed -n 's/ T leaf$//p')))
printf '\220' | dd of='my app' bs=1 seek=$offset conv=notrunc 2>/dev/null
for view in $views; do
	spile_fails path "$view" spile.path
	file_counts err 1 'my app has changed since it was recorded: its code differs'
	out_lacks leaf
done
spile_fails path show --instructions spile.path
out_has ' my\\x20app 0x[0-9a-f]+ <my\\x20app\+0x[0-9a-f]+> call \? -> ' 'gap: these instructions cannot be decoded'
cp "$PROGRAMS/view-calls" 'my app'
spile_fails path show spile.path
err_has 'has changed since it was recorded: its build ID was [0-9a-f]{40}'
rm 'my app'
spile_fails path show spile.path
err_has 'cannot open .*my app'
ln -s /usr /lib /lib64 old
spile path show --sysroot "$PWD/old" --object 'my app' spile.path
out_is_file before

spile path record -- "$PROGRAMS/view-calls"
"$SPILE" path show spile.path >whole
size=$(wc -c <spile.path)
head -c $((size - 40)) spile.path >cut.path
cp spile.path damaged.path
printf 'damage' | dd of=damaged.path bs=1 seek=$((size - 60)) conv=notrunc 2>/dev/null
for file in cut.path damaged.path; do
	for view in $views "split -d parts"; do
		# shellcheck disable=SC2086
		spile_fails path $view $file
		err_has "$file is incomplete"
	done
	spile_fails path show $file
	out_has '<leaf\+0x0>$'
	same "$(grep -v '^#' out | grep -cvxFf whole)" 0
done

refused() {
	pattern=$1
	shift
	spile_fails path "$@"
	err_has "$pattern"
	out_is
}
refused 'whole is not a recording' calls whole
refused 'whole is not a recording' coverage spile.path whole
refused 'needs a recording' show
refused 'only one recording' show spile.path spile.path
refused 'needs -d' split spile.path
refused 'calls has no option --json' calls --json spile.path
refused "--pid takes a process ID, not 'x'" show --pid 1,x spile.path
refused '--from takes a number of seconds' show --from soon spile.path
refused '--to is before --from' show --from 2 --to 1 spile.path
refused 'would be overwritten' export spile.path -o spile.path
refused 'cannot write /dev/full: No space' show spile.path -o /dev/full
refused 'cannot write no/where' calls spile.path -o no/where
