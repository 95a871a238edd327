/* The patient of docs/tutorial.md. It delivers a parcel, slowly, and crashes on a bad address. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

struct route {
	const char *town;
	int (*deliver)(const char *town);
};

static int by_van(const char *town)
{
	return printf("a van goes to %s\n", town) < 0;
}

static int by_ferry(const char *town)
{
	return printf("a ferry goes to %s\n", town) < 0;
}

static const struct route routes[] = { { "Leeds", by_van }, { "Cowes", by_ferry }, { "", NULL } };

static int dispatch(const char *town)
{
	const struct route *route = routes;

	while (*route->town && strcmp(route->town, town) != 0)
		route++;
	return route->deliver(town);
}

static int lock_journal(void)
{
	int journal = open("journal", O_WRONLY | O_CREAT, 0644);

	flock(journal, LOCK_EX);
	return journal;
}

static void start_backup(void)
{
	int journal = lock_journal();

	if (!fork()) {
		prctl(PR_SET_NAME, "backup");
		usleep(500 * 1000);
		close(journal);
		_exit(0);
	}
	close(journal);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return dispatch(argv[1]);
	start_backup();
	close(lock_journal());
	return dispatch("Leeds");
}
