# on: host
# inside: host
# A program's variables may have the names of the hidden ones that the tapsets read registers by.
cat >program.c <<'END'
long add(long __arg2, long __rdi, long __result)
{
	return __arg2 + __rdi + __result;
}

int main(void)
{
	return add(1, 20, 300) != 321;
}
END
check gcc -g -O0 program.c -o program
spile -c ./program -e '
probe process.function("add") { printd(" ", $__arg2, $__rdi, long_arg(2), register("rdi"), $__arg3); println() }
probe process.function("add").return { printdln(" ", $__result, returnval()) }'
out_is '1 20 20 1 300' '300 321'
