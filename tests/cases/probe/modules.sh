# on: 6.12 newest arm64
# timeout: 300
# shellcheck source=/dev/null
. "$TESTS/harness/events.sh"

# A module's name, its path and its debug file's path give one definition.
spile probe -m brd -L brd_submit_bio
number=$(sed -n 's|^ *\([1-9][0-9]*\)  drivers/block/brd.c:.*|\1|p' out | head -n 1)
spec="brd_submit_bio:$number size=bio->bi_iter.bi_size"
spile probe -m brd -D "$spec"
out_has "^p:probe/brd_submit_bio_L$number brd:brd_submit_bio\+[0-9]+ size=\+[0-9]+\(%[a-z0-9]+\):u32$"
mv out by-name
folder=lib/modules/$(uname -r)/kernel/drivers/block
for file in "/$folder"/brd.ko* "/usr/lib/debug/$folder/brd.ko"; do
	spile probe -m "$file" -D "$spec"
	out_is_file by-name
done

# An event may be added before its module is loaded.
rmmod brd 2>/dev/null
spile probe -m brd -n "$spec"
spile probe -m brd -a "$spec"
make_ram_disk
spile probe -l
out_has "brd_submit_bio_L$number +\(on brd_submit_bio:$number@drivers/block/brd.c in brd with size\)"
record probe dd if=/dev/zero of="$disk" bs=8192 count=1 oflag=direct
out_counts 1 "^brd_submit_bio_L$number: size=8192$"

# An event finds a module's global by its symbol, which not every kernel keeps.
if grep -q ' rd_nr.\[brd\]' /proc/kallsyms; then
	spile probe -m brd -a 'disks=brd_submit_bio rd_nr'
	record probe dd if=/dev/zero of="$disk" bs=8192 count=1 oflag=direct
	out_has "^disks: rd_nr=$(cat /sys/module/brd/parameters/rd_nr)$"
else
	spile_fails probe -m brd -a 'disks=brd_submit_bio rd_nr'
	err_has 'no symbol to find it by'
fi
