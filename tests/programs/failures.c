/*
 * Makes system calls fail in known ways, each from a function of its own, fail_NAME(). It checks
 * each errno itself. Its arguments name the cases to run, or with none it runs all. It must be
 * root, in a folder of tmpfs, with $DISK_FILE on ext4 and the loop module loaded.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/loop.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

static char page[8192] __attribute__((aligned(4096)));

static int file(int flags)
{
	return open("file", flags | O_CREAT, 0644);
}

static int tcp(void)
{
	return socket(AF_INET, SOCK_STREAM, 0);
}

static int udp(void)
{
	return socket(AF_INET, SOCK_DGRAM, 0);
}

static struct sockaddr *address(unsigned host, unsigned port)
{
	static struct sockaddr_in in;

	in = (struct sockaddr_in){ AF_INET, htons(port), { htonl(host) }, {} };
	return (struct sockaddr *)&in;
}

static int bound(int fd, unsigned port)
{
	return bind(fd, address(INADDR_LOOPBACK, port), sizeof(struct sockaddr_in)) ? -1 : fd;
}

static int pipe_end(int end, int closes_other)
{
	int ends[2] = { -1, -1 };

	if (!pipe(ends) && closes_other)
		close(ends[!end]);
	return ends[end];
}

static int free_loop(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/loop%d",
		 ioctl(open("/dev/loop-control", O_RDWR), LOOP_CTL_GET_FREE));
	return open(path, O_RDWR);
}

static long bpf(int command, union bpf_attr attributes)
{
	return syscall(SYS_bpf, command, &attributes, sizeof(attributes));
}

static long map(unsigned type, unsigned key_size)
{
	return bpf(BPF_MAP_CREATE, (union bpf_attr){ .map_type = type,
						     .key_size = key_size,
						     .value_size = 4,
						     .max_entries = 1 });
}

static long use_map(int command, long fd, unsigned key)
{
	static union bpf_attr attributes;
	static unsigned kept_key;

	kept_key = key;
	attributes.map_fd = fd;
	attributes.key = (size_t)&kept_key;
	attributes.value = (size_t)page;
	return bpf(command, attributes);
}

static long load_bare_exit(void)
{
	static const struct bpf_insn exit_only = { .code = BPF_JMP | BPF_EXIT };
	static union bpf_attr attributes;

	attributes.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attributes.insn_cnt = 1;
	attributes.insns = (size_t)&exit_only;
	attributes.license = (size_t) "";
	return bpf(BPF_PROG_LOAD, attributes);
}

static int refuse_getpgid(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter });
}

static int add_twice(void)
{
	int epoll = epoll_create1(0), fd = eventfd(0, 0);
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) ?:
		       epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

/* X(name, errno, call) */
#define AS_ROOT(X)                                                                                 \
	X(mkdir_exists, EEXIST, mkdir("folder", 0755))                                             \
	X(rmdir_full, ENOTEMPTY, rmdir("folder"))                                                  \
	X(open_folder, EISDIR, open("folder", O_WRONLY))                                           \
	X(open_link, ELOOP, open("link", O_RDONLY | O_NOFOLLOW))                                   \
	X(write_read_only, EBADF, write(file(O_RDONLY), page, 1))                                  \
	X(seek_negative, EINVAL, lseek(file(O_RDONLY), -1, SEEK_SET))                              \
	X(truncate_read_only, EINVAL, ftruncate(file(O_RDONLY), 0))                                \
	X(link_across, EXDEV, link(getenv("DISK_FILE") ?: "", "other"))                            \
	X(mount_unknown, ENODEV, mount("none", "folder", "tmpfs.none", 0, NULL))                   \
	X(direct_read, EINVAL, read(open(getenv("DISK_FILE") ?: "", O_DIRECT), page, 100))         \
	X(broken_pipe, EPIPE, write(pipe_end(1, 1), page, 1))                                      \
	X(epoll_twice, EEXIST, add_twice())                                                        \
	X(bind_foreign, EADDRNOTAVAIL, bind(tcp(), address(0xc0000201, 0), 16))                    \
	X(bind_short, EINVAL, bind(tcp(), address(0, 0), 4))                                       \
	X(bind_twice, EINVAL, bound(bound(udp(), 0), 0))                                           \
	X(listen_udp, EOPNOTSUPP, listen(udp(), 1))                                                \
	X(send_nowhere, EDESTADDRREQ, send(udp(), page, 1, 0))                                     \
	X(socket_family, EAFNOSUPPORT, socket(999, SOCK_STREAM, 0))                                \
	X(peer_unconnected, ENOTCONN, getpeername(tcp(), (void *)page, &(socklen_t){ 16 }))        \
	X(tcp_segment, EINVAL, setsockopt(tcp(), IPPROTO_TCP, TCP_MAXSEG, &(int){ 1 }, 4))         \
	X(refused, ECONNREFUSED, connect(tcp(), address(INADDR_LOOPBACK, 1), 16))                  \
	X(map_empty, EINVAL, (long)mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))   \
	X(map_read_only, EACCES, (long)mmap(NULL, 1, PROT_WRITE, MAP_SHARED, file(O_RDONLY), 0))   \
	X(protect_unaligned, EINVAL, mprotect(page + 1, 1, PROT_READ))                             \
	X(sync_flags, EINVAL, msync(page, 1, MS_SYNC | MS_ASYNC))                                  \
	X(bad_address, EFAULT, syscall(SYS_uname, 8))                                              \
	X(bad_word, EFAULT, ioctl(pipe_end(0, 0), FIONBIO, 8))                                     \
	X(loop_unbound, ENXIO, ioctl(free_loop(), LOOP_CLR_FD))                                    \
	X(no_interface, ENODEV, ioctl(udp(), SIOCGIFMTU, &(struct ifreq){ .ifr_name = "none" }))   \
	X(no_ioctl, ENOTTY, ioctl(eventfd(0, 0), LOOP_CLR_FD))                                     \
	X(bpf_key_size, EINVAL, map(BPF_MAP_TYPE_ARRAY, 8))                                        \
	X(bpf_index, E2BIG, use_map(BPF_MAP_UPDATE_ELEM, map(BPF_MAP_TYPE_ARRAY, 4), 1))           \
	X(bpf_no_key, ENOENT, use_map(BPF_MAP_LOOKUP_ELEM, map(BPF_MAP_TYPE_HASH, 4), 1))          \
	X(bpf_verifier, EACCES, load_bare_exit())                                                  \
	X(seccomp, EDOM, refuse_getpgid() ?: getpgid(0))

