/*
 * Finishes a blocking write that a stop has cut short. The thread does it itself, in a few bytes of
 * code that are never unmapped, so that it needs no tracer by the time that the write ends.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "patch/host.h"

enum {
	PART_LIMIT = 8, /* of a writev, that are copied to the stack */
	FRAME_ROOM = X86_RED_ZONE + PART_LIMIT * sizeof(struct iovec),
};

/* On the thread's stack, with the parts that are left above it. */
struct write_frame {
	u64 done, rsi, rdx, return_address;
	struct iovec parts[PART_LIMIT];
};

static const u8 finisher[] = {
	0x0f,
	0x05, /* syscall */
	0x9c, /* pushf */
	0x48,
	0x85,
	0xc0, /* test %rax, %rax */
	0x79,
	0x02, /* jns over the next */
	0x31,
	0xc0, /* xor %eax, %eax */
	0x48,
	0x03,
	0x44,
	0x24,
	0x08, /* add 8(%rsp), %rax */
	0x9d, /* popf */
	0x5e,
	0x5e,
	0x5a, /* pop %rsi twice, and %rdx */
	0xc2,
	FRAME_ROOM & 0xff,
	FRAME_ROOM >> 8, /* ret */
};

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
static size_t find_parts(const struct patch_task *task, struct iovec *parts)
{
	const struct user_regs_struct *registers = &task->registers;
	AUTO_FREE struct iovec *all = xmalloc(UIO_MAXIOV * sizeof(*all));
	size_t count = MIN(registers->rdx, UIO_MAXIOV), first = 0;
	u64 done = registers->rax;

	if (!memory_read(task->space, registers->rsi, all, count * sizeof(*all)))
		return 0;
	while (first < count && done >= all[first].iov_len)
		done -= all[first++].iov_len;
	if (first == count || count - first > PART_LIMIT)
		return 0;
	memcpy(parts, all + first, (count - first) * sizeof(*all));
	*parts = (struct iovec){ (u8 *)parts->iov_base + done, parts->iov_len - done };
	return count - first;
}

bool host_has_short_write(const struct patch_task *task)
{
	const struct user_regs_struct *registers = &task->registers;
	bool is_plain = registers->orig_rax == SYS_write ||
			(registers->orig_rax == SYS_sendto && !(registers->r10 & MSG_DONTWAIT));
	struct iovec parts[PART_LIMIT];

	return !task->space->is_foreign && (s64)registers->rax > 0 &&
	       (is_plain ? registers->rax < registers->rdx :
			   registers->orig_rax == SYS_writev && find_parts(task, parts)) &&
	       blocks(task->tid, (int)registers->rdi);
}

void host_finish_write(struct patch_task *task)
{
	struct patch_mapping code = { .size = sizeof(finisher), .bytes = finisher };
	struct user_regs_struct registers = task->registers;
	struct write_frame frame = {
		registers.rax, registers.rsi, registers.rdx, registers.rip, {}
	};
	struct patch_space *space = task->space;
	struct patch_position position;

	if (task->is_group_stopped || !host_has_short_write(task))
		return;
	if (!space->finisher && memory_map_code(space, PATCH_FINISHER_NAME, &code, IGNORE_ERROR))
		space->finisher = code.address;
	registers.rsp -= X86_RED_ZONE + sizeof(frame);
	if (registers.orig_rax == SYS_writev) {
		registers.rsi = registers.rsp + offsetof(struct write_frame, parts);
		registers.rdx = find_parts(task, frame.parts);
	} else {
		registers.rsi += frame.done;
		registers.rdx -= frame.done;
	}
	if (!space->finisher || !memory_write(space, registers.rsp, &frame, sizeof(frame)))
		return;
	position_find(task, &position);
	if (position.area)
		position.area->is_pinned = true;
	registers.rax = registers.orig_rax;
	host_jump(&registers, space->finisher);
	patch_task_set_registers(task, &registers);
}

void host_end_write(struct patch_task *task)
{
	struct user_regs_struct registers = task->registers;
	u64 at = registers.rip - task->space->finisher;
	s64 result = at ? (s64)registers.rax : -EINTR;
	struct write_frame frame;

	/* A write that has ended by itself is left to return. */
	if (!task->space->finisher ||
	    (at && (at != SYSCALL_LENGTH || (s64)registers.orig_rax < 0)) ||
	    (result <= 0 && result != -EINTR && !syscall_result_restarts(result)) ||
	    !memory_read(task->space, registers.rsp, &frame, sizeof(frame)))
		return;
	registers.orig_rax = at ? registers.orig_rax : registers.rax;
	registers.rax = frame.done + MAX(result, 0);
	registers.rsi = frame.rsi;
	registers.rdx = frame.rdx;
	registers.rip = frame.return_address;
	registers.rsp += X86_RED_ZONE + sizeof(frame);
	patch_task_set_registers(task, &registers);
}
