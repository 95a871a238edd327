# on: host arm64 [6.1]
# inside: host
# Each thread has its own value of a thread-local variable, in every model, and in a mark's operand.

# reads FILE COMMAND
reads() {
	echo "$1"
	spile -c "$2" -e "probe process(\"$1\").function(\"look\").call { println(\$own, \" \", \$row[1]) }
		probe process(\"$1\").mark(\"passed\") { println(\$arg1, \" \", \$arg2, \" \", \$arg3) }"
	out_is '11 6' '11 7 8' '22 6' '22 7 7'
}

for program in locals locals-static locals-clang; do
	# clang describes no thread-local variable on aarch64.
	[ "$ARCH:$program" = aarch64:locals-clang ] || reads "$PROGRAMS/$program" "$PROGRAMS/$program"
done
for library in "$PROGRAMS"/liblocals*.so; do
	case $MACHINE:$library in 6.1:*-large.so | host:*) ;; 6.1:* | *-clang.so) continue ;; esac
	reads "$library" "$PROGRAMS/locals $library"
done

# The second library takes over the index of the first, whose block the thread still has.
for library in "$PROGRAMS"/liblocals*-large.so; do
	cp "$library" second.so
	spile -c "$PROGRAMS/locals $library ./second.so" -e 'probe process("./second.so").function("set") {
		try { println($own) } catch (why) { println(why) }
	}'
	out_counts 2 'has not used the library'
done
[ "$MACHINE" = host ] || exit 0

source=$TESTS/programs/locals.c
mkdir -p include/sys
cp /usr/include/*/sys/sdt*.h include/sys
check musl-gcc -Iinclude -g -O2 -o musl "$source"
check musl-gcc -Iinclude -g -O2 -static -DALONE -o musl-static "$source"
reads ./musl ./musl
reads ./musl-static ./musl-static
for flags in -mtls-dialect=gnu -mtls-dialect=gnu2 -fvisibility=hidden; do
	check musl-gcc -Iinclude -g -O2 -shared -fPIC -DLIBRARY $flags -o libmusl.so "$source"
	reads ./libmusl.so './musl ./libmusl.so'
done

# A library that never uses its own variable has no relocation that leads to it.
echo '__thread long first = 1, theirs; void look(void) {}' >unused.c
echo 'extern __thread long theirs; void look(void); int main(void) { theirs = 9; look(); }' >user.c
check cc -g -O2 -shared -fPIC -o libunused.so unused.c
check cc -o user user.c "$PWD/libunused.so"
spile -c ./user -e 'probe process("./libunused.so").function("look") { println($theirs) }'
out_is 9
