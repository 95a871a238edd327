#include "path/hardware/pt.h"

#include <intel-pt.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#define TSC_MASK ((1ULL << 56) - 1) /* what a packet has room for */

enum {
	REPORT_PERIOD = 1 << 18, /* steps */

	/* A jump to itself needs no trace, so a damaged trace could lead into one for ever. */
	STALL_LIMIT = 1 << 22,
};

/* One pass over some trace. A step is an instruction, an event or an error. */
struct pass {
	struct pt_stream *stream;
	struct replay *replay;
	struct pt_insn_decoder *decoder;
	u64 steps, silent_steps; /* that many first steps were replayed already */
	u64 stalled;
	bool is_foreign; /* the code is not 64-bit */
	size_t size;
	struct pt_progress progress;
};

struct pt_turns {
	struct pass pass;
	int status;	       /* libipt's last */
	u64 synchronized_at;   /* an offset */
	struct pt_event first; /* of the next turn, if it has a type other than ptev_tick */
};

bool pt_is_available(UNUSED struct error *error)
{
	return true;
}

static int read_code(u8 *buffer, size_t size, UNUSED const struct pt_asid *space, u64 address,
		     void *context)
{
	struct replay *replay = ((struct pass *)context)->replay;
	const struct replay_instruction *instruction = replay->fetch(replay->context, address);

	size = MIN(size, instruction->decoded.length);
	memcpy(buffer, instruction->bytes, size);
	return size ? (int)size : -pte_nomap;
}

static void describe_processor(struct pt_config *config)
{
#ifdef __x86_64__
	unsigned signature = 0, unused;

	__get_cpuid(1, &signature, &unused, &unused, &unused);
	config->cpu.vendor = pcv_intel;
	config->cpu.family = signature >> 8 & 0xf;
	config->cpu.model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
	config->cpu.stepping = signature & 0xf;
#endif
	pt_cpu_errata(&config->errata, &config->cpu);
}

static struct pt_config configure(const struct pt_stream *stream, const u8 *bytes, size_t size)
{
	struct pt_config config;

	pt_config_init(&config);
	config.begin = (u8 *)bytes;
	config.end = config.begin + size;
	config.cpuid_0x15_ebx = stream->timing.tsc_ticks;
	config.cpuid_0x15_eax = stream->timing.crystal_ticks;
	config.mtc_freq = stream->timing.mtc_period;
	config.nom_freq = stream->timing.base_ratio;
	if (stream->is_live)
		describe_processor(&config);
	return config;
}

/* Counts a step, and says whether it is to be passed on. */
static bool step(struct pass *pass)
{
	u64 offset;

	if (pass->progress.report && pass->steps % REPORT_PERIOD == 0 &&
	    pt_insn_get_offset(pass->decoder, &offset) >= 0)
		pass->progress.report(pass->progress.context, (double)offset / pass->size);
	return ++pass->steps > pass->silent_steps;
}

/* It is 0 if @ticks make no sense. */
static u64 time_of(const struct pt_clock *clock, u64 ticks)
{
	u64 elapsed = (ticks - clock->ticks) & TSC_MASK;
	long double time = clock->time + (long double)elapsed * clock->rate;

	return (elapsed < TSC_MASK / 2 || !clock->ticks) && time > 0 && time < INT64_MAX / 2 ?
		       time :
		       0;
}

static void take_ticks(struct pass *pass, u64 ticks)
{
	replay_time(pass->replay, time_of(&pass->stream->clock, ticks));
}

