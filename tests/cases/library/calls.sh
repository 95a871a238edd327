# on: host 6.1 arm64
# inside: host
# A call's arguments by position, its result as text, and its stack from a string of addresses.
spile -c "$PROGRAMS/ticks 1" -e 'probe process.function("tick") {
	addresses = ucallers(1)
	print_ustack(addresses)
	print(sprint_usyms(addresses))
}'
frames_are 'tick main tick main '

spile -c "$PROGRAMS/negative" -e '
	probe process.function("refuse") {
		asmlinkage()
		fastcall()
		printf("%d %x %x %x %x %x\n", s32_arg(1), u32_arg(1), s64_arg(1), u64_arg(1), longlong_arg(1),
		       ulonglong_arg(1))
		println(ppfunc_full())
	}
	probe process.function("refuse").return { printdln("|", returnstr(1), returnstr(2)) }'
whole=81828384fffffffb
out_is "-5 fffffffb $whole $whole $whole $whole" 'disk::refuse(unsigned long)' '-2 (ENOENT)|-2 (ENOENT)'
