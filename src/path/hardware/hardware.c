/*
 * The source for Intel PT and BTS. Threads run their own code, each with a perf event of its own. A
 * thread's trace is decoded whenever it stops, which it does at each system call, so the code is
 * still mapped as it was when it ran.
 */
#include <sys/ioctl.h>

#include "base/diag.h"
#include "base/map.h"
#include "path/hardware/aux.h"
#include "path/hardware/bts.h"
#include "path/hardware/pt.h"
#include "path/kernel/image.h"
#include "path/tracer/machine.h"
#include "path/tracer/source.h"
#include "sys/perf.h"

enum {
	TRACE_SIZE = 16 << 20,
	WATERMARK = 32 << 10, /* how often a running thread's backlog is brought up to date */
	FUNCTION_LIMIT = 1 << 20,

	/* From the intel_pt source's format in sysfs. Branches are on unless bit 0 is set. */
	PT_CONFIG_TSC = 1 << 10,
	PT_CONFIG_NORETCOMP = 1 << 11,
};

static const struct {
	const char *source, *name;
	u64 config;
} kinds[] = {
	[HARDWARE_PT] = { "intel_pt", "Intel PT", PT_CONFIG_TSC | PT_CONFIG_NORETCOMP },
	[HARDWARE_BTS] = { "intel_bts", "Intel BTS", 0 },
};

struct hardware {
	struct path_writer *writer;
	enum hardware_kind kind;
	struct kernel_image *kernel; /* or NULL */
	struct map threads;	     /* by tid */
	struct text trace;
	u64 gap_count;
};

/* Kept across stops: PT decodes the tail of its trace again, when the code may be gone. */
struct known_instruction {
	struct replay_instruction instruction;
	u64 stop;
};

struct thread {
	struct hardware *hardware;
	struct task *task;
	int event;
	struct aux_ring ring;
	struct replay replay;
	struct pt_stream pt;
	struct arena arena;
	struct map instructions; /* by address */
	u64 stop;		 /* how many stops it has had */
	u64 resume_time;
};

static int open_event(enum hardware_kind kind, int tid, bool with_kernel, struct error *error)
{
	struct perf_event_attr attr = {
		.type = perf_source_type(kinds[kind].source),
		.config = kinds[kind].config,
		.sample_period = 1,
		.disabled = true,
		.exclude_kernel = !with_kernel,
		.exclude_hv = true,
		.aux_watermark = WATERMARK,
	};

	return perf_open(&attr, tid, -1, kinds[kind].name, error);
}

/* Fails if this machine has no such hardware, or the user may not use it. */
static bool is_usable(enum hardware_kind kind, struct error *error)
{
	if (perf_source_type(kinds[kind].source) < 0)
		return fail(
			error,
			"this machine has no %s hardware, or its kernel or hypervisor hides it\n"
			"--source %s records the same path in software.",
			kinds[kind].name, DECODE_HOST == EM_X86_64 ? "translate" : "step");
	if (kind == HARDWARE_PT && !pt_is_available(error))
		return false;

	AUTO_CLOSE int event = open_event(kind, 0, false, error);

	if (event < 0)
		error_append(error, "\n--source translate needs neither the hardware nor root.");
	return event >= 0;
}

static bool open_kernel(struct hardware *hardware, struct error *error)
{
	AUTO_CLOSE int event = open_event(hardware->kind, 0, true, error);
	const struct kernel_name *names;
	size_t count;
	u8 byte;

	if (event < 0 || !(hardware->kernel = kernel_image_create(hardware->writer, error)))
		return false;
	names = kernel_names_all(kernel_image_names(hardware->kernel), &count);
	if (count && kernel_image_read(hardware->kernel, names[0].symbol.start, &byte, 1, error))
		return true;
	kernel_image_destroy(hardware->kernel);
	hardware->kernel = NULL;
	return false;
}

