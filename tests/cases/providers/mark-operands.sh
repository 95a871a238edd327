# on: host
# inside: host
# A mark's operand may name a static variable that has a namesake, or a function's slot in the GOT.
cat >main.c <<'END'
#include <sys/sdt.h>
static volatile int count = 5;
int other(void);
int main(void) { STAP_PROBE2(shop, counted, count, &other); return other() != 9; }
END
echo 'static volatile int count = 9; int other(void) { return count; }' >other.c
check cc -g -O2 -o before other.c main.c
check cc -g -O2 -o after main.c other.c
for program in before after; do
	spile -c ./$program -e 'probe process.mark("counted") { println($arg1, " ", usymname($arg2)) }'
	out_is '5 other'
done
