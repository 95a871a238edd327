#include "path/hardware/bts.h"

enum {
	RUN_LIMIT = 1 << 20, /* bytes of code with no branch taken */
	TIME_PERIOD = 256,   /* records */
};

static struct instruction instruction_at(struct replay *replay, u64 address)
{
	return replay->fetch(replay->context, address)->decoded;
}

/* A system call may have left no record, when the kernel is not traced. */
static bool leads_straight(struct replay *replay, u64 from, u64 to)
{
	if (!from || to - from > RUN_LIMIT)
		return false;
	while (from < to) {
		struct instruction instruction = instruction_at(replay, from);

		if (!instruction.length || (instruction_is_branch(instruction.kind) &&
					    instruction.kind != INSTRUCTION_CONDITIONAL))
			return false;
		from += instruction.length;
	}
	return from == to;
}

static bool run_straight(struct replay *replay, u64 to)
{
	u64 at = replay_is_kernel(to) ? replay->kernel.position.address :
					replay->user.position.address;

	if (!leads_straight(replay, at, to))
		return false;
	for (; at < to; at += instruction_at(replay, at).length)
		replay_run(replay, at);
	replay_arrive(replay, to);
	return true;
}

/* In the record of an interrupt, the origin is an instruction that has yet to run. */
static bool is_branch(struct instruction instruction, const struct bts_record *record)
{
	if (instruction.kind == INSTRUCTION_SYSCALL)
		return true;
	if (!replay_is_kernel(record->from) && replay_is_kernel(record->to))
		return false;
	if (instruction_has_target(instruction.kind))
		return instruction.target == record->to;
	return instruction_is_branch(instruction.kind);
}

static void take_record(struct replay *replay, const struct bts_record *record)
{
	struct instruction instruction;

	/* The processor stores the kernel's entries and exits even when not tracing it. */
	if (replay_is_kernel(record->from) && (!replay->has_kernel || replay->hidden_until)) {
		if (replay_is_kernel(record->to) || !replay->side ||
		    !run_straight(replay, record->to))
			replay_arrive(replay, record->to);
		return;
	}
	instruction = instruction_at(replay, record->from);
	if (!instruction.length) {
		replay_lose(replay, "the code here is not known");
		replay_arrive(replay, record->to);
		return;
	}
	if (!run_straight(replay, record->from)) {
		bool stays_in_kernel =
			replay->side != &replay->user && replay_is_kernel(record->from);

		if (!stays_in_kernel && path_place_is_known(replay->user.position))
			replay_lose(replay, "records are missing");
		replay_arrive(replay, record->from);
	}
	if (is_branch(instruction, record)) {
		replay_run(replay, record->from);
		replay_arrive(replay, record->to);
	} else if (replay_is_kernel(record->to)) {
		replay_interrupt(replay, record->to);
	} else {
		replay_lose(replay, "the trace does not fit the code");
		replay_arrive(replay, record->to);
	}
}

void bts_decode(struct replay *replay, const u8 *bytes, size_t size, u64 end_time)
{
	size_t count = size / sizeof(struct bts_record);
	u64 start_time = replay->time, span = MAX(end_time, start_time) - start_time;

	for (size_t i = 0; i < count; i++) {
		struct bts_record record;

		memcpy(&record, bytes + i * sizeof(record), sizeof(record));
		if (i % TIME_PERIOD == 0)
			replay_time(replay, start_time + (u64)((double)span * i / count));
		if (record.from || record.to)
			take_record(replay, &record);
	}
	replay_time(replay, end_time);
}

void bts_run_to(struct replay *replay, u64 address)
{
	if (replay->side == &replay->user)
		run_straight(replay, address);
}
