# on: host arm64
# inside: host
program=$PROGRAMS/stacks hex='0x[0-9a-f]+'
line_of() { grep -n "$1" "$TESTS/programs/stacks.c" | cut -d: -f1; }
inlined=$(line_of 'the inlined call') call=$(line_of 'the call of it')

spile -c "$program plain" -e 'probe process.function("leaf") {
	print_ubacktrace_fileline(); print_ubacktrace_brief(); print(sprint_ubacktrace())
	printf("all %s|\n", ubacktrace())
	printf("some %s|\n", ucallers(1))
	printf("each %p %p|\n", ustack(0), ustack(1))
	printf("here %d %s\n", uaddr() == ustack(0) && addr() == uaddr(), probefunc())
	printf("caller %s\n", ucaller())
	print_usyms(ucallers(2)); print(sprint_ustack(sprintf("%p", uaddr())))
	at = ucaller_addr() - 1
	printf("names [%-8s] %s %s\n", usymname(at), usymdata(at), umodname(at))
	printf("lines %s %s %s\n", usymfile(at), usymline(at), usymfileline(at))
	printf("unknown %s %s\n", usymname(16), usymfileline(16))
	try { println(ustack(50)) } catch (message) { println(message) }
	try { println(umodname(16)) } catch (message) { println(message) }
	print_backtrace()
}
probe end { print_ubacktrace() }'
err_is
out_has "^ $hex : folded_in \\(inlined\\) at .*stacks.c:$inlined\$" \
	"^ $hex : inner\\+$hex/$hex at .*stacks.c:$call \\[$program\\]\$" \
	"^outer\\+$hex\$" "^outer\\+$hex \\[stacks\\]\$" "^__libc_start_main\\+$hex \\[libc.so.6\\]\$" \
	"^all ($hex ){7}\\|\$" '^here 1 leaf$' "^caller inner $hex\$" \
	"^ $hex : outer\\+$hex/$hex \\[$program\\]\$" \
	"^names \\[inner   \\] inner\\+$hex/$hex \\[$program\\] $program\$" \
	"^lines .*stacks.c $inlined .*stacks.c:$inlined\$" '^unknown 0x10 0x10$' \
	'^the user stack has no frame 50$' '^no file is mapped at 0x10$' \
	'^<no kernel backtrace: ' '^<no user backtrace: '
out_counts 2 "^leaf\\+$hex \\[stacks\\]\$"
same "$(sed -n 's/^some //p' out)" "$(sed -n 's/^each //p' out)"

spile -c "$program context" -e 'probe process.function("show_context") { print_ubacktrace($pc, $sp, $fp) }'
frames_are 'parked .*'

spile -c "$PROGRAMS/mangled" -e 'probe process.function("leaf") { print_ubacktrace_brief() }'
out_has '^demo::engine::start\+' '^shapes::Box<int>::open(\(int\))?\+' '^__libc_start_main\+'
