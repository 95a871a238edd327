#include "sys/short_write.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/maps.h"

enum {
	PART_LIMIT = 8 /* of a writev, that are copied to the stack */
};

/* On the thread's stack, with the parts that are left above it. */
struct write_frame {
	u64 done, second, third, return_address;
	u64 number, first;
	struct iovec parts[PART_LIMIT];
};

#ifdef __aarch64__
enum {
	RED_ZONE = 0,
	BRANCH_REACH = 128 << 20,
};

static u64 way_back(const struct stopped_writer *writer)
{
	return writer->registers->pc;
}

static u64 map_finisher(const struct stopped_writer *writer)
{
	u64 pc = way_back(writer);
	u64 address =
		maps_find_room(writer->tid, (struct range){ pc, pc }, BRANCH_REACH, getpagesize());
	const u32 code[] = {
		0xd4000001,				       /* svc #0 */
		0x8aa0fc00,				       /* bic x0, x0, x0, asr #63 */
		0xf94003e1,				       /* ldr x1, [sp] */
		0x8b010000,				       /* add x0, x0, x1 */
		0xa9408be1,				       /* ldp x1, x2, [sp, #8] */
		0x910003ff | sizeof(struct write_frame) << 10, /* add sp, sp, #size */
		0x14000000 | ((pc - address) / 4 - 6) % (BRANCH_REACH / 2), /* b */
	};

	return address ? writer->map(writer->data, address, code, sizeof(code)) : 0;
}

static void aim_call(const struct write_frame *frame, struct user_regs_struct *registers)
{
	registers->regs[0] = frame->first;
}

static bool has_called(UNUSED const struct user_regs_struct *registers)
{
	return true;
}
#else
enum {
	RED_ZONE = 128,
	FRAME_ROOM = RED_ZONE + sizeof(struct write_frame) - offsetof(struct write_frame, number),
};

static u64 way_back(UNUSED const struct stopped_writer *writer)
{
	return 0;
}

static u64 map_finisher(const struct stopped_writer *writer)
{
	/* clang-format off */
	static const u8 code[] = {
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

	return writer->map(writer->data, 0, code, sizeof(code));
}

static void aim_call(const struct write_frame *frame, struct user_regs_struct *registers)
{
	registers->rax = frame->number;
	registers->orig_rax = -1;
}

static bool has_called(const struct user_regs_struct *registers)
{
	return (s64)registers->orig_rax >= 0;
}
#endif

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
	size_t count = MIN(registers->TRACEE_THIRD, UIO_MAXIOV), size = count * sizeof(*all);
	u64 done = registers->TRACEE_RESULT, first = 0;

	if (pread(writer->memory_fd, all, size, (off_t)registers->TRACEE_SECOND) != (ssize_t)size)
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
	s64 number = cut_call_number(writer->call, registers);
	bool is_plain = number == SYS_write ||
			(number == SYS_sendto && !(registers->TRACEE_FOURTH & MSG_DONTWAIT));
	struct iovec parts[PART_LIMIT];

	return (s64)registers->TRACEE_RESULT > 0 &&
	       (is_plain ? registers->TRACEE_RESULT < registers->TRACEE_THIRD :
			   number == SYS_writev && find_parts(writer, parts)) &&
	       blocks(writer->tid, (int)cut_call_first(writer->call, registers));
}

static u64 find_finisher(const struct stopped_writer *writer)
{
	struct write_finishers *finishers = writer->finishers;
	u64 address;

	for (size_t i = 0; i < finishers->count; i++)
		if (finishers->items[i].way_back == way_back(writer))
			return finishers->items[i].address;
	if (finishers->count == ARRAY_SIZE(finishers->items) || !(address = map_finisher(writer)))
		return 0;
	finishers->items[finishers->count++] = (struct write_finisher){ address, way_back(writer) };
	return address;
}

bool short_write_finish(const struct stopped_writer *writer)
{
	struct user_regs_struct registers = *writer->registers;
	struct write_frame frame = { .done = registers.TRACEE_RESULT,
				     .second = registers.TRACEE_SECOND,
				     .third = registers.TRACEE_THIRD,
				     .return_address = registers.TRACEE_PC,
				     .number = cut_call_number(writer->call, &registers),
				     .first = cut_call_first(writer->call, &registers) };

	registers.TRACEE_PC = find_finisher(writer);
	registers.TRACEE_SP -= RED_ZONE + sizeof(frame);
	if (frame.number == SYS_writev) {
		registers.TRACEE_SECOND = registers.TRACEE_SP + offsetof(struct write_frame, parts);
		registers.TRACEE_THIRD = find_parts(writer, frame.parts);
	} else {
		registers.TRACEE_SECOND += frame.done;
		registers.TRACEE_THIRD -= frame.done;
	}
	if (!registers.TRACEE_PC || pwrite(writer->memory_fd, &frame, sizeof(frame),
					   (off_t)registers.TRACEE_SP) != sizeof(frame))
		return false;
	aim_call(&frame, &registers);
	*writer->registers = registers;
	return true;
}

/* How far the thread is into a finisher, if it is just before or after that one's call; or -1. */
static s64 place_in_finisher(const struct stopped_writer *writer)
{
	for (size_t i = 0; i < writer->finishers->count; i++) {
		u64 at = writer->registers->TRACEE_PC - writer->finishers->items[i].address;

		if (!at || (at == SYSCALL_LENGTH && has_called(writer->registers)))
			return (s64)at;
	}
	return -1;
}

bool short_write_return(const struct stopped_writer *writer)
{
	struct user_regs_struct *registers = writer->registers;
	s64 at = place_in_finisher(writer), result = at ? (s64)registers->TRACEE_RESULT : -EINTR;
	struct write_frame frame;

	if (at < 0 || pread(writer->memory_fd, &frame, sizeof(frame),
			    (off_t)registers->TRACEE_SP) != sizeof(frame))
		return false;
	registers->TRACEE_RESULT = frame.done + MAX(result, 0);
	registers->TRACEE_SECOND = frame.second;
	registers->TRACEE_THIRD = frame.third;
	registers->TRACEE_PC = frame.return_address;
	registers->TRACEE_SP += RED_ZONE + sizeof(frame);
	/* A write that has failed by itself is not to be tried again. */
	if (result <= 0 && result != -EINTR && !syscall_result_restarts(result))
		cut_call_dismiss(writer->call, registers);
	else
		cut_call_set(writer->call, registers, frame.number, frame.first);
	return true;
}
