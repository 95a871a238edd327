#include "stack/stacks.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "bpf/code.h"
#include "bpf/ring.h"
#include "provider/place/kernel_types.h"
#include "runtime/string.h"
#include "stack/block/files.h"
#include "stack/block/reach.h"
#include "stack/trace/live.h"
#include "stack/trace/traces.h"
#include "symbols/jit.h"
#include "sys/process.h"

enum {
	MEBIBYTE = 1 << 20,
	KERNEL_SYMBOLS_ROOM = 12 * MEBIBYTE,
	ONE_PROGRAM_ROOM = 10 * MEBIBYTE,
	WHOLE_SYSTEM_ROOM = 48 * MEBIBYTE,
	LINES_ROOM = 64 * MEBIBYTE,

	POLL_NS = 20 * 1000 * 1000,
	EXPIRE_NS = 1000 * 1000 * 1000,
	CATCH_UP_TIMEOUT_NS = 2000 * 1000 * 1000, /* a handler may be preempted as it sends */
	RECORDS_BETWEEN_MERGES = 256,
	ENTRY_WALK_LIMIT = 1 << 18,
};

struct stacks {
	struct stacks_options options;
	const struct stack_needs *needs;
	struct stack_block block;
	struct stack_files files;
	struct ring ring;
	struct traces *traces;
	u64 kernel_version; /* of the symbols in the block */
	u64 new_records;    /* since the last merge */
};

static void take_record(void *data, const void *record, size_t size)
{
	struct stacks *stacks = data;

	stacks->new_records++;
	traces_receive(stacks->traces, record, size);
}

/* Receives every record that a handler has started to write by now. */
static void catch_up(void *data)
{
	struct stacks *stacks = data;
	struct ring *ring = &stacks->ring;

	if (!ring->size)
		return;

	u64 end = ring_end(ring);
	u64 deadline = monotonic_ns() + CATCH_UP_TIMEOUT_NS;

	for (;; usleep(20)) {
		ring_read(ring, take_record, stacks);
		if (ring_has_passed(ring, end) || monotonic_ns() > deadline)
			return;
	}
}

static bool locate(void *data, struct trace_frame *frame)
{
	struct stacks *stacks = data;

	stack_files_catch_up(&stacks->files);
	return traces_locate(stacks->traces, frame);
}

static void format(void *data, const struct trace *trace, u64 style, u64 limit, ref result)
{
	AUTO_TEXT struct text text = {};
	u32 flags = traces_normalize_trace(((struct stacks *)data)->traces, trace,
					   STYLE_FORM(style), limit, &text);

	store_string(result, text_string(&text), text.length, flags);
}

static u64 unwind_sleeping(void *data, const struct sleeping_thread *sleeping)
{
	struct stacks *stacks = data;
	struct live_thread thread = { &stacks->files, sleeping->pid, .tid = sleeping->tid };
	struct unwind unwind;
	struct trace *trace = &unwind.trace;

	stack_files_follow(&stacks->files, sleeping->pid);
	live_begin(&thread, &unwind, sleeping->registers);
	if (!unwind.pc)
		return 0; /* it is a worker that the kernel has made for the process */
	live_finish(&thread, &unwind, sleeping->thread_pointer);
	stacks->block.memory->cuts[trace->ending] += trace->ending != ENDING_WHOLE;
	trace->uid = process_status_number(sleeping->tid, "Uid");
	trace->id = (hash_number(SETTING(seed), trace->time) & TRACE_ID_MASK) | 1;
	traces_receive(stacks->traces, trace, TRACE_SIZE(trace->count));
	return trace->id;
}

static void update_kernel_symbols(struct stacks *stacks)
{
	struct kernel_names *names =
		stacks->needs->symbols[SPACE_KERNEL] ? traces_kernel_names(stacks->traces) : NULL;

	if (!names || (stacks->block.memory->kernel_symbols &&
		       stacks->kernel_version == kernel_names_version(names)))
		return;
	stacks->kernel_version = kernel_names_version(names);
	stack_block_add_kernel(&stacks->block, names, stacks->needs);
}

static u64 spare_room(const struct stacks *stacks)
{
	const struct stack_needs *needs = stacks->needs;
	u64 files = stacks->options.resolver->target ? ONE_PROGRAM_ROOM : WHOLE_SYSTEM_ROOM;

	return needs->symbols[SPACE_KERNEL] * KERNEL_SYMBOLS_ROOM +
	       (needs->unwinds + needs->symbols[SPACE_USER]) * files +
	       (needs->lines[SPACE_KERNEL] + needs->lines[SPACE_USER]) * LINES_ROOM +
	       needs->names[SPACE_USER] * MEBIBYTE;
}

