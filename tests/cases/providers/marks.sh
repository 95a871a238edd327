# on: host 6.1 6.12 newest arm64
# inside: host
for program in marked marked-O0; do
	spile -c "$PROGRAMS/$program" -o marks -e '
	probe process.mark("opened") { printdln(" ", $$provider, $$name, ppfunc()) }
	probe process.provider("shop").mark("item-sold") { printdln(" ", $arg1, $arg2, $arg3, $arg4, $arg5 >> 40, user_string($arg6)) }
	probe process.mark("guarded") { println($$parms) }'
	file_is marks 'shop opened main' '0 10 -1 65535 1 apple' '1 20 -1 65535 1 apple' 'arg1=0x28'
	out_is on
	[ "$MACHINE" = host ] || break
done

# A semaphore is raised only for its own mark.
spile -c "$PROGRAMS/marked" -e 'probe process.mark("opened") { next }'
out_is off
script_refused "probe process(\"$PROGRAMS/marked\").mark(\"opend\") {}" "no mark 'opend'.*opened"
