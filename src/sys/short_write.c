#include "sys/short_write.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

#ifdef __x86_64__
enum {
	RED_ZONE = 128,
	PART_LIMIT = 8, /* of a writev, that are copied to the stack */
	FRAME_ROOM = RED_ZONE + PART_LIMIT * sizeof(struct iovec),
};

/* On the thread's stack, with the parts that are left above it. */
struct write_frame {
	u64 done, rsi, rdx, return_address;
	struct iovec parts[PART_LIMIT];
};

/* clang-format off */
const u8 short_write_code[] = {
	0x0f, 0x05,			/* syscall */
	0x9c,				/* pushf */
	0x48, 0x85, 0xc0,		/* test %rax, %rax */
	0x79, 0x02,			/* jns over the next */
	0x31, 0xc0,			/* xor %eax, %eax */
	0x48, 0x03, 0x44, 0x24, 0x08,	/* add 8(%rsp), %rax */
	0x9d,				/* popf */
	0x5e, 0x5e, 0x5a,		/* pop %rsi twice, and %rdx */
	0xc2, FRAME_ROOM & 0xff, FRAME_ROOM >> 8, /* ret */
};
/* clang-format on */

/* A write to a regular file is short only for good reason. */
static bool blocks(int tid, int fd)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/fd/%d", tid, fd);
	AUTO_FREE char *path = xasprintf("/proc/%d/fdinfo/%d", tid, fd);
	AUTO_TEXT struct text text = {};
	const char *flags;
	struct stat status;

	return stat(link, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode) &&
	       file_read(path, &text, IGNORE_ERROR) &&
	       (flags = strstr(text_string(&text), "flags:")) &&
	       !(strtol(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* Fills in the parts of a writev that are left, and gives how many; or 0 if they are too many. */
static size_t find_parts(const struct stopped_writer *writer, struct iovec *parts)
{
	const struct user_regs_struct *registers = writer->registers;
	AUTO_FREE struct iovec *all = xmalloc(UIO_MAXIOV * sizeof(*all));
	size_t count = MIN(registers->rdx, UIO_MAXIOV), size = count * sizeof(*all), first = 0;
	u64 done = registers->rax;

	if (pread(writer->memory_fd, all, size, (off_t)registers->rsi) != (ssize_t)size)
		return 0;
	while (first < count && done >= all[first].iov_len)
		done -= all[first++].iov_len;
	if (first == count || count - first > PART_LIMIT)
		return 0;
	memcpy(parts, all + first, (count - first) * sizeof(*all));
	*parts = (struct iovec){ (u8 *)parts->iov_base + done, parts->iov_len - done };
	return count - first;
}

bool short_write_is_pending(const struct stopped_writer *writer)
{
	const struct user_regs_struct *registers = writer->registers;
	bool is_plain = registers->orig_rax == SYS_write ||
			(registers->orig_rax == SYS_sendto && !(registers->r10 & MSG_DONTWAIT));
	struct iovec parts[PART_LIMIT];

	return (s64)registers->rax > 0 &&
	       (is_plain ? registers->rax < registers->rdx :
			   registers->orig_rax == SYS_writev && find_parts(writer, parts)) &&
	       blocks(writer->tid, (int)registers->rdi);
}

bool short_write_finish(const struct stopped_writer *writer)
{
	struct user_regs_struct registers = *writer->registers;
	struct write_frame frame = {
		registers.rax, registers.rsi, registers.rdx, registers.rip, {}
	};

	registers.rsp -= RED_ZONE + sizeof(frame);
	if (registers.orig_rax == SYS_writev) {
		registers.rsi = registers.rsp + offsetof(struct write_frame, parts);
		registers.rdx = find_parts(writer, frame.parts);
	} else {
		registers.rsi += frame.done;
		registers.rdx -= frame.done;
	}
	if (!writer->finisher ||
	    pwrite(writer->memory_fd, &frame, sizeof(frame), (off_t)registers.rsp) != sizeof(frame))
		return false;
	registers.rax = registers.orig_rax;
	registers.orig_rax = -1;
	registers.rip = writer->finisher;
	*writer->registers = registers;
	return true;
}

bool short_write_return(const struct stopped_writer *writer)
{
	struct user_regs_struct *registers = writer->registers;
	u64 at = registers->rip - writer->finisher;
	s64 result = at ? (s64)registers->rax : -EINTR;
	struct write_frame frame;

	if (!writer->finisher || (at && (at != SYSCALL_LENGTH || (s64)registers->orig_rax < 0)) ||
	    pread(writer->memory_fd, &frame, sizeof(frame), (off_t)registers->rsp) != sizeof(frame))
		return false;
	if (!at)
		registers->orig_rax = registers->rax;
	/* A write that has failed by itself is not to be tried again. */
	if (result <= 0 && result != -EINTR && !syscall_result_restarts(result))
		registers->orig_rax = -1;
	registers->rax = frame.done + MAX(result, 0);
	registers->rsi = frame.rsi;
	registers->rdx = frame.rdx;
	registers->rip = frame.return_address;
	registers->rsp += RED_ZONE + sizeof(frame);
	return true;
}
#else
const u8 short_write_code[1];

bool short_write_is_pending(UNUSED const struct stopped_writer *writer)
{
	return false;
}

bool short_write_finish(UNUSED const struct stopped_writer *writer)
{
	return false;
}

bool short_write_return(UNUSED const struct stopped_writer *writer)
{
	return false;
}
#endif

const size_t short_write_code_size = sizeof(short_write_code);