static bool create_memory(struct stacks *stacks, struct error *error)
{
	const struct stacks_options *options = &stacks->options;
	struct settings *settings = &options->runtime->settings;

	if (!stack_block_create(&stacks->block, settings->frame_mask + 1, options->frame_limit,
				spare_room(stacks), options->maps, error))
		return false;
	settings->machine = UNWIND_HOST;
	settings->stack_mask = stacks->block.room - 1;
	options->runtime->stacks = (struct runtime_stacks){ (char *)stacks->block.memory, stacks,
							    locate, format, unwind_sleeping };
	if (options->maps || stacks->needs->tasks) {
		struct btf_file *btf = kernel_btf(options->resolver, NULL, error);

		if (!btf || !stack_block_describe_kernel(&stacks->block, btf_types(btf),
							 stacks->needs, settings, error))
			return false;
	}
	if (!options->maps)
		return true;

	if (!ring_open(&stacks->ring, MAX(STACK_RING_SIZE, options->ring_size), error))
		return false;
	options->maps[MAP_stacks] = stacks->block.map;
	options->maps[MAP_stack_ring] = stacks->ring.fd;
	return true;
}

bool stacks_create(const struct stacks_options *options, struct stacks **created,
		   struct error *error)
{
	const struct stack_needs *needs = &options->program->stacks;

	*created = NULL;
	if (!needs->memory)
		return true;

	struct stacks *stacks = *created = xcalloc(1, sizeof(*stacks));

	stacks->options = *options;
	stacks->needs = needs;
	stack_files_init(&stacks->files, &stacks->block, needs, options->loop, options->resolver);
	stacks->traces = traces_create(&stacks->files, options->runtime->settings.string_limit,
				       catch_up, stacks);
	*options->traces = stacks->traces;
	if (!create_memory(stacks, error))
		return false;
	stacks->files.omits_vms =
		!needs->unwinds || !stacks_can_reach_vms(options->program, options->resolver);
	options->runtime->settings.omits_vms = stacks->files.omits_vms;
	if (options->maps && needs->names[SPACE_USER] &&
	    !stack_files_start(&stacks->files, options->program, error))
		return false;
	update_kernel_symbols(stacks);
	return true;
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	if (stacks->options.maps)
		stacks->options.maps[MAP_stacks] = stacks->options.maps[MAP_stack_ring] = -1;
	traces_destroy(stacks->traces);
	stack_files_free(&stacks->files);
	ring_close(&stacks->ring);
	stack_block_destroy(&stacks->block);
	stacks->options.runtime->stacks = (struct runtime_stacks){};
	free(stacks);
}

/* The values of @entry() can hold tokens too, and they are in a BPF map, not in the heap. */
static void mark_entry_values(struct stacks *stacks)
{
	int map = stacks->options.maps ? stacks->options.maps[MAP_entries] : -1;
	char values[ENTRY_SIZE_LIMIT];
	struct entry_key key;

	if (map < 0)
		return;

	/* The kernel restarts the walk whenever its current key is deleted, so it needs a bound. */
	for (int i = 0; i < ENTRY_WALK_LIMIT && !bpf_map_get_next_key(map, i ? &key : NULL, &key);
	     i++)
		if (!bpf_map_lookup_elem(map, &key, values))
			traces_mark(stacks->traces, values, stacks->options.program->entry_size);
}

static void collect_garbage(struct stacks *stacks)
{
	const struct stacks_options *options = &stacks->options;
	const ref *end = options->image->end;

	memset(stacks->block.memory->seen, 0, sizeof(stacks->block.memory->seen));
	options->await_handlers(options->session);
	catch_up(stacks);
	traces_mark(stacks->traces, heap_bytes(0), end[REGION_SHARED]);
	traces_mark(stacks->traces, heap_bytes(HEAP_PRIVATE), end[REGION_PRIVATE] - HEAP_PRIVATE);
	mark_entry_values(stacks);
	options->drain_output(options->session);
	traces_sweep(stacks->traces);
}

static void read_ring(void *data)
{
	struct stacks *stacks = data;

	ring_read(&stacks->ring, take_record, stacks);

	/* Until a delta array is merged, different tokens for one text each take up an entry. */
	if (stacks->new_records >= RECORDS_BETWEEN_MERGES) {
		stacks->new_records = 0;
		stacks->options.merge_deltas(stacks->options.session);
	}
	if (traces_need_sweep(stacks->traces))
		collect_garbage(stacks);
}

static void poll_ring(void *data)
{
	struct stacks *stacks = data;

	read_ring(stacks);
	update_kernel_symbols(stacks);
	loop_at(stacks->options.loop, monotonic_ns() + POLL_NS, poll_ring, stacks);
}

