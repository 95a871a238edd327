/*
 * moves [crash]: code beside which a probe has a cheaper instruction to go on, or only seems to.
 * With an argument, peek() faults, and a handler ends the program.
 */
// build moves:
// build moves-O0: -O0
#include <signal.h>
#include <stddef.h>
#include <unistd.h>

static volatile long total;

__attribute__((noipa)) static void note(long number)
{
	total += number;
}

__attribute__((noipa)) static void relay(long number)
{
	long doubled = 2 * number; /* first */

	doubled += 1;  /* second */
	note(doubled); /* third */
	if (number & 1)
		doubled = 0; /* odd */
	note(doubled);	     /* joined */
}

__attribute__((noipa)) static void peek(const long *place)
{
	if (*place)
		note(1);
}

static void leave(int number)
{
	_exit(number != SIGSEGV);
}

int main(int argc, char **argv)
{
	signal(SIGSEGV, leave);
	for (long number = 0; number < 4; number++)
		relay(number);
	peek(argv[argc - 1] == argv[0] ? &(long){ 0 } : NULL);
	return 0;
}
