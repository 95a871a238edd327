# on: host
# inside: host
# Names that a traced file or process chose never reach a terminal with their control characters.
escape=$(printf '\033')
program="./a${escape}[2Jb"
cp "$PROGRAMS/ticks" plain
LC_ALL=C sed "s/tick\\x00/t${escape}ck\\x00/g; s/number\\x00/nu${escape}ber\\x00/g" plain >"$program"
chmod +x "$program"
is_harmless() {
	check test -s "$1"
	file_counts out 0 "$escape"
	file_counts err 0 "$escape"
}

spile -L "process(\"$program\").function(\"t*ck\")"
is_harmless out
spile_fails -e "probe process(\"./a*b\").function(\"tack\") { println(1) }"
is_harmless err
spile_fails -e 'probe process("./a*b").function("t*ck") { println($numbr) }'
is_harmless err
spile -c "'$program'" -e 'probe process.function("t*ck") { print_ubacktrace_fileline(); println(usymdata(uaddr())) }'
is_harmless out
spile -t -c "'$program'" -e 'global n probe process.function("t*ck") { n[execname()]++ }'
is_harmless out
spile profile --format folded -F 999 -o out -c "'$program' 100000000"
is_harmless out
spile probe -x "$program" -F
is_harmless out
spile probe -x "$program" -V 't*ck'
is_harmless out
spile path record -o recording -- "$program"
for view in show calls coverage; do
	spile path $view recording
	is_harmless out
done