static void take_event(struct pass *pass, const struct pt_event *event)
{
	struct replay *replay = pass->replay;

	if (event->type == ptev_exec_mode)
		pass->is_foreign = event->variant.exec_mode.mode != ptem_64bit;
	if (!step(pass))
		return;
	if (event->has_tsc)
		take_ticks(pass, event->tsc);
	/* libipt 2.1 repeats the state at each PSB, some instructions early. */
	if (event->status_update)
		return;
	switch (event->type) {
	case ptev_enabled:
		replay_arrive(replay, event->variant.enabled.ip);
		break;
	case ptev_disabled:
		if (!event->ip_suppressed)
			replay_arrive(replay, event->variant.disabled.ip);
		replay_leave(replay);
		break;
	case ptev_async_disabled:
		replay_arrive(replay, event->variant.async_disabled.at);
		replay_leave(replay);
		break;
	case ptev_async_branch:
		replay_arrive(replay, event->variant.async_branch.from);
		if (event->ip_suppressed)
			replay_leave(replay);
		else
			replay_interrupt(replay, event->variant.async_branch.to);
		break;
	case ptev_overflow:
		replay_lose(replay, "the processor's trace buffer overflowed");
		break;
	default:
		break;
	}
}

static void take_instruction(struct pass *pass, const struct pt_insn *instruction)
{
	u64 ticks;

	pass->stalled = instruction->iclass == ptic_cond_jump ||
					instruction->iclass == ptic_return ||
					instruction->iclass >= ptic_far_call ?
				0 :
				pass->stalled + 1;
	if (!step(pass))
		return;
	if (pass->is_foreign) {
		replay_lose(pass->replay, "the code is not 64-bit");
		return;
	}
	replay_run(pass->replay, instruction->ip);
	if (instruction->iclass != ptic_other &&
	    pt_insn_time(pass->decoder, &ticks, NULL, NULL) >= 0)
		take_ticks(pass, ticks);
}

/* Whether the decoder has gone a long way without reading any trace. */
static bool is_stuck(struct pass *pass, u64 *offset)
{
	u64 before = *offset;

	if (pass->stalled < STALL_LIMIT)
		return false;
	pass->stalled = 0;
	pt_insn_get_offset(pass->decoder, offset);
	return *offset == before;
}

/*
 * Goes on from a step that gave @status. Returns libipt's error, at best -pte_eos. With @enabling,
 * it stops at an event that turns tracing on, leaves that there, and returns its status.
 */
static int follow(struct pass *pass, int status, struct pt_event *enabling)
{
	u64 offset = 0;

	while (status >= 0) {
		struct pt_insn instruction = {};
		struct pt_event event;

		if (status & pts_event_pending) {
			status = pt_insn_event(pass->decoder, &event, sizeof(event));
			if (status >= 0 && enabling && event.type == ptev_enabled &&
			    !event.status_update) {
				*enabling = event;
				return status;
			}
			if (status >= 0)
				take_event(pass, &event);
		} else if (status & pts_eos) {
			/* The decoder would go on through code that may never have run. */
			return -pte_eos;
		} else if (is_stuck(pass, &offset)) {
			return -pte_bad_query;
		} else {
			status = pt_insn_next(pass->decoder, &instruction, sizeof(instruction));
			if (instruction.iclass != ptic_error)
				take_instruction(pass, &instruction);
		}
	}
	return status;
}

static void take_error(struct pass *pass, int status)
{
	AUTO_FREE char *why = status == -pte_nomap ? xstrdup("the code here is not known") :
						     xasprintf("the trace cannot be decoded: %s",
							       pt_errstr(pt_errcode(status)));

	if (step(pass))
		replay_lose(pass->replay, why);
}

static void open_decoder(struct pass *pass, const u8 *bytes, size_t size)
{
	struct pt_config config = configure(pass->stream, bytes, size);

	pass->size = size;
	pass->decoder = pt_insn_alloc_decoder(&config);
	if (!pass->decoder)
		BUG("cannot make a decoder of Intel PT");
	pt_image_set_callback(pt_insn_get_image(pass->decoder), read_code, pass);
}

/* Moves to the next PSB packet after the one at *@offset. Returns libipt's status. */
static int synchronize(struct pass *pass, u64 *offset)
{
	int status = pt_insn_sync_forward(pass->decoder);
	u64 previous = *offset;

	if (status == -pte_eos || pt_insn_get_sync_offset(pass->decoder, offset) < 0 ||
	    *offset == previous)
		return -pte_eos;
	pass->stream->has_synchronized = true;
	return status;
}