/* The kernel is recorded too if the user may read it. With --kernel it is an error if not. */
static void *create(const struct source_setup *setup, struct error *error)
{
	const struct kernel_options *kernel = &setup->options->kernel;
	enum hardware_kind kind = setup->options->source == RECORD_PT ? HARDWARE_PT : HARDWARE_BTS;
	struct hardware *hardware;

	if (kernel->call_patterns.count || kernel->branch_patterns.count)
		return fail_with(NULL, error, 0,
				 "hardware records all of the kernel's branches, or none\n"
				 "Narrow the views instead, with --function.");
	if (!is_usable(kind, error))
		return NULL;
	hardware = xcalloc(1, sizeof(*hardware));
	hardware->writer = setup->writer;
	hardware->kind = kind;
	if (open_kernel(hardware, error))
		return hardware;
	if (!kernel->calls) {
		report_warning("only user space is recorded: %s", error->text);
		return hardware;
	}
	free(hardware);
	return NULL;
}

static void destroy(void *state)
{
	struct hardware *hardware = state;

	if (hardware->gap_count)
		report_warning("the path has %" PRIu64 " gaps", hardware->gap_count);
	kernel_image_destroy(hardware->kernel);
	map_free(&hardware->threads);
	text_free(&hardware->trace);
	free(hardware);
}

static void read_kernel(struct kernel_image *kernel, u64 address, struct replay_instruction *found)
{
	struct kernel_function *function = kernel_image_function(kernel, address);
	size_t size = sizeof(found->bytes);

	if (function && !function->code && function->size <= FUNCTION_LIMIT) {
		AUTO_FREE u8 *code = xmalloc(function->size);

		if (kernel_image_read(kernel, function->start, code, function->size, IGNORE_ERROR))
			kernel_image_keep_code(kernel, function, code);
	}
	if (function && function->code) {
		size = MIN(size, function->start + function->size - address);
		memcpy(found->bytes, function->code + (address - function->start), size);
		found->region = function->region;
		found->is_hidden = address == function->start &&
				   (starts_with(function->name, "ptrace_notify") ||
				    starts_with(function->name, "ptrace_stop"));
	} else if (!kernel_image_read(kernel, address, found->bytes, size, IGNORE_ERROR)) {
		return;
	}
	decode_instruction(DECODE_HOST, found->bytes, size, address, &found->decoded);
}

static const struct replay_instruction *fetch(void *context, u64 address)
{
	struct thread *thread = context;
	void **slot = map_put_number(&thread->instructions, address);
	struct known_instruction *known = *slot ?: arena_new(&thread->arena, typeof(*known));
	struct replay_instruction found = {};

	*slot = known;
	if (known->stop == thread->stop)
		return &known->instruction;
	if (!replay_is_kernel(address))
		found.region = space_decode(thread->task->space, thread->task->tid, address,
					    &found.decoded, found.bytes)
				       .region;
	else if (thread->hardware->kernel)
		read_kernel(thread->hardware->kernel, address, &found);
	if (found.decoded.length)
		known->instruction = found;
	known->stop = thread->stop;
	return &known->instruction;
}

static struct pt_clock read_clock(void)
{
	struct pt_clock clock = { .time = monotonic_ns() };

#ifdef __x86_64__
	clock.ticks = __builtin_ia32_rdtsc();
#endif
	return clock;
}

static void thread_starts(void *state, struct task *task)
{
	struct hardware *hardware = state;
	struct thread *thread = xcalloc(1, sizeof(*thread));
	struct error error;

	thread->hardware = hardware;
	thread->task = task;
	thread->instructions.arena = &thread->arena;
	thread->replay = (struct replay){
		fetch,
		thread,
		hardware->kernel,
		.user.track.stream = task->stream,
		.kernel.track = { .writer = hardware->writer,
				  .thread = { task->pid, task->tid, PATH_STREAM_KERNEL } },
	};
	thread->pt = (struct pt_stream){ read_clock(), .is_live = true };
	*map_put_number(&hardware->threads, task->tid) = thread;

	thread->event = open_event(hardware->kind, task->tid, hardware->kernel, &error);
	if (thread->event >= 0 && aux_map(&thread->ring, thread->event, TRACE_SIZE, &error) &&
	    (ioctl(thread->event, PERF_EVENT_IOC_ENABLE, 0) == 0 ||
	     fail_errno(&error, "cannot start %s", kinds[hardware->kind].name)))
		return;
	aux_unmap(&thread->ring);
	report_warning("the path of thread %d is not recorded: %s", task->tid, error.text);
}

