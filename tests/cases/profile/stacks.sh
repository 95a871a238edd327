# on: host
# Every thread's stack is shown once, with equal ones grouped, and the process is left alone.
cat >stuck.c <<'END'
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
volatile int turns;
__attribute__((noipa)) void *wants_lock(void *none) { pthread_mutex_lock(&lock); return none; }
__attribute__((noipa)) void *spins(void *none) { for (;;) turns++; }
int main(void)
{
	pthread_t thread;
	pthread_mutex_lock(&lock);
	for (int i = 0; i < 101; i++) pthread_create(&thread, 0, i ? wants_lock : spins, 0);
	epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, -1); /* a debugger would interrupt it */
	puts("woken");
}
END
check gcc -g -O2 -pthread stuck.c -o stuck
./stuck >woken &
stuck=$!
all_wait() { [ "$(grep -ls futex /proc/$stuck/task/*/wchan | wc -l)" = 100 ] && grep -q poll /proc/$stuck/wchan; }
eventually all_wait
spile stacks $stuck
err_is
grep '^[0-9]' out | cut -d: -f1 >groups
file_is groups '1 thread waiting' '1 thread running' '100 threads waiting'
out_joined_has "^1 thread waiting: $stuck \\(stuck\\) .*do_epoll_wait\\+.* main\\+.* spins\\+.* futex_wait\\+.* wants_lock\\+"
spile stacks --lines $stuck
out_has ' wants_lock\+.* at .*stuck.c:6 '
file_is woken

spile profile --off-cpu -x $stuck -T 0.2 -o waits.html
file_has waits.html "\"title\":\"stuck, process $stuck\"" '"wants_lock"'
kill $stuck

python3 -c 'import time
def dozing(): print(flush=True); time.sleep(100)
dozing()' >dozes &
eventually test -s dozes
spile stacks $!
out_has '^    dozing at <string>:2 \[python\]$'

spile_fails stacks
err_has 'takes the ID of one process'
spile_fails stacks 99999999
err_has 'there is no process 99999999'
