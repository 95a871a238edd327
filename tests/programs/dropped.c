/* dropped: has static functions of which an optimiser can drop an argument or the result. */
// build dropped:
// build dropped-clang with clang: -O3
// build dropped-bare: -g0
// build dropped-clang-bare with clang: -g0
#define LOCAL static __attribute__((noinline))

volatile long sink;

struct pair {
	long first, second;
};

struct large {
	long words[4];
};

LOCAL long ignored(long number)
{
	sink = number;
	return number * 3;
}

LOCAL long used(long number)
{
	sink = number;
	return number * 5;
}

LOCAL long lazy(long unused __attribute__((unused)), long number)
{
	sink = number;
	return number * 7;
}

LOCAL struct pair halved(long number)
{
	sink = number;
	return (struct pair){ number * 11, number * 13 };
}

LOCAL struct large filled(long number)
{
	sink = number;
	return (struct large){ { number, sink, sink, number * 17 } };
}

int main(int argc, char **argv __attribute__((unused)))
{
	for (int i = 0; i < argc; i++) {
		ignored(i + 2);
		sink = used(i + 2);
		sink = lazy(i + 100, i + 2);
		sink = halved(i + 2).second;
		sink = filled(i + 2).words[3];
	}
	return 0;
}
