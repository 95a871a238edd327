# on: host 6.1 6.12 arm64
# A string on a page that is not mapped yet is read from its file. Where that might be wrong, it is not.
spile -c "$PROGRAMS/untouched" -e '
probe syscall.faccessat, syscall.faccessat2 {
	if (pid() == target() && $dfd == 77)
		printdln(" ", pathname, user_string($filename, "unread"), user_string_n($filename, 8, "unread"))
}'
sed 's/^0x[0-9a-f]* /ADDRESS /' out >paths
file_is paths '"/in/a/file" /in/a/file /in/a/fi' '"/across/two/pages" /across/two/pages /across/' \
	'ADDRESS unread unread' 'ADDRESS unread unread'
