#include "path/hardware/bts.h"

enum {
	RUN_LIMIT = 1 << 20, /* bytes of code with no branch taken */
	TIME_PERIOD = 256,   /* records */
};

static struct instruction instruction_at(struct flow *flow, u64 address)
{
	return flow->fetch(flow->context, address)->decoded;
}

/* A system call may have left no record, when the kernel is not traced. */
static bool leads_straight(struct flow *flow, u64 from, u64 to)
{
	if (!from || to - from > RUN_LIMIT)
		return false;
	while (from < to) {
		struct instruction instruction = instruction_at(flow, from);

		if (!instruction.length || (instruction_is_branch(instruction.kind) &&
					    instruction.kind != INSTRUCTION_CONDITIONAL))
			return false;
		from += instruction.length;
	}
	return from == to;
}

static bool run_straight(struct flow *flow, u64 to)
{
	u64 at = flow_is_kernel(to) ? flow->kernel.position.address : flow->user.position.address;

	if (!leads_straight(flow, at, to))
		return false;
	for (; at < to; at += instruction_at(flow, at).length)
		flow_run(flow, at);
	flow_arrive(flow, to);
	return true;
}

/* A record of an interrupt is from the instruction that has yet to run. */
static bool is_branch(struct instruction instruction, const struct bts_record *record)
{
	if (instruction.kind == INSTRUCTION_SYSCALL)
		return true;
	if (!flow_is_kernel(record->from) && flow_is_kernel(record->to))
		return false;
	if (instruction_has_target(instruction.kind))
		return instruction.target == record->to;
	return instruction_is_branch(instruction.kind);
}

static void take_record(struct flow *flow, const struct bts_record *record)
{
	struct instruction instruction;

	/*
	 * The processor stores the ways into and out of the kernel even when told not to trace it.
	 */
	if (flow_is_kernel(record->from) && (!flow->has_kernel || flow->hidden_until)) {
		if (flow_is_kernel(record->to) || !flow->side || !run_straight(flow, record->to))
			flow_arrive(flow, record->to);
		return;
	}
	instruction = instruction_at(flow, record->from);
	if (!instruction.length) {
		flow_lose(flow, "the code here is not known");
		flow_arrive(flow, record->to);
		return;
	}
	if (!run_straight(flow, record->from)) {
		bool stays_in_kernel = flow->side != &flow->user && flow_is_kernel(record->from);

		if (!stays_in_kernel && path_place_is_known(flow->user.position))
			flow_lose(flow, "records are missing");
		flow_arrive(flow, record->from);
	}
	if (is_branch(instruction, record)) {
		flow_run(flow, record->from);
		flow_arrive(flow, record->to);
	} else if (flow_is_kernel(record->to)) {
		flow_interrupt(flow, record->to);
	} else {
		flow_lose(flow, "the trace does not fit the code");
		flow_arrive(flow, record->to);
	}
}

void bts_decode(struct flow *flow, const u8 *bytes, size_t size, u64 end_time)
{
	size_t count = size / sizeof(struct bts_record);
	u64 start_time = flow->time, span = MAX(end_time, start_time) - start_time;

	for (size_t i = 0; i < count; i++) {
		struct bts_record record;

		memcpy(&record, bytes + i * sizeof(record), sizeof(record));
		if (i % TIME_PERIOD == 0)
			flow_time(flow, start_time + (u64)((double)span * i / count));
		if (record.from || record.to)
			take_record(flow, &record);
	}
	flow_time(flow, end_time);
}

void bts_run_to(struct flow *flow, u64 address)
{
	if (flow->side == &flow->user)
		run_straight(flow, address);
}
