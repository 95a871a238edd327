# on: host 6.1 6.12 newest arm64
# inside: host
# A page that is not mapped yet is read from its file, or as zeros. A bad address stays bad.
spile -c "$PROGRAMS/untouched" -e '
probe syscall.faccessat, syscall.faccessat2 {
	if (pid() == target() && $dfd == 77)
		printdln(" ", pathname, user_string($filename, "unread"), user_string_n($filename, 8, "unread"))
}'
sed 's/^0x[0-9a-f]* /ADDRESS /' out >paths
across='"/across/two/pages" /across/two/pages /across/'
file_is paths '"/in/a/file" /in/a/file /in/a/fi' "$across" "$across" '"/far/away" /far/away /far/awa' \
	'""  ' '""  ' '""  ' 'ADDRESS unread unread' 'ADDRESS unread unread'

spile -c "$PROGRAMS/untouched" -e 'global seen
probe process.function("look") {
	if (!seen++)
		printdln(" ", $data->middle, $constants[131072], $zeros[131072])
	try { printf("%s: %x %x\n", user_string($what), user_uint64_error($at), user_char($at + 1)) }
	catch { println(user_string($what), ": unread") }
}'
out_is '1234 55 0' 'file: 69662f612f6e692f 69' 'across: 2f73736f7263612f 61' \
	'written file: 2f73736f7263612f 61' 'far in written file: 6177612f7261662f 66' 'anonymous: 0 0' \
	'written anonymous: 0 0' 'shared: 0 0' 'past the file: unread' 'forbidden: unread'
[ "$MACHINE" = host ] || exit 0

# The program's own data is read even if its file has left the page cache.
cp "$PROGRAMS/untouched" cold
check dd of=cold oflag=nocache conv=notrunc,fdatasync count=0 status=none
spile -c ./cold -e 'probe process.function("main") { println($data->middle) }'
out_is 1234

# So is that of a command that has no probe in it.
check dd if="$PROGRAMS/narrow" of=narrow bs=4k conv=fsync status=none
chmod +x narrow
check dd if=narrow iflag=nocache bs=4k skip=2 count=0 status=none # its constants, and not its code
spile -c ./narrow -e 'probe syscall.openat { if (execname() == "narrow") println(filename) }'
out_is '"/no/such/file"'