static u64 run_pass(struct pass pass, const u8 *bytes, size_t size)
{
	u64 offset = UINT64_MAX;
	int status;

	open_decoder(&pass, bytes, size);
	while ((status = follow(&pass, synchronize(&pass, &offset), NULL)) != -pte_eos)
		take_error(&pass, status);
	pt_insn_free_decoder(pass.decoder);
	return pass.steps;
}

struct pt_turns *pt_turns_open(struct pt_stream *stream, const u8 *bytes, size_t size)
{
	struct pt_turns *turns = xmalloc(sizeof(*turns));

	*turns = (struct pt_turns){
		{ .stream = stream }, -pte_nosync, UINT64_MAX, { .type = ptev_tick }
	};
	open_decoder(&turns->pass, bytes, size);
	return turns;
}

void pt_turns_close(struct pt_turns *turns)
{
	pt_insn_free_decoder(turns->pass.decoder);
	free(turns);
}

/* After a synchronization, tracing may be on already, or come on at one of the first events. */
bool pt_turns_next(struct pt_turns *turns, u64 *time)
{
	struct pass *pass = &turns->pass;
	u64 ticks = 0;

	while (turns->status != -pte_eos && turns->first.type != ptev_enabled &&
	       (turns->status < 0 || turns->status & pts_event_pending))
		turns->status = turns->status < 0 ? synchronize(pass, &turns->synchronized_at) :
						    pt_insn_event(pass->decoder, &turns->first,
								  sizeof(turns->first));
	if (turns->first.type == ptev_enabled && turns->first.has_tsc)
		ticks = turns->first.tsc;
	else
		pt_insn_time(pass->decoder, &ticks, NULL, NULL);
	*time = ticks ? time_of(&pass->stream->clock, ticks) : 0;
	return turns->status != -pte_eos;
}

u64 pt_turns_run(struct pt_turns *turns, struct replay *replay)
{
	struct pass *pass = &turns->pass;
	u64 offset = 0;

	pass->replay = replay;
	if (turns->first.type == ptev_enabled)
		take_event(pass, &turns->first);
	turns->first.type = ptev_tick;
	turns->status = follow(pass, turns->status, &turns->first);
	if (turns->status < 0 && turns->status != -pte_eos)
		take_error(pass, turns->status);
	pt_insn_get_offset(pass->decoder, &offset);
	return offset;
}

static size_t find_last_psb(const struct pt_stream *stream, const u8 *bytes, size_t size)
{
	struct pt_config config = configure(stream, bytes, size);
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	u64 offset;

	if (!decoder || pt_pkt_sync_backward(decoder) < 0 ||
	    pt_pkt_get_sync_offset(decoder, &offset) < 0)
		offset = size;
	pt_pkt_free_decoder(decoder);
	return offset;
}

void pt_decode(struct pt_stream *stream, struct replay *replay, const u8 *bytes, size_t size,
	       struct pt_progress progress)
{
	struct pass pass = { stream, replay, .silent_steps = stream->tail_steps,
			     .progress = progress };
	struct text tail = {};
	size_t start;

	if (!size)
		return;
	if (stream->tail.length) {
		text_add(&stream->tail, bytes, size);
		bytes = (const u8 *)stream->tail.bytes;
		size = stream->tail.length;
	}
	run_pass(pass, bytes, size);

	start = find_last_psb(stream, bytes, size);
	text_add(&tail, bytes + start, size - start);
	pt_stream_reset(stream);
	stream->tail = tail;
	if (tail.length)
		stream->tail_steps =
			run_pass((struct pass){ stream, replay, .silent_steps = UINT64_MAX },
				 (const u8 *)tail.bytes, tail.length);
}

void pt_stream_reset(struct pt_stream *stream)
{
	text_free(&stream->tail);
	stream->tail_steps = 0;
}
