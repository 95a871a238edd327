# on: host
# inside: host
# Functions that were folded into one are found by each name, with a warning. Aliases need none.
cat >main.c <<'END'
#include <stdio.h>
#define KEEP __attribute__((noinline))
#define WORK(k) { for (int i = 0; i < n; i++) { sink += n * k; if (sink == 77) printf("%d %d\n", n, i); \
	if (sink == 99) printf("%d\n", n * i); } return sink; }
volatile int sink;
static KEEP int left(int n) WORK(1000)
static KEEP int right(int n) WORK(1000)
int north(int n) WORK(2000)
int south(int n) WORK(2000)
static KEEP long up(int n) { return sink = n * 3 + 1; }
static KEEP long down(int n) { return sink = n * 3 + 1; }
KEEP int alone(int n) { return sink = n * 5; }
int nickname(int) __attribute__((alias("alone")));
int main(int one, char **arguments)
{
	up(one), down(one + 1);
	sink = left(one + 2) + right(one + 3), sink = north(one + 4), sink = south(one + 5);
	return !nickname(one + 6);
}
END

hits() {
	spile -c ./program -e "probe process.function(\"$1\") { println(int_arg(1)) }"
	sort -o out out
}

# are_one NAME NAME NUMBER NUMBER
are_one() {
	for name in "$1" "$2"; do
		hits "$name"
		out_is "$3" "$4"
		err_has "($1 and $2|$2 and $1) (share|may have been folded)"
	done
}

for build in 'gcc -O2' 'gcc -O1 -fuse-ld=gold -Wl,--icf=all' \
	'clang -O1 -fno-inline -fuse-ld=lld -Wl,--icf=all'; do
	# shellcheck disable=SC2086
	check $build -g -ffunction-sections main.c -o program
	are_one up down 1 2
	are_one left right 3 4
	are_one north south 5 6
	hits '*th'
	out_is 5 6
	for name in alone nickname '[an][li]*e'; do
		hits "$name"
		out_is 7
		err_is
	done
done
check strip --strip-debug program
are_one north south 5 6
check gcc -g -O2 -flto main.c -o program
are_one up down 1 2

# Two equal wrappers are folded with each other, and not with what they call.
cat >main.c <<'END'
volatile int sink;
__attribute__((noipa)) int work(int n) { return sink = n; }
int first(int n) { return work(n); }
int second(int n) { return work(n); }
int (*volatile pointer)(int) = second;
int main(void) { return !(work(1) && pointer(2)); }
END
check gcc -g -O2 main.c -o program
hits second
out_is 2
hits work
out_is 1 2
err_is
