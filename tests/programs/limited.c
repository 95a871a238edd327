/* limited PROGRAM: runs it with each resource limited to 2^30 plus its place in the alphabet. */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const int resources[] = {
		RLIMIT_AS,    RLIMIT_CORE,    RLIMIT_CPU,      RLIMIT_DATA,	  RLIMIT_FSIZE,
		RLIMIT_LOCKS, RLIMIT_MEMLOCK, RLIMIT_MSGQUEUE, RLIMIT_NICE,	  RLIMIT_NPROC,
		RLIMIT_RSS,   RLIMIT_RTPRIO,  RLIMIT_RTTIME,   RLIMIT_SIGPENDING, RLIMIT_STACK,
	};

	if (argc != 2)
		errx(2, "name one program");
	for (size_t i = 0; i < sizeof(resources) / sizeof(*resources); i++)
		if (setrlimit(resources[i], &(struct rlimit){ (1 << 30) + i, RLIM_INFINITY }))
			err(1, "setrlimit");
	printf("page %d\n", getpagesize());
	fflush(stdout);
	execv(argv[1], argv + 1);
	err(1, "%s", argv[1]);
}
