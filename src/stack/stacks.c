#include "stack/stacks.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "runtime/string.h"
#include "stack/block/files.h"
#include "stack/trace/traces.h"

enum {
	MEBIBYTE = 1 << 20,
	KERNEL_SYMBOLS_ROOM = 12 * MEBIBYTE,
	ONE_PROGRAM_ROOM = 12 * MEBIBYTE,
	WHOLE_SYSTEM_ROOM = 48 * MEBIBYTE,

	POLL_NS = 20 * 1000 * 1000,
	TIDY_NS = 1000 * 1000 * 1000,
	CATCH_UP_PATIENCE_NS = 2000 * 1000 * 1000, /* for a handler that was preempted as it sent */
	RECORDS_BETWEEN_MERGES = 256,
	ENTRY_WALK_LIMIT = 1 << 18,
};

struct stacks {
	struct session *session;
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

/* Takes every record that has been begun by now. */
static void catch_up(void *data)
{
	struct stacks *stacks = data;
	struct ring *ring = &stacks->ring;

	if (!ring->size)
		return;

	u64 end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
	u64 deadline = monotonic_ns() + CATCH_UP_PATIENCE_NS;

	for (;; usleep(20)) {
		ring_read(ring, take_record, stacks);
		if (*ring->consumed >= end || monotonic_ns() > deadline)
			return;
	}
}

static void meet(void *data, int pid)
{
	stack_files_meet(&((struct stacks *)data)->files, pid);
}

static const struct unwind_table *table_of(void *data, struct mapped_file *file)
{
	return stack_files_table(&((struct stacks *)data)->files, file);
}

static bool locate(void *data, struct trace_frame *frame)
{
	struct stacks *stacks = data;

	stack_files_catch_up(&stacks->files);
	return traces_locate(stacks->traces, frame);
}

static void spell(void *data, const struct trace *trace, u64 style, u64 limit, ref result)
{
	AUTO_TEXT struct text text = {};
	u32 flags = traces_spell(((struct stacks *)data)->traces, trace, STYLE_FORM(style), limit,
				 &text);

	store_string(result, text_string(&text), text.length, flags);
}

static void update_kernel_symbols(struct stacks *stacks)
{
	struct kernel_names *names =
		stacks->needs->symbols[SPACE_KERNEL] ? traces_kernel_names(stacks->traces) : NULL;

	if (!names || (stacks->block.memory->kernel_symbols &&
		       stacks->kernel_version == kernel_names_version(names)))
		return;
	stacks->kernel_version = kernel_names_version(names);
	stack_block_add_kernel(&stacks->block, names, stacks->needs->orc);
}

static u64 spare_room(const struct session *session)
{
	const struct stack_needs *needs = &session->program->stacks;
	u64 files = session->options->resolver->target ? ONE_PROGRAM_ROOM : WHOLE_SYSTEM_ROOM;

	return needs->symbols[SPACE_KERNEL] * KERNEL_SYMBOLS_ROOM +
	       (needs->unwinds + needs->symbols[SPACE_USER]) * files +
	       needs->names[SPACE_USER] * MEBIBYTE;
}

static bool create_memory(struct stacks *stacks, struct error *error)
{
	struct session *session = stacks->session;
	struct bpf_world *world = &session->world;

	if (!stack_block_create(&stacks->block, world->settings.frame_mask + 1,
				session->options->limits.backtrace, spare_room(session),
				session->uses_kernel, error))
		return false;
	world->settings.machine = UNWIND_HOST;
	world->settings.stack_mask = stacks->block.room - 1;
	current_runtime->stacks =
		(struct runtime_stacks){ (char *)stacks->block.memory, stacks, locate, spell };
	if ((session->uses_kernel || stacks->needs->tasks) &&
	    !stack_block_describe_kernel(&stacks->block, &world->settings,
					 session->options->resolver,
					 stacks->needs->names[SPACE_USER], error))
		return false;
	runtime_settings = world->settings;
	if (!session->uses_kernel)
		return true;

	if (!ring_open(&stacks->ring, STACK_RING_SIZE, error))
		return false;
	world->maps[MAP_stacks] = stacks->block.map;
	world->maps[MAP_stack_ring] = stacks->ring.fd;
	return true;
}

bool stacks_create(struct session *session)
{
	if (!session->program->stacks.memory)
		return true;

	struct stacks *stacks = session->stacks = xcalloc(1, sizeof(*stacks));
	struct error error;

	stacks->session = session;
	stacks->needs = &session->program->stacks;
	stack_files_init(&stacks->files, &stacks->block, stacks->needs, &session->loop);

	struct traces_options options = {
		.files = &stacks->files.mapped,
		.tracker = stacks->files.tracker,
		.frame_limit = session->options->limits.backtrace,
		.string_size = runtime_settings.string_limit,
		.catch_up = catch_up,
		.meet = meet,
		.table = table_of,
		.data = stacks,
	};

	memcpy(options.needs_text, stacks->needs->is_read, sizeof(options.needs_text));
	session->output.traces = stacks->traces = traces_create(&options);
	if (!create_memory(stacks, &error) ||
	    (session->uses_kernel && stacks->needs->names[SPACE_USER] &&
	     !stack_files_start(&stacks->files, session->program, session->options->resolver,
				&error))) {
		report_error("%s", error.text);
		return false;
	}
	update_kernel_symbols(stacks);
	return true;
}

void stacks_destroy(struct session *session)
{
	struct stacks *stacks = session->stacks;

	if (!stacks)
		return;
	session->world.maps[MAP_stacks] = session->world.maps[MAP_stack_ring] = -1;
	traces_destroy(stacks->traces);
	stack_files_free(&stacks->files);
	ring_close(&stacks->ring);
	stack_block_destroy(&stacks->block);
	current_runtime->stacks = (struct runtime_stacks){};
	free(stacks);
}

/* @entry values wait in a BPF map of their own. */
static void mark_entries(const struct session *session, struct traces *traces)
{
	int map = session->world.maps[MAP_entries];
	char values[ENTRY_SIZE_LIMIT];
	struct entry_key key;

	if (map < 0)
		return;

	/* The walk starts again whenever the key that it stands on is deleted, hence the bound. */
	for (int i = 0; i < ENTRY_WALK_LIMIT && !bpf_map_get_next_key(map, i ? &key : NULL, &key);
	     i++)
		if (!bpf_map_lookup_elem(map, &key, values))
			traces_mark(traces, values, session->program->entry_size);
}

static void forget_unused_traces(struct stacks *stacks)
{
	struct session *session = stacks->session;
	const ref *end = session->image.end;

	memset(stacks->block.memory->seen, 0, sizeof(stacks->block.memory->seen));
	heap_await_handlers(session);
	catch_up(stacks);
	traces_mark(stacks->traces, runtime_heap, end[REGION_SHARED]);
	traces_mark(stacks->traces, runtime_heap + HEAP_PRIVATE,
		    end[REGION_PRIVATE] - HEAP_PRIVATE);
	mark_entries(session, stacks->traces);
	session_drain(session);
	traces_sweep(stacks->traces);
}

static void read_ring(void *data)
{
	struct stacks *stacks = data;

	ring_read(&stacks->ring, take_record, stacks);

	/* Tokens with one text are different keys of a delta array, until it is merged. */
	if (stacks->new_records >= RECORDS_BETWEEN_MERGES) {
		stacks->new_records = 0;
		deltas_merge_running(stacks->session);
	}
	if (traces_are_many(stacks->traces))
		forget_unused_traces(stacks);
}

static void poll_ring(void *data)
{
	struct stacks *stacks = data;

	read_ring(stacks);
	update_kernel_symbols(stacks);
	loop_at(&stacks->session->loop, monotonic_ns() + POLL_NS, poll_ring, stacks);
}

static void tidy(void *data)
{
	struct stacks *stacks = data;
	u64 now = monotonic_ns();

	stack_files_catch_up(&stacks->files);
	catch_up(stacks);
	tracker_expire(stacks->files.tracker, now - TIDY_NS);
	loop_at(&stacks->session->loop, now + TIDY_NS, tidy, stacks);
}

void stacks_watch(struct session *session)
{
	struct stacks *stacks = session->stacks;

	if (!stacks)
		return;
	if (stacks->ring.size)
		loop_watch(&session->loop, stacks->ring.fd, read_ring, stacks);
	loop_at(&session->loop, monotonic_ns() + POLL_NS, poll_ring, stacks);
	loop_at(&session->loop, monotonic_ns() + TIDY_NS, tidy, stacks);
}

static void settle_string(const struct session *session, ref place)
{
	const struct string *string = (const struct string *)(runtime_heap + place);
	AUTO_TEXT struct text text = {};

	if (!memchr(string->text, TOKEN_MARK, string->length))
		return;

	u32 flags = string->flags | traces_settle(session->stacks->traces, string->text, &text);

	store_string(place, text_string(&text), text.length, flags);
}

void stacks_settle_entry(const struct session *session, const struct storage *global,
			 const struct table *table, ref entry)
{
	if (!session->stacks || !global->holds_tokens)
		return;
	if (global->type == TYPE_STRING)
		settle_string(session, entry + offsetof(struct entry, value));

	/* The keys of any other array were made steady, or text, by the handlers themselves. */
	for (u32 i = 0; global->class != CLASS_LOCKED && i < table->key_count; i++)
		if (table->string_keys >> i & 1)
			settle_string(session, entry + table->key_offsets[i]);
}

void stacks_settle_globals(const struct session *session)
{
	if (!session->stacks)
		return;
	catch_up(session->stacks);
	vec_for_each(item, &session->program->globals) {
		const struct storage *global = *item;
		const struct table *table = (const struct table *)(runtime_heap + global->place);

		if (global->class != CLASS_LOCKED || !global->holds_tokens)
			continue;
		if (!global->key_count)
			settle_string(session, global->place);
		for (ref entry = global->key_count ? table->first : 0; entry;
		     entry = ((const struct entry *)(runtime_heap + entry))->next)
			stacks_settle_entry(session, global, table, entry);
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

void stacks_tell(struct session *session)
{
	const struct stacks *stacks = session->stacks;

	if (!stacks)
		return;

	const struct stack_memory *memory = stacks->block.memory;

	output_flush(&session->output);
	for (enum trace_ending ending = ENDING_WHOLE + 1; ending < ENDING_KINDS; ending++) {
		u64 count = memory->cuts[ending] + traces_endings(stacks->traces, ending);

		if (count)
			diag_loss("frames", count, "cut %" PRIu64 " stack%s, because %s%s", count,
				  count == 1 ? "" : "s", trace_text_reason(ending),
				  advice_on(stacks, ending));
	}
	if (memory->lost)
		diag_loss("stacks", memory->lost,
			  "lost %" PRIu64 " stacks or names, because spile could not keep up",
			  memory->lost);
	if (memory->unnamed)
		diag_loss("names", memory->unnamed,
			  "left %" PRIu64
			  " addresses in hex, because their files were not loaded yet",
			  memory->unnamed);
}
