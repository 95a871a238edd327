/*
 * file-calls MODE PATH: known calls on a file, as descriptor 77.
 *	transfers	reads and writes of each kind, a failure, and a pipe
 *	operations	a seek, a mapping, splices, a lock and a sync
 *	pages		after those: writes to parts of pages that are not in the cache
 *	migration	a dirty page moves in memory, as the kernel takes its frame out of use
 */
#include <err.h>
#include <fcntl.h>
#include <linux/mman.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

enum {
	FILE_FD = 77,
	PAGE = 4096
};

static char buffer[2 * PAGE];

static void transfers(void)
{
	static struct iovec many[UIO_MAXIOV];
	struct iovec two[] = { { buffer, 3 }, { buffer, 4 } };
	int ends[2];

	for (int i = 0; i < UIO_MAXIOV; i++)
		many[i] = (struct iovec){ buffer, 1 };
	MUST(write(FILE_FD, buffer, 11) == 11);
	MUST(writev(FILE_FD, two, 2) == 7);
	MUST(pread(FILE_FD, buffer, 100, 0) == 18);
	MUST(preadv(FILE_FD, many, UIO_MAXIOV, 2) == 16);
	MUST(pipe(ends) == 0 && dup2(ends[1], FILE_FD) == FILE_FD);
	MUST(write(FILE_FD, buffer, 5) == 5);
	MUST(read(FILE_FD, buffer, 6) == -1);
}

static void operations(void)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = 5, .l_len = 10 };
	off_t from = 0, to = 0;
	int ends[2];

	MUST(write(FILE_FD, buffer, PAGE + 100) == PAGE + 100);
	MUST(fsync(FILE_FD) == 0);
	MUST(lseek(FILE_FD, -30, SEEK_END) == PAGE + 70);
	MUST(posix_fadvise(FILE_FD, 0, 0, POSIX_FADV_DONTNEED) == 0);
	MUST(read(FILE_FD, buffer, 50) == 30);
	MUST(fcntl(FILE_FD, F_SETLK, &lock) == 0);

	char *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, FILE_FD, 0);

	MUST(mapped != MAP_FAILED);
	*mapped = 1;
	MUST(munmap(mapped, PAGE) == 0);
	MUST(pipe(ends) == 0);
	MUST(splice(FILE_FD, &from, ends[1], NULL, 12, 0) == 12);
	MUST(splice(ends[0], NULL, FILE_FD, &to, 12, 0) == 12);
}

static void pages(const char *path)
{
	int writer = open(path, O_WRONLY);

	/* Two parts of a page that has not been read cannot go in one request. */
	MUST(fsync(FILE_FD) == 0 && posix_fadvise(FILE_FD, 0, 0, POSIX_FADV_DONTNEED) == 0);
	MUST(pwrite(writer, buffer, 8, 10) == 8 && pwrite(writer, buffer, 8, 100) == 8);
	MUST(close(writer) == 0);
	MUST(pwrite(FILE_FD, buffer, 8, PAGE + 20) == 8);
}

static void migration(void)
{
	char *mapped = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, FILE_FD, 0);

	MUST(mapped != MAP_FAILED);
	*mapped = 3;
	MUST(madvise(mapped, PAGE, MADV_SOFT_OFFLINE) == 0);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: file-calls MODE PATH");

	int fd = open(argv[2], O_RDWR | O_CREAT, 0644);

	MUST(fd >= 0 && dup2(fd, FILE_FD) == FILE_FD && close(fd) == 0);
	if (!strcmp(argv[1], "transfers"))
		transfers();
	else if (!strcmp(argv[1], "pages"))
		pages(argv[2]);
	else if (!strcmp(argv[1], "migration"))
		migration();
	else
		operations();
	MUST(close(FILE_FD) == 0);
}