static void thread_ends(void *state, struct task *task)
{
	struct hardware *hardware = state;
	struct thread *thread = map_remove_number(&hardware->threads, task->tid);

	if (!thread)
		return;
	if (task->source == &hardware_source)
		task->position = PLACE_UNKNOWN; /* it died without stopping */
	hardware->gap_count += thread->replay.gap_count;
	track_close(&thread->replay.kernel.track);
	aux_unmap(&thread->ring);
	close_descriptor(&thread->event);
	pt_stream_reset(&thread->pt);
	arena_free(&thread->arena);
	free(thread);
}

/* The counter's rate is taken afresh between each two stops, so that it cannot drift. */
static void decode(struct thread *thread, const struct pt_clock *now)
{
	const struct text *trace = &thread->hardware->trace;
	struct pt_clock *clock = &thread->pt.clock;

	if (thread->hardware->kind == HARDWARE_BTS) {
		bts_decode(&thread->replay, (const u8 *)trace->bytes, trace->length, now->time);
		return;
	}
	if (now->ticks > clock->ticks)
		clock->rate = (double)(now->time - clock->time) / (now->ticks - clock->ticks);
	pt_decode(&thread->pt, &thread->replay, (const u8 *)trace->bytes, trace->length,
		  (struct pt_progress){});
}

static void drain(struct thread *thread)
{
	struct text *trace = &thread->hardware->trace;
	struct pt_clock now = read_clock();

	for (;;) {
		enum aux_state state;

		text_truncate(trace, 0);
		state = aux_drain(&thread->ring, trace);
		decode(thread, &now);
		if (state == AUX_DRAINED)
			break;
		replay_lose(&thread->replay, "the trace buffer was full");
		pt_stream_reset(&thread->pt);
		ioctl(thread->event, PERF_EVENT_IOC_ENABLE, 0);
	}
	thread->pt.clock = now;
}

/* A thread that stayed inside a system call since its last stop has kernel code to report. */
static bool stopped(void *state, struct task *task, UNUSED struct task_stop *stop)
{
	struct hardware *hardware = state;
	struct thread *thread = map_get_number(&hardware->threads, task->tid);
	bool has_run = task->source == &hardware_source;

	if (!thread)
		return true;

	struct replay *replay = &thread->replay;

	thread->stop++;
	replay->user.position = task->position;
	replay_time(replay, thread->resume_time);
	if (thread->ring.page)
		drain(thread);
	if (has_run && hardware->kind == HARDWARE_BTS)
		bts_run_to(replay, machine_pc(task));
	replay_leave(replay);

	/* Where it stopped is known for certain, so the trace can be checked against that. */
	if (has_run && replay->user.position.address != machine_pc(task)) {
		replay_lose(replay, "the trace does not lead to where the thread stopped");
		replay_arrive(replay, machine_pc(task));
		replay_leave(replay);
	}
	task->position = replay->user.position;
	task->source = NULL;
	thread->resume_time = monotonic_ns();
	return true;
}

static bool resume(void *state, struct task *task)
{
	struct hardware *hardware = state;
	struct thread *thread = map_get_number(&hardware->threads, task->tid);

	if (thread)
		thread->resume_time = monotonic_ns();
	throttle_count(task, THROTTLE_STEPS);
	task->source = &hardware_source;
	task_resume(task, PTRACE_SYSCALL, 0);
	return true;
}

/* Stops those whose buffers are filling, and those that have a signal throttled. */
static void stop_threads(void *state)
{
	struct hardware *hardware = state;

	map_for_each(entry, &hardware->threads) {
		const struct thread *thread = entry->value;
		bool is_filling = thread->ring.page &&
				  aux_backlog(&thread->ring) > thread->ring.page->aux_size / 8;

		if (thread->task->source == &hardware_source &&
		    (is_filling || thread->task->throttle.is_on))
			task_interrupt(thread->task);
	}
}

const struct path_source hardware_source = {
	.reveals_kernel = true,
	.create = create,
	.destroy = destroy,
	.thread_starts = thread_starts,
	.thread_ends = thread_ends,
	.resume = resume,
	.stopped = stopped,
	.tick = stop_threads,
	.tick_ns = 2 * 1000 * 1000,
};
