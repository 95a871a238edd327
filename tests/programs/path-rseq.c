/*
 * path-rseq COUNT: four threads on one processor each add COUNT to a counter, with nothing but a
 * restartable sequence to keep them apart. The sequence dawdles, so that it is often preempted.
 */
// build path-rseq: -static
// build path-rseq-pie:
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/rseq.h>

static long counter, count;

static int try_to_add(struct rseq *area)
{
#ifdef __aarch64__
	__asm__ goto(
		".pushsection .data; .balign 32\n"
		"3: .long 0, 0; .quad 1f, 2f - 1f, 4f\n"
		".popsection\n"
		"adrp x15, 3b; add x15, x15, :lo12:3b; str x15, %[descriptor]\n"
		"1: ldr x15, %[counter]; mov x14, #8\n"
		"5: subs x14, x14, #1; b.ne 5b\n"
		"add x15, x15, #1; str x15, %[counter]\n"
		"2: b 6f; .inst %c[signature]\n"
		"4: b %l[aborted]\n"
		"6:"
		:
		: [descriptor] "Q"(area->rseq_cs), [counter] "Q"(counter), [signature] "i"(RSEQ_SIG)
		: "x14", "x15", "cc", "memory"
		: aborted);
#else
	__asm__ goto(
		".pushsection .data; .balign 32\n"
		"3: .long 0, 0; .quad 1f, 2f - 1f, 4f\n"
		".popsection\n"
		"lea 3b(%%rip), %%rax; mov %%rax, %[descriptor]\n"
		"1: mov %[counter], %%rax; mov $8, %%ecx\n"
		"5: pause; dec %%ecx; jnz 5b\n"
		"inc %%rax; mov %%rax, %[counter]\n"
		"2: jmp 6f; .long %c[signature]\n"
		"4: jmp %l[aborted]\n"
		"6:"
		:
		: [descriptor] "m"(area->rseq_cs), [counter] "m"(counter), [signature] "i"(RSEQ_SIG)
		: "rax", "rcx", "cc", "memory"
		: aborted);
#endif
	return 1;
aborted:
	return 0;
}

static void *add(void *unused)
{
	struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);

	for (long done = 0; done < count;)
		done += try_to_add(area);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[4];
	cpu_set_t one;

	if (argc != 2 || !__rseq_size)
		return 2;
	count = strtol(argv[1], NULL, 10);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, add, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	printf("%ld\n", counter);
	return 0;
}
