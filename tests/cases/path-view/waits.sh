# on: host
# A call's time leaves out its waits for the recorder, here one that is stopped for a second.
cat >work.c <<'END'
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
volatile int sink;
__attribute__((noipa)) void fresh(void) { sink++; }
__attribute__((noipa)) void handle(int recorder, int is_real) {
	if (kill(is_real ? recorder : getpid(), is_real ? SIGSTOP : 0) == 0 && is_real)
		fresh();
}
int main(void) {
	handle(getppid(), 0);
	printf("%d\n", getppid());
	fflush(stdout);
	handle(getppid(), 1);
	return 0;
}
END
check gcc -g -O1 -Wl,-z,now work.c -o work
is_stopped() { [ -s out ] && grep -q '^State:.T' "/proc/$(cat out)/status"; }

spile_start path record --time calls -- ./work
eventually is_stopped
sleep 1
kill -CONT "$(cat out)"
spile_wait 0

# The wait is in the call's range, and not in its time; also once the recording has been copied.
spile path split spile.path -d parts
for file in spile.path parts/*.path; do
	spile path calls --function handle --slowest 2 "$file"
	check awk '$1 == 2 { exit !($10 - $8 > 1 && ($3 == "us" || $3 == "ms" && $2 < 500)) }' out
	out_has '^ +2 '
done
