# on: host
# A module is read however it is compressed.
system=$("$TESTS/harness/fetch-system" 6.1)
check cp "$(find "$system/usr/lib/debug" -name brd.ko)" .
check xz -0 -k brd.ko
check zstd -q brd.ko
check gzip -1 -k brd.ko
for module in brd.ko brd.ko.xz brd.ko.zst brd.ko.gz; do
	spile -r "$(basename "$system"/lib/modules/*)" --sysroot "$system" -L "module(\"$PWD/$module\").function(\"brd_submit_bio\")"
	out_has 'function\("brd_submit_bio@.*brd.c:[0-9]+"\) \$bio:struct bio\*'
done
