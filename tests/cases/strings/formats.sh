# on: host 6.1 arm64
# printf and sprintf give the same bytes in both executors, and C's where the conversion is C's too.
count=120
[ "$MACHINE" = host ] && count=${FORMAT_COUNT:-1500}
awk -v seed="${FORMAT_SEED:-20250}" -v count="$count" -f "$TESTS/cases/strings/formats.awk" >a.stp
sh in-c.sh >in-c
check [ -s in-c ]

for option in -w --in-kernel; do
	spile -w -DMAXACTION=1000000 $option a.stp
	err_is
	tr -d '\000' <out >bytes
	LC_ALL=C sed '/^half way$/,$d' bytes >printed
	LC_ALL=C sed '1,/^half way$/d' bytes >made
	files_match printed made
	same "$(LC_ALL=C grep -acxFf in-c printed)" "$(grep -c '' in-c)"
	[ -e first ] || cp out first
	check cmp first out
done
