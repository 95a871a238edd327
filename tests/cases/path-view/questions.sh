# on: host
# A recording tells how a program crashed, which call was slow, and where two runs part.
cat >work.c <<'END'
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
volatile int sink;
#define KEPT __attribute__((noipa))
KEPT void rare(void) { usleep(200000); sink++; }
KEPT void common(void) { sink++; }
KEPT void spin(int turns) { while (turns--) common(); }
KEPT void handle(int is_odd) {
	if (is_odd)
		rare();
	common();
	sink++;
}
KEPT void *idle(void *none) { for (;;) usleep(1000); return none; }
int main(int count, char **words) {
	int odd = atoi(words[1]);
	spin(atoi(words[2]));
	for (int i = 0; i < 50; i++) handle(i == odd);
	if (count > 3) { pthread_create(&(pthread_t){ 0 }, 0, idle, 0); usleep(20000); spin(9); *(volatile int *)0 = 0; }
	return 0;
}
END
check gcc -g -O1 -pthread work.c -o work
record() { spile path record -o "$1" -- ./work "$2" "$3"; }
record plain -1 10
record again -2 10
record odd 30 10
record longer 30 1500000

spile path diff --object work plain again
out_is
spile_exits 1 path diff --object work plain odd
out_joined_has '^They part first here: +handle\+0x[0-9a-f]+ at [^ ]*work.c:10 \[work\] +main\+[^ ]* at [^ ]*work.c:19 '
out_has '^They part 1 time in all' '^ +2 +1  rare \[work\]$'
out_lacks ' common \['

# The loop is longer than the look-ahead, and all after it is matched again.
spile_exits 1 path diff --object work odd longer
out_has '^    spin\+' '^They part 1 time in all' '^Only in odd: nothing$' '^ +1499990 +1499990  common '
spile_exits 1 path diff --object work longer plain
out_has '^They part 2 times in all'
spile_exits 2 path diff plain absent
spile_exits 2 path diff plain
spile_exits 2 path diff --wrong plain odd

spile path calls --function handle --slowest 3 odd
out_counts 3 ' handle '
same "$(awk 'NR == 2 { print $1, $3 }' out)" '31 ms'
# shellcheck disable=SC2046
spile path calls --object work $(sed -n '2s/.* --tid/--tid/p' out) odd
out_has '^ +1 .* handle ' '^ +1 .* rare ' '^ +1 .* common '
spile path diff --function handle odd
out_has '^Slowest: .* ms in call 31 of handle$' 'work.c:10 ' ' 1  rare '
spile_exits 2 path diff --function rare odd
err_has 'only one call'
spile_fails path calls --slowest 3 odd

for length in 1 7 400000; do
	"$SPILE" path show --object work longer | grep -v '^#' | tail -n $length >expected
	spile path show --object work --tail $length longer
	grep -v '^#' out >last
	files_match expected last
done

spile_exits 139 path record -o crash -- ./work -1 10 crash
spile path show --tail 12 crash
out_counts 12 '^[0-9]'
out_has 'signal SIGSEGV' '<spin\+0x[0-9a-f]+> ret'
same "$(grep -o ' [0-9]*/[0-9]* ' out | sort -u | wc -l)" 1
