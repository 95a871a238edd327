#include "base/inputs.h"

#include <pthread.h>

#include "base/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map inputs;

static u64 identify(const struct stat *status)
{
	u64 fields[] = { status->st_dev, status->st_ino };

	return hash_bytes(0, fields, sizeof(fields));
}

/* The files of /proc have no size, and a long session reads any number of them. */
static void add(const struct stat *status)
{
	if (!S_ISREG(status->st_mode) || !status->st_size)
		return;
	pthread_mutex_lock(&lock);
	map_add_number(&inputs, identify(status));
	pthread_mutex_unlock(&lock);
}

void inputs_add(int fd)
{
	struct stat status;

	if (fstat(fd, &status) == 0)
		add(&status);
}

void inputs_add_path(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0)
		add(&status);
}

bool inputs_include(const struct stat *status)
{
	pthread_mutex_lock(&lock);

	bool is_included = map_get_number(&inputs, identify(status));

	pthread_mutex_unlock(&lock);
	return is_included;
}
