/* requests: after close(-77), makes system calls whose arguments need decoding. Most of them fail.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(void)
{
	struct sockaddr_in address = { AF_INET, htons(8080), { htonl(INADDR_LOOPBACK) }, {} };
	char *arguments[] = { "one", "two \"2\"", NULL };

	close(-77);
	syscall(SYS_openat, AT_FDCWD, "/no/such/file", O_WRONLY | O_CREAT | O_CLOEXEC, 0640);
	syscall(SYS_openat, 77, (char *)8, O_RDONLY | O_DIRECTORY);
	syscall(SYS_write, 77, "tab\t\001", 5L);
	syscall(SYS_lseek, 77, -5L, SEEK_END);
	syscall(SYS_pread64, 77, 0x1000L, 9L, 1L << 40);
	syscall(SYS_mmap, 0x20000000L, 8192L, (long)(PROT_READ | PROT_WRITE),
		(long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
	syscall(SYS_connect, 77, &address, sizeof(address));
	syscall(SYS_nanosleep, &(struct timespec){ 0, 1000 }, NULL);
	syscall(SYS_futex, 0x20000000L, FUTEX_WAKE_PRIVATE, 1);
	syscall(SYS_wait4, -1, NULL, WNOHANG, NULL);
	syscall(SYS_execve, "/no/such/program", arguments, NULL);
	syscall(SYS_umask, 027);
	syscall(SYS_umask, 022);
	_exit(0);
}
