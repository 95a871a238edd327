# on: host arm64
# inside: host
# A callee fires only for the calls that the named function makes.
spile -c "$PROGRAMS/values" -e '
	probe process.function("jump").callee("consume") { println(ppfunc(), " ", $value) }
	probe process.function("main").callee("many").return { println($return, " ", $j) }'
out_is '37 10' 'consume 1' 'consume 6' 'consume 9'

spile -c "$PROGRAMS/values" -e 'probe process.function("many") {
	%( arch == "x86_64" %? first = "rdi"; second = "esi" %: first = "x0"; second = "w1" %)
	println(register(first), u_register(second), registers_valid(), user_mode(), is_return())
	try { register("none") } catch (message) { println(message) }
}
probe process.function("many").return { println(is_return()); print_regs() }
probe end { println(registers_valid()); print_regs() }'
out_joined_has '^12110 there is no register called none 1 .*(RAX|x0 ): 0+25 .*0 $'
