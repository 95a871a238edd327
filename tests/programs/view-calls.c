/*
 * Functions that leave in every way that a call tree must follow. With an argument it takes the
 * other way at one branch. A comment "runs N" gives the count of its line in a run with none.
 */
// build view-calls:
// build view-calls-O0: -O0
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile int sink;
static jmp_buf escape;

KEPT void leaf(void)
{
	sink++; /* runs 16 */
}

KEPT void loop(int count)
{
#pragma GCC unroll 1
	for (int i = 0; i < count; i++)
		leaf(); /* runs 11 */
	sink++;
}

/* At -O2 its loop begins at its first instruction. */
KEPT void spin(volatile int *left)
{
	while (--*left)
		continue;
}

KEPT void recurse(int depth)
{
	if (depth)
		recurse(depth - 1); /* runs 3 */
	else
		leaf(); /* runs 1 */
	sink++;
}

KEPT void tail(void)
{
	leaf();
}

KEPT void jump_out(void)
{
	longjmp(escape, 1);
}

KEPT void descend(void)
{
	jump_out();
	sink++; /* runs 0 */
}

KEPT void catch_jump(void)
{
	if (!setjmp(escape))
		descend();
	leaf();
	sink++;
}

KEPT void on_signal(int number)
{
	leaf();
	sink += number;
}

KEPT void take_signal(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	leaf();
	sink++;
}

KEPT void *in_thread(void *argument)
{
	loop(4);
	return argument;
}

KEPT void nap(void)
{
	usleep(50 * 1000);
	sink++;
}

KEPT void seldom(void)
{
	sink--; /* runs 0 */
}

int main(int argc, char **argv)
{
	volatile int left = 5;
	pthread_t thread;

	if (argc > 1) /* goes one way */
		seldom();
	loop(5);
	spin(&left);
	recurse(3);
	tail();
	catch_jump();
	take_signal();
	nap();
	pthread_create(&thread, NULL, in_thread, argv);
	pthread_join(thread, NULL);
	if (!fork()) {
		loop(2);
		_exit(0);
	}
	wait(NULL);
	return 0;
}
