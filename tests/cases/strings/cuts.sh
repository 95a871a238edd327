# on: host 6.1 arm64
# inside: host
# A string that does not fit is counted once, and one that fits or was to be shortened is not.
a30=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa

# cuts COUNT STATEMENTS, in which `full` just fits.
cuts() {
	for option in -w --in-kernel; do
		spile -w $option -DMAXSTRINGLEN=32 -e "global full = \"${a30}b\", seen
			probe oneshot { $2 }"
		counted "$1"
	done
}

counted() {
	if [ "$1" = 0 ]; then
		err_is
	else
		err_has "^WARNING: cut $1 strings? to MAXSTRINGLEN"
	fi
}

cuts 0 'printdln(" ", full . "", substr(full, 0, 30) . "c", sprintf("%31d", 1), sprintf("%s", full),
	sprintf("%.5s%.5s", full, full), text_str(full), text_strn(full, 4, 1), "'$a30'c",
	str_replace(full, "b", "c"), tokenize(full, "b"), sprintf("%#s", full))'
cuts 9 'printdln(" ", full . "c", sprintf("%32d", 1), sprintf("%-32s", ""), sprintln(full),
	str_replace(full, "b", "cc"), string_quoted(full), "'$a30'cc", "'$a30'" . "cc",
	sprintf("'$a30$a30'%s'$a30$a30'", full))'
cuts 1 's = full . "c"; s .= "d"; seen[s] = "e" . s
	foreach (key in seen) println(sprintf("%40s", text_str(key) . seen[key]))'
cuts 3 'for (i = 0; i < 3; i++) seen[full . sprint(i)]++'

spile -DMAXSTRINGLEN=32 -G "given=${a30}bc" -e "global given = \"\", first = \"${a30}bc\"
	probe oneshot { println(given . \"\", first . \"\", first . given) }"
counted 2

# reads COUNT EXPRESSION: of a program whose arguments have 31, 32 and 100 bytes.
reads() {
	spile -w -DMAXSTRINGLEN=32 -c "$PROGRAMS/ticks ${a30}b ${a30}bc $a30$a30${a30}0123456789 last" \
		-e "probe process.function(\"main\") { printdln(\" \", $2) }"
	counted "$1"
}

reads 0 'user_string($argv[1]), user_string_n($argv[3], 31), user_string_n($argv[1], 100),
	user_string_n_quoted($argv[3], 100, 3), user_buffer_quoted($argv[3], 100, 3), cmdline_arg(4),
	env_var("NO_SUCH_VARIABLE")'
out_is "${a30}b ${a30}a ${a30}b \"aaa\"... \"aaa\"... last "
reads 8 'user_string($argv[2]), user_string_n($argv[3], 32), user_string_quoted($argv[1]),
	user_string_quoted($argv[3]), user_buffer_quoted($argv[3], 100, 0), cmdline_str(),
	$argv[3]$, pp()'
