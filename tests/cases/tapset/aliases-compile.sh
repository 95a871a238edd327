# on: 6.1 6.12 newest arm64
# timeout: 400
# Every alias compiles with every variable that it has, and so does its .return if it has one.
. "$TESTS/aliases.sh"
for module in scsi_mod nfsd nfsv2 nfsv3 nfsv4; do
	check modprobe $module
done
excuses absent >excused
list_aliases '.*' >aliases
grep -Evx -f excused aliases >required
{
	cat required
	grep -Ex -f excused aliases | sed 's/$/?/'
	sed -n '/\.return$/!s/$/.return?/p' required
} >points
spile -L "$(paste -sd, points)"
cut -d' ' -f1 out >listed
grep -vxFf listed required >missing
file_is missing

# An alias that also serves with .return has its result only there.
awk 'NR == FNR { listed[$1]; next } !done[$1]++ {
	printf "probe %s { print(0", $1
	for (i = 2; i <= NF && $i !~ /^\$/; i++) {
		name = substr($i, 1, index($i, ":") - 1)
		if (!(name ~ /^ret(str)?$/ && ($1 ".return") in listed))
			printf ", %s", name
	}
	print ") }"
}' listed out >every.stp
file_has every.stp '^probe vfs.read .* bytes_to_read' '^probe nfs.fop.mmap.return .* retstr'
spile -p4 every.stp
# A .return that is made here, and is no alias itself, may be of a function that has inlined copies.
sed -i '/is also inlined in .*, where its return cannot be probed$/d' err
err_is
