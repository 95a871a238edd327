# on: host 6.1 arm64
read_with() { spile -c "$PROGRAMS/readable" -e "probe process.function(\"offer\") { $1 }"; }

read_with 'a = $number_at
	printf("%d %d %d %x\n", user_char(a), user_short(a), user_int(a), user_long(a))
	printf("%d %d %d %x\n", user_int8(a), user_int16(a), user_int32(a), user_int64(a))
	printf("%x %x %x %x\n", user_uint8(a), user_uint16(a), user_uint32(a), user_uint64(a))
	printf("%x %x %d %d\n", user_ushort(a), user_ulong(a), user_int_warn(a), user_int_error(a))
	s = $text
	printdln("|", user_string_n(s, 3), strlen(user_string(s)), user_string_quoted(s),
		 user_string_n_quoted(s, 2), kernel_or_user_string_quoted(s))
	printdln("|", user_buffer_quoted(s, 6, 0), user_buffer_quoted(s, 6, 2), user_buffer_quoted_error(s, 1, 1))
	printdln("|", user_string_utf16($utf16), user_string_utf32($utf32), user_string_utf16($invalid, "no"),
		 user_string_quoted_utf16($utf16) == string_quoted("aé€😀"))'
out_is '-120 -30840 -2054781048 8182838485868788' '-120 -30840 -2054781048 8182838485868788' \
	'88 8788 85868788 8182838485868788' '8788 8182838485868788 -2054781048 -2054781048' \
	'a"b|4|"a\"b\n"|"a\""...|"a\"b\n"' '"a\"b\n\0c"|"a"...|"a"' 'aé€😀|aé€😀|no|1'
err_is

read_with 'printdln("|", user_int(8), user_long_warn(8), user_string(8, "no"), user_string_nofault(8),
		 user_string_quoted(8), user_buffer_quoted(8, 1, 0), user_string_n_warn(8, 1))
	try { println(user_int_error(8)) } catch { println("number") }
	try { println(user_string(8)) } catch { println("string") }
	try { println(user_string_utf16($invalid)) } catch (why) { println(substr(why, 0, 14)) }'
out_is '0|0|no||0x8|0x8|<unknown>' number string 'invalid UTF-16'
err_has '^WARNING.*0x0*8'
