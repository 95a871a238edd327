/* Exits with 0 at the 20th signal of a timer, whose handler outlasts its period. */
// build path-starved on x86_64: -static
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile int ticks;

static void on_timer(int signal)
{
	(void)signal;
	if (++ticks == 20)
		_exit(0);
	nanosleep(&(struct timespec){ .tv_nsec = 3 * 1000 * 1000 }, NULL);
}

int main(void)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_timer }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	/* If the signal stays blocked, this runs out after some seconds. */
	for (volatile long spins = 0; spins < 5000000000; spins++)
		continue;
	return 1;
}
