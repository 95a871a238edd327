/* Functions whose first instruction is not passed once for each call. */
// build heads:
// build heads-O0: -O0
// build heads-O1: -O1
// build heads-O3: -O3
// build heads-Os: -Os
// build heads-clang with clang:
// build heads-bare: -g0
#include <stdio.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

static volatile long left, sink, rounds = 4;
static int references;

static APART void drain(volatile long *count)
{
	while (--*count > 0)
		continue;
}

static APART void drain_at_least_once(volatile long *count)
{
	do
		sink = 1;
	while (--*count > 0);
}

static APART void drain_two_ways(volatile long *count)
{
	while (--*count > 0) {
		if (*count & 1)
			continue;
		sink = 2;
	}
}

static APART void hold(int *count)
{
	__atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
}

APART int fetch_and_add(int *count, int amount)
{
#ifdef __x86_64__
	__asm__ volatile("lock xadd %0, %1" : "+S"(amount), "+m"(*count));
	return amount;
#else
	return __atomic_fetch_add(count, amount, __ATOMIC_SEQ_CST);
#endif
}

INLINED void drain_inlined(volatile long *count)
{
	while (--*count > 0)
		continue;
}

INLINED void drain_inlined_once(volatile long *count)
{
	do
		sink = 3;
	while (--*count > 0);
}

INLINED void drain_inlined_by_break(volatile long *count)
{
	for (;;)
		if (--*count <= 0)
			break;
}

INLINED int take(volatile long *count)
{
	return --*count > 0;
}

INLINED int take_by_branch(volatile long *count)
{
	if (--*count > 0)
		return 1;
	return 0;
}

INLINED void touch(void)
{
	sink = 4;
}

/* As the kernel defines a system call: wrappers and the header of the body share one line. */
#define DEFINE_CALL(name)                                                                          \
	INLINED long body_##name(long argument);                                                   \
	INLINED long checked_##name(long argument)                                                 \
	{                                                                                          \
		long result = body_##name(argument);                                               \
		sink = result;                                                                     \
		return result;                                                                     \
	}                                                                                          \
	static APART long enter_##name(volatile long *argument)                                    \
	{                                                                                          \
		return checked_##name(*argument);                                                  \
	}                                                                                          \
	INLINED long body_##name(long argument)

DEFINE_CALL(triple)
{
	if (argument > 100)
		return sink;
	sink = argument;
	return argument * 3;
}

/* Here the macro has the first statements too. */
#define BEGIN_TRACED(name)                                                                         \
	INLINED void name(long argument)                                                           \
	{                                                                                          \
		sink = 5;                                                                          \
		sink = 6;

BEGIN_TRACED(traced)
sink = argument;
}

static APART void inline_alone(void)
{
	drain_inlined(&left);
}

static APART void inline_after_code(void)
{
	left = 5;
	drain_inlined_once(&left);
	left = 5;
	drain_inlined_by_break(&left);
}

static APART void call_in_loops(void)
{
	left = 5;
	while (take(&left))
		continue;
	left = 5;
	while (take_by_branch(&left))
		continue;
	left = 5;
	for (;;)
		if (!take_by_branch(&left))
			break;
	left = 5;
	do
		touch();
	while (--left > 0);
}

int main(void)
{
	long count = rounds;

	for (long i = 0; i < count; i++) {
		left = 5;
		drain(&left);
		left = 5;
		drain_at_least_once(&left);
		left = 5;
		drain_two_ways(&left);
		left = 5;
		inline_alone();
		inline_after_code();
		call_in_loops();
		hold(&references);
		fetch_and_add(&references, 0);
		enter_triple(&left);
		traced(i);
	}
	return references != count;
}
