/* A program and a library of its own. With an argument, it calls the library until it is killed. */
// build libshared.so: -shared -fPIC -DLIBRARY
// build shared: libshared.so
#include <unistd.h>

extern int copied;
int serve(int number);
int chosen(int number);

#ifdef LIBRARY

int copied = 1;
static volatile int private_count = 70;
static __thread volatile int per_thread = 30;

int serve(int number)
{
	return number + copied + private_count++ + per_thread++;
}

static int choose_even(int number)
{
	return number * 2;
}

static int choose_odd(int number)
{
	return number * 2 + 1;
}

static typeof(chosen) *pick(void)
{
	return private_count % 2 ? choose_odd : choose_even;
}

int chosen(int number) __attribute__((ifunc("pick")));

#else

volatile int own = 12;

__attribute__((noipa)) void finish(void)
{
	own++;
}

int main(int argc, char **argv)
{
	copied = 2;
	serve(5);
	serve(6);
	chosen(9);
	while (argc > 1 && argv[1] && !usleep(10 * 1000))
		serve(argv[1][0] - '0');
	finish();
	return 0;
}

#endif
