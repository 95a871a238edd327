/* Makes the heap (abi/heap.h): one range of addresses, whose first part executors share. */
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "run/state.h"
#include "runtime/string.h"

enum {
	/* A handler that is preempted keeps its frame, so there are many more than CPUs. */
	LEAST_FRAMES = 128,
	FRAMES_FOR_EACH_CPU = 8,

	OUTPUT_BATCH = 2048, /* bytes of records that leave together, beyond the largest one */
	QUIET_RING_SIZE = 64 * 1024,
	DEFAULT_RING_SIZE = 4 << 20,
};

static u64 choose_ring_size(const struct session *session)
{
	if (session->options->ring_size)
		return round_up_to_power_of_two(session->options->ring_size);
	vec_for_each(handler, &session->handlers)
		ir_for_each_instruction(instruction, &handler->compiled->ir)
			if (handler->executor->is_concurrent && instruction->opcode == IR_ROUTINE &&
			    instruction->number == RT_output_begin)
				return DEFAULT_RING_SIZE;
	return QUIET_RING_SIZE;
}

static void plan_frames(struct session *session, struct settings *settings)
{
	u64 error_record = 2 * sizeof(u64) + RECORD_STRING_SIZE(session->image.string_size);
	u64 largest_record = MAX(session->program->largest_record, error_record);
	u64 shared_stack = 0, own_stack = 0, count = 0;

	vec_for_each(handler, &session->handlers) {
		shared_stack = MAX(shared_stack, handler->stack_size);
		own_stack = MAX(own_stack, handler->own_stack_size);
	}
	if (session->is_concurrent)
		count = round_up_to_power_of_two(
			MAX(LEAST_FRAMES, FRAMES_FOR_EACH_CPU * get_nprocs_conf()));
	settings->output_offset = session->program->frame_size;
	settings->output_size = MIN(largest_record + OUTPUT_BATCH, (u64)OUTPUT_SIZE_LIMIT);
	/* A short string is copied with the word that follows it, and a batch may gain its time. */
	settings->stack_offset = settings->output_offset + settings->output_size + sizeof(u64);
	settings->frame_size = ROUND_UP(settings->stack_offset + shared_stack, CACHE_LINE);
	settings->frame_mask = count - 1;
	settings->frames =
		image_reserve_apart(&session->image, REGION_SHARED, count * settings->frame_size);
	session->own_frame = image_reserve_apart(&session->image, REGION_PRIVATE,
						 settings->stack_offset + own_stack);
}

bool heap_plan(struct session *session)
{
	const struct limits *limits = &session->options->limits;
	struct settings *settings = &session->runtime.settings;
	struct image *image = &session->image;

	*image = session->program->image;

	struct control control = {
		.fatal_message =
			image_reserve(image, REGION_SHARED, STRING_PLACE(image->string_size)),
		.event_text =
			image_reserve(image, REGION_SHARED, STRING_PLACE(limits->string_size)),
	};

	if (session->options->resolver->target)
		control.descendants = image_reserve_apart(image, REGION_SHARED, PID_LIMIT / 8);
	image_write(image, HEAP_CONTROL, &control, sizeof(control));
	plan_frames(session, settings);
	if (image->end[REGION_SHARED] > HEAP_SHARED_LIMIT ||
	    image->end[REGION_PRIVATE] > HEAP_PRIVATE_LIMIT) {
		report_error_to(
			session->diagnostics,
			"the script's arrays and frames need more than the %d MiB that event "
			"handlers can have\nLower -DMAXNESTING, -DMAXSTRINGLEN or -DMAXMAPENTRIES.",
			HEAP_SHARED_LIMIT >> 20);
		return false;
	}
	settings->byte_mask = round_up_to_power_of_two(image->end[REGION_SHARED]) - 1;
	settings->word_mask = settings->byte_mask & ~7ULL;
	settings->string_limit = limits->string_size;
	settings->string_size = image->string_size;
	settings->spills = session->program->spills;
	settings->stamps_output = session->orders_output;
	settings->max_errors = limits->errors;
	settings->ring_size = choose_ring_size(session);
	arc4random_buf(&settings->seed, sizeof(settings->seed));
#ifdef __x86_64__
	settings->ordered_stores = true;
#endif
	return true;
}

static bool map_shared(struct session *session, struct error *error)
{
	size_t size = session->runtime.settings.byte_mask + 1 + HEAP_SLACK;
	int fd = -1;

	vec_for_each(executor, &session->executors) {
		if (fd < 0 && (*executor)->share_heap) {
			fd = (*executor)->share_heap(session, size, error);
			if (fd < 0)
				return false;
		}
	}

	int flags = MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);

	return mmap(session->runtime.heap, size, PROT_READ | PROT_WRITE, flags, fd, 0) !=
		       MAP_FAILED ||
	       fail_errno(error, "cannot map the script's memory");
}

static bool map_all(struct session *session, struct error *error)
{
	size_t size = session->image.end[REGION_PRIVATE] + HEAP_SLACK;
	char *start =
		mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (start == MAP_FAILED)
		return fail_errno(error, "cannot reserve %zu MiB of addresses", size >> 20);
	session->runtime.heap = start;
	if (mprotect(start + HEAP_PRIVATE, size - HEAP_PRIVATE, PROT_READ | PROT_WRITE))
		return fail_errno(error, "cannot get memory for the script's arrays");
	return map_shared(session, error);
}

/* An initial value that was too long is counted now, and not at each use. */
static void count_cut_globals(const struct program *program)
{
	vec_for_each(item, &program->globals) {
		const struct storage *global = *item;

		if (global->type == TYPE_STRING && !global->key_count &&
		    global->class != CLASS_TRANSIENT)
			mark_string(heap_at(global->place), 0);
	}
}

bool heap_create(struct session *session)
{
	struct error error;

	if (!map_all(session, &error)) {
		report_error_to(session->diagnostics, "%s", error.text);
		return false;
	}
	vec_for_each(piece, &session->image.pieces)
		memcpy(heap_at(piece->place), piece->bytes, piece->size);
	session->control = heap_control();
	((struct frame *)heap_at(session->own_frame))->self = session->own_frame;
	count_cut_globals(session->program);
	return true;
}

void heap_destroy(struct session *session)
{
	if (session->runtime.heap)
		munmap(session->runtime.heap, session->image.end[REGION_PRIVATE] + HEAP_SLACK);
}

void heap_await_handlers(struct session *session)
{
	const struct settings *settings = &session->runtime.settings;

	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	for (u64 i = 0; i < settings->frame_mask + 1; i++) {
		const struct frame *frame = heap_at(settings->frames + i * settings->frame_size);
		u64 seen = __atomic_load_n(&frame->sequence, __ATOMIC_ACQUIRE);

		/* Sleeping lets a handler that spile has preempted run. */
		while (seen & 1 && __atomic_load_n(&frame->sequence, __ATOMIC_ACQUIRE) == seen)
			usleep(20);
	}
}