/* Forgets old mappings, after receiving the traces that may need them. */
static void expire_mappings(void *data)
{
	struct stacks *stacks = data;
	u64 now = monotonic_ns();

	stack_files_catch_up(&stacks->files);
	catch_up(stacks);
	tracker_expire(stacks->files.tracker, now - EXPIRE_NS);
	loop_at(stacks->options.loop, now + EXPIRE_NS, expire_mappings, stacks);
}

void stacks_watch(struct stacks *stacks)
{
	if (!stacks)
		return;
	if (stacks->ring.size)
		loop_watch(stacks->options.loop, stacks->ring.fd, read_ring, stacks);
	loop_at(stacks->options.loop, monotonic_ns() + POLL_NS, poll_ring, stacks);
	loop_at(stacks->options.loop, monotonic_ns() + EXPIRE_NS, expire_mappings, stacks);
}

static void normalize_string(struct stacks *stacks, ref place)
{
	const struct string *string = heap_at(place);
	AUTO_TEXT struct text text = {};

	if (!memchr(string->text, TOKEN_MARK, string->length))
		return;

	u32 flags = string->flags | traces_normalize(stacks->traces, string->text, &text);

	store_string(place, text_string(&text), text.length, flags);
}

void stacks_normalize_entry(struct stacks *stacks, const struct storage *global,
			    const struct table *table, ref entry)
{
	if (!stacks || !global->holds_tokens)
		return;
	if (global->type == TYPE_STRING)
		normalize_string(stacks, entry + offsetof(struct entry, value));

	/* Handlers look keys up in a locked array, so those are already text or steady tokens. */
	for (u32 i = 0; !storage_is_locked(global) && i < table->key_count; i++)
		if (table->string_keys >> i & 1)
			normalize_string(stacks, entry + table->key_offsets[i]);
}

void stacks_normalize_globals(struct stacks *stacks)
{
	if (!stacks)
		return;
	catch_up(stacks);
	tracker_seek_jit_again(stacks->files.tracker);
	vec_for_each(item, &stacks->options.program->globals) {
		const struct storage *global = *item;
		const struct table *table = heap_at(global->place);

		if (!storage_is_locked(global) || !global->holds_tokens)
			continue;
		if (!global->key_count)
			normalize_string(stacks, global->place);
		for (ref entry = global->key_count ? table->first : 0; entry;
		     entry = ((const struct entry *)heap_at(entry))->next)
			stacks_normalize_entry(stacks, global, table, entry);
	}
}

static const char *advice_on(const struct stacks *stacks, enum trace_ending ending)
{
	if (ending == ENDING_TOO_DEEP && stacks->needs->unwinds)
		return "\nFor user stacks, raise -DMAXBACKTRACE.";
	if (ending == ENDING_NO_TABLE && stacks->block.is_full)
		return "\nThe memory for unwind tables is full.";
	if (ending == ENDING_NO_ROOM)
		return "\nRaise -DMAXSTRINGLEN.";
	return "";
}

void stacks_report_losses(const struct stacks *stacks)
{
	if (!stacks)
		return;

	const struct stack_memory *memory = stacks->block.memory;
	struct diagnostics *diagnostics = stacks->options.resolver->diagnostics;

	for (enum trace_ending ending = ENDING_WHOLE + 1; ending < ENDING_KINDS; ending++) {
		u64 count = memory->cuts[ending];

		if (count)
			report_loss_to(diagnostics, "frames", count,
				       "cut %" PRIu64 " stack%s, because %s%s", count,
				       count == 1 ? "" : "s", trace_cut_reason(ending),
				       advice_on(stacks, ending));
	}
	for (u32 advised = tracker_jit_advice(stacks->files.tracker); advised;
	     advised &= advised - 1)
		report_warning_to(diagnostics, "%s", jit_advice(__builtin_ctz(advised)));
	if (memory->lost)
		report_loss_to(diagnostics, "stacks", memory->lost,
			       "lost %" PRIu64 " stacks or names, because spile could not keep up",
			       memory->lost);
	if (memory->vm_unnamed)
		report_loss_to(diagnostics, "runtime names", memory->vm_unnamed,
			       "left %" PRIu64 " frames of Python or Java in hex, because %s",
			       memory->vm_unnamed,
			       memory->vm.is_full ? "the memory for their names is full" :
						    "their names could not be read");
	if (memory->vm_missed)
		report_loss_to(diagnostics, "runtime frames", memory->vm_missed,
			       "%" PRIu64 " stacks lack their Python frames, because the "
			       "interpreter was not known yet",
			       memory->vm_missed);
	if (memory->unnamed)
		report_loss_to(diagnostics, "names", memory->unnamed,
			       "left %" PRIu64 " addresses in hex, because %s", memory->unnamed,
			       stacks->block.is_full ? "the memory for their names is full" :
						       "their files were not loaded yet");
}
