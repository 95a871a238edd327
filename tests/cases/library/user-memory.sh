# on: host 6.1 newest arm64
# inside: host
read_with() { spile -c "$PROGRAMS/readable" -e "probe process.function(\"offer\") { $1 }"; }

read_with 'a = $number_at
	printf("%d %d %d %x\n", user_char(a), user_short(a), user_int(a), user_long(a))
	printf("%d %d %d %x\n", user_int8(a), user_int16(a), user_int32(a), user_int64(a))
	printf("%x %x %x %x\n", user_uint8(a), user_uint16(a), user_uint32(a), user_uint64(a))
	printf("%x %x %d %d\n", user_ushort(a), user_ulong(a), user_int_warn(a), user_int_error(a))
	printf("%d %d %d %d %d %x\n", user_char_error(a), user_short_error(a), user_int8_error(a),
	       user_int16_error(a), user_int32_error(a), user_int64_error(a))
	printf("%x %x %x %x %x\n", user_uint8_error(a), user_uint16_error(a), user_uint32_error(a),
	       user_ushort_error(a), user_ulong_error(a))
	printf("%d %d %x %x\n", user_char_warn(a), user_short_warn(a), user_ushort_warn(a), user_ulong_warn(a))
	s = $text
	printdln("|", user_string2(s + 5, "no"), user_string_warn(s + 5), user_string2_warn(s + 5, "no"),
		 user_string_n2(s, 2, "no"), user_string_n_nofault(s, 3))
	printdln("|", user_string_quoted_utf32($utf32) == string_quoted("aé€😀"),
		 kernel_or_user_string_quoted_utf16($utf16) == string_quoted("aé€😀"))
	printdln("|", user_string_n(s, 3), strlen(user_string(s)), user_string_quoted(s),
		 user_string_n_quoted(s, 2), kernel_or_user_string_quoted(s))
	printdln("|", user_buffer_quoted(s, 6, 0), user_buffer_quoted(s, 6, 2), user_buffer_quoted_error(s, 1, 1))
	printdln("|", user_string_utf16($utf16), user_string_utf32($utf32), user_string_utf16($invalid, "no"),
		 user_string_quoted_utf16($utf16) == string_quoted("aé€😀"))'
out_is '-120 -30840 -2054781048 8182838485868788' '-120 -30840 -2054781048 8182838485868788' \
	'88 8788 85868788 8182838485868788' '8788 8182838485868788 -2054781048 -2054781048' \
	'-120 -30840 -120 -30840 -2054781048 8182838485868788' '88 8788 85868788 8788 8182838485868788' \
	'-120 -30840 8788 8182838485868788' 'c|c|c|a"|a"b' '1|1' \
	'a"b|4|"a\"b\n"|"a\""...|"a\"b\n"' '"a\"b\n\0c"|"a"...|"a"' 'aé€😀|aé€😀|no|1'
err_is

read_with 'printdln("|", user_int(8), user_long_warn(8), user_string(8, "no"), user_string_nofault(8),
		 user_string_quoted(8), user_buffer_quoted(8, 1, 0), user_string_n_warn(8, 1))
	printdln("|", user_char_warn(9), user_short_warn(10), user_ushort_warn(11), user_ulong_warn(12),
		 user_string_warn(13), user_string2_warn(14, "no"), user_string2(8, "no"),
		 user_string_n2(8, 1, "no"), user_string_n_nofault(8, 1), user_string_quoted_utf32(8))
	try { println(user_int_error(8)) } catch { println("number") }
	try { println(user_string(8)) } catch { println("string") }
	try { println(user_string_utf16($invalid)) } catch (why) { println(substr(why, 0, 14)) }'
out_is '0|0|no||0x8|0x8|<unknown>' '0|0|0|0||no|no|no||0x8' number string 'invalid UTF-16'
for address in 8 9 a b c d e; do err_has "^WARNING.*0x0*$address\\b"; done
