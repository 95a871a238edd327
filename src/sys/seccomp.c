/* Runs a filter on what is known of a call, and follows both ways where a test is on the rest. */
#include "sys/seccomp.h"

#include <linux/seccomp.h>

#include "sys/tracee.h"

/* The accumulator on arrival at an instruction, over all the ways that lead there. */
struct arrival {
	bool is_reached, is_known;
	u32 value;
};

static void arrive(struct arrival *at, struct arrival with)
{
	if (at->is_reached)
		at->is_known &= with.is_known && with.value == at->value;
	else
		*at = with;
}

static struct arrival compute(const struct sock_filter *instruction, struct arrival before,
			      long number)
{
	switch (instruction->code) {
	case BPF_LD | BPF_W | BPF_ABS:
		if (instruction->k == offsetof(struct seccomp_data, nr))
			return (struct arrival){ true, true, number };
		return (struct arrival){ true,
					 instruction->k == offsetof(struct seccomp_data, arch),
					 TRACEE_ABI };
	case BPF_LD | BPF_IMM:
		return (struct arrival){ true, true, instruction->k };
	case BPF_ALU | BPF_AND | BPF_K:
		return (struct arrival){ true, before.is_known, before.value & instruction->k };
	default:
		return (struct arrival){ .is_reached = true };
	}
}

static bool may_jump(const struct sock_filter *instruction, struct arrival now, bool way)
{
	if (!now.is_known || BPF_SRC(instruction->code) == BPF_X)
		return true;
	switch (BPF_OP(instruction->code)) {
	case BPF_JEQ:
		return (now.value == instruction->k) == way;
	case BPF_JGT:
		return (now.value > instruction->k) == way;
	case BPF_JGE:
		return (now.value >= instruction->k) == way;
	default:
		return ((now.value & instruction->k) != 0) == way;
	}
}

/* Every jump goes forward, so one pass in order sees each way into an instruction before it. */
bool seccomp_allows(const struct sock_filter *filter, size_t length, long number)
{
	AUTO_FREE struct arrival *arrivals = xcalloc(length + 1, sizeof(*arrivals));
	bool is_allowed = false;

	arrivals[0].is_reached = true;
	for (size_t i = 0; i < length; i++) {
		const struct sock_filter *instruction = &filter[i];
		u32 action = instruction->k & SECCOMP_RET_ACTION_FULL;
		struct arrival now = arrivals[i];

		if (!now.is_reached)
			continue;
		if (BPF_CLASS(instruction->code) == BPF_RET) {
			bool allows = action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;

			if (BPF_RVAL(instruction->code) != BPF_K ||
			    (!allows && action != SECCOMP_RET_ERRNO))
				return false;
			is_allowed |= allows;
		} else if (BPF_CLASS(instruction->code) != BPF_JMP) {
			arrive(&arrivals[i + 1], compute(instruction, now, number));
		} else if (BPF_OP(instruction->code) == BPF_JA) {
			arrive(&arrivals[MIN(i + 1 + instruction->k, length)], now);
		} else {
			if (may_jump(instruction, now, true))
				arrive(&arrivals[MIN(i + 1 + instruction->jt, length)], now);
			if (may_jump(instruction, now, false))
				arrive(&arrivals[MIN(i + 1 + instruction->jf, length)], now);
		}
	}
	return is_allowed && !arrivals[length].is_reached;
}

long seccomp_read_filter(int tid, long index, struct sock_filter filter[BPF_MAXINSNS])
{
	return ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, filter);
}