#define AS_NOBODY(X)                                                                               \
	X(chown_foreign, EPERM, chown("file", NOBODY, -1))                                         \
	X(open_denied, EACCES, open("file", O_WRONLY))                                             \
	X(setuid_root, EPERM, setuid(0))                                                           \
	X(chroot_denied, EPERM, chroot("."))                                                       \
	X(bind_privileged, EACCES, bound(tcp(), 80))                                               \
	X(signal_parent, EPERM, kill(getppid(), 0))                                                \
	X(raise_priority, EACCES, setpriority(PRIO_PROCESS, 0, -20))

#define DEFINE(name, error, call)                                                                  \
	static __attribute__((noinline)) int fail_##name(void)                                     \
	{                                                                                          \
		return (call) == -1 && errno == (error);                                           \
	}
#define ROW(name, error, call) { #name, fail_##name },

AS_ROOT(DEFINE)
AS_NOBODY(DEFINE)

static const struct row {
	const char *name;
	int (*fails)(void);
} as_root[] = { AS_ROOT(ROW){} }, as_nobody[] = { AS_NOBODY(ROW){} };

static int run(const struct row *row, char **names)
{
	int status = 0;

	for (; row->name; row++) {
		char **name = names;

		while (*name && strcmp(*name, row->name) != 0)
			name++;
		if ((*name || !*names) && !row->fails()) {
			fprintf(stderr, "%s did not fail as it should: %m\n", row->name);
			status = 1;
		}
	}
	return status;
}

int main(int argc, char **argv)
{
	int status;

	(void)argc;
	signal(SIGPIPE, SIG_IGN);
	status = run(as_root, argv + 1);
	if (setresuid(NOBODY, NOBODY, NOBODY))
		return 2;
	return run(as_nobody, argv + 1) | status;
}
