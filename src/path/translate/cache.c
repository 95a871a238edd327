#include "path/translate/cache.h"

#include "base/search.h"
#include "path/tracer/syscalls.h"
#include "path/translate/backend.h"

/* Blocks to translate on speculation: a few unused ones cost less than another request. */
enum {
	LOOK_AHEAD = 12,
	EXCLUSIVE_DEPTH = 8, /* of the blocks between an exclusive load and its store */
};

bool cache_create(struct cache *cache, struct task *task, u32 size,
		  const struct record_options *options, struct error *error)
{
	/* The kernel's side is placed by the times of calls, and by the stops at system calls. */
	bool with_kernel = record_wants_kernel(options);
	struct share *share = &cache->code.share;

	*cache = (struct cache){ .space = task->space,
				 .time_calls = options->time_calls || with_kernel };
	if (!share_create(share, task, size, error))
		return false;
	task->space->window = (struct range){}; /* a new cache may be for code that has changed */
	cache->code.buffer = (struct code_buffer){ share->code, share->address, 0 };
	for (long number = 0; number < SYSCALL_LIMIT; number++)
		share->header->needs_tracer[number] = with_kernel || options->sees_calls ||
						      syscall_needs_tracer(number) ||
						      !backend_can_call(number);
	backend_begin(&cache->code);
	cache->first_landings = xcalloc(LANDING_SLOTS, sizeof(u32));
	vec_push(&cache->sequences, 0);
	vec_push(&cache->blocks, NULL);
	vec_push(&cache->links, (struct cache_link){});
	vec_push(&cache->summaries, (struct link_summary){});
	return true;
}

void cache_destroy(struct cache *cache, struct ranges *leftovers)
{
	share_destroy(&cache->code.share, leftovers);
	vec_free(&cache->code.marks);
	vec_free(&cache->blocks);
	vec_free(&cache->exits);
	vec_free(&cache->links);
	vec_free(&cache->summaries);
	vec_free(&cache->sequences);
	vec_free(&cache->mappings);
	vec_free(&cache->sections);
	vec_free(&cache->threads);
	map_free(&cache->spans);
	free(cache->first_landings);
	map_free(&cache->traces);
	map_free(&cache->landed);
	arena_free(&cache->arena);
	free(cache->memos);
}

bool cache_is_full(const struct cache *cache)
{
	return cache->code.buffer.used + BLOCK_ROOM >
	       code_exit_stub(&cache->code, cache->exits.count);
}

static struct cache_entrance find_plain(const struct cache *cache, u64 address)
{
	for (u64 back = 0; back < 2; back++) {
		struct block *block = map_get_number(&cache->spans, address / BLOCK_SPAN - back);

		for (; block; block = block->next) {
			if (address < block->start || address >= block->end || block->is_dropped)
				continue;
			for (u32 i = 0; i < block->entrance_count; i++)
				if (block->start + block->entrances[i].original == address)
					return (struct cache_entrance){
						block, block->offset + block->entrances[i].code
					};
		}
	}
	return (struct cache_entrance){};
}

static struct cache_entrance find_entrance(const struct cache *cache, u64 address, bool is_plain)
{
	struct block *root = is_plain ? NULL : map_get_number(&cache->traces, address);

	return root && !root->is_dropped ? (struct cache_entrance){ root, root->offset } :
					   find_plain(cache, address);
}

bool cache_times_branch(const struct cache *cache, const struct instruction *branch)
{
	if (branch->kind == INSTRUCTION_RETURN)
		return cache->time_calls || space_timed_function(cache->space, branch->address);
	return cache->time_calls && instruction_is_call(branch->kind);
}

bool cache_plan_admits(const struct cache *cache, const struct block_plan *plan,
		       const struct instruction *instruction)
{
	if (instruction->kind < INSTRUCTION_JUMP || (!plan->is_trace && !plan->parent))
		return true;
	if (instruction->kind == INSTRUCTION_SYSCALL || cache_times_branch(cache, instruction))
		return false;
	return instruction_has_target(instruction->kind) || cache_plan_follows(plan, instruction);
}

struct block *cache_begin_block(struct cache *cache, int tid, const struct block_plan *plan,
				const u8 *bytes, const struct instruction *last, size_t count)
{
	u64 start = plan->address, end = last->address + last->length;
	u32 region = space_region(cache->space, tid, start, bytes, end - start);
	struct block *block =
		arena_alloc(&cache->arena, sizeof(*block) + count * sizeof(block->entrances[0]));

	*block = (struct block){
		.start = start,
		.end = end,
		.last = { path_kind_of(last->kind), { last->address, region }, {} },
		.offset = cache->code.buffer.used,
		.first_exit = cache->exits.count,
		.root = plan->parent ? plan->parent->root : block,
		.parent = plan->parent,
		.arrival = { plan->arrival.kind, plan->arrival.from, { start, region } },
		.ending = block,
		.depth = plan->parent ? plan->parent->depth + 1 : 0,
		.is_trace = plan->is_trace
	};
	block->root->tree_size++;
	return block;
}

u32 cache_add_exit(struct cache *cache, struct block *block, enum path_kind kind, u64 from, u64 to)
{
	struct path_edge edge = { kind, { from, block->last.from.region }, { to, 0 } };
	u32 used = cache->code.buffer.used;

	cache->code.buffer.used = code_exit_stub(&cache->code, cache->exits.count);
	backend_emit_exit_stub(&cache->code, cache_native_address(cache, to));
	cache->code.buffer.used = used;
	vec_push(&cache->exits, (struct cache_exit){ .edge = edge, .block = block });
	block->exit_count++;
	return cache->exits.count - 1;
}

u32 cache_add_branch_exit(struct cache *cache, struct block *block,
			  const struct instruction *branch)
{
	/* Nobody can tell whether a branch to the next instruction was taken. */
	if (branch->kind == INSTRUCTION_CONDITIONAL &&
	    branch->target == branch->address + branch->length)
		return cache_add_exit(cache, block, PATH_FALL, branch->target, branch->target);
	return cache_add_exit(cache, block, path_kind_of(branch->kind), branch->address,
			      branch->target);
}

static void note_mapping(struct cache *cache, const struct maps_entry *mapping)
{
	vec_for_each(known, &cache->mappings)
		if (known->start <= mapping->start && known->end >= mapping->end)
			return;
	vec_push(&cache->mappings, (struct range){ mapping->start, mapping->end });
}

struct block *cache_translate(struct cache *cache, int tid, struct block_plan *plan)
{
	const struct space_mapping *mapping = space_mapping(cache->space, tid, plan->address);
	struct block *block;
	void **first;

	if (!mapping || cache_is_full(cache) || (plan->is_trace && space_is_volatile(mapping)))
		return NULL;
	/* Shared code must be checked as it runs, which cannot be done if it is not readable. */
	if (mapping->entry.shared && !space_is_volatile(mapping))
		return NULL;
	block = backend_translate(cache, tid, mapping, plan);
	if (!block)
		return NULL;
	if (block->parent || block->is_trace)
		block->entrance_count = 0;
	note_mapping(cache, &mapping->entry);
	block->code_end = cache->code.buffer.used;
	block->number = cache->blocks.count;
	vec_push(&cache->blocks, block);
	first = map_put_number(&cache->spans, plan->address / BLOCK_SPAN);
	block->next = *first;
	*first = block;
	return block;
}

void cache_end_block(struct cache *cache, struct block *block, const struct block_plan *plan)
{
	const struct path_edge *edge = &plan->sequel;
	u32 exit;

	if (!edge->kind)
		return;
	exit = cache_add_exit(cache, block, edge->kind, edge->from.address, edge->to.address);
	cache->exits.items[exit].is_exclusive = plan->ends_exclusive;
	backend_emit_exit(cache, exit);
}

static struct cache_entrance translate(struct cache *cache, int tid, struct block_plan plan)
{
	struct block *block;

	if (cache_is_full(cache))
		return (struct cache_entrance){};
	code_reserve_literals(&cache->code);
	if (!(block = cache_translate(cache, tid, &plan)))
		return (struct cache_entrance){};
	cache_end_block(cache, block, &plan);
	return (struct cache_entrance){ block, block->offset };
}

size_t cache_path_to(const struct block *block, struct path_edge edges[static TREE_DEPTH])
{
	for (const struct block *each = block; each->parent; each = each->parent)
		edges[each->depth - 1] = each->arrival;
	return block->depth;
}

struct block *cache_link_origin(const struct cache *cache, u32 root, u32 number,
				struct path_edge *edge)
{
	const struct cache_link *link = &cache->links.items[number];
	struct block *block;

	if (link->is_landing && !root)
		return NULL;
	block = link->is_landing ? cache->blocks.items[root]->ending :
				   cache->exits.items[link->exit].block;
	*edge = link->is_landing ? block->last : cache->exits.items[link->exit].edge;
	edge->to = (struct path_place){ link->address, link->block->last.from.region };
	return block;
}

const struct block *cache_block_at(const struct cache *cache, u32 offset)
{
	struct block *const *blocks = cache->blocks.items + 1;
	size_t after =
		partition_point(each, blocks, cache->blocks.count - 1, (*each)->offset <= offset);

	return after && offset < blocks[after - 1]->code_end ? blocks[after - 1] : NULL;
}

static void redirect(struct cache *cache, u32 jump, u32 target)
{
	code_publish(&cache->code);
	backend_redirect(&cache->code, jump, target);
}

/* Emits the part that exits' links and landings have in common. */
static u32 add_link(struct cache *cache, struct cache_link link, struct cache_entrance to,
		    bool always_logs_time)
{
	const struct range *timed = space_timed_function(cache->space, link.address);
	u32 number = cache->links.count;

	backend_emit_link(cache, number, link.address, to.offset,
			  always_logs_time || (timed && timed->start == link.address));
	link.block = to.block;
	link.next_incoming = to.block->incoming;
	to.block->incoming = number;
	vec_push(&cache->links, link);
	vec_push(&cache->summaries, (struct link_summary){ .block = to.block->number });
	return number;
}

static void link_exit(struct cache *cache, u32 number, struct cache_entrance to)
{
	struct cache_exit *exit = &cache->exits.items[number];
	struct cache_link link = { .address = exit->edge.to.address,
				   .offset = cache->code.buffer.used,
				   .exit = number };

	mark_begin(&cache->code, MARK_EXIT, number);
	exit->link = add_link(cache, link, to, exit->edge.kind == PATH_SYSCALL);
	redirect(cache, exit->jump, link.offset);
}

void cache_attach(struct cache *cache, u32 number, struct block *block)
{
	struct cache_exit *exit = &cache->exits.items[number];

	if (!block->parent) {
		link_exit(cache, number, (struct cache_entrance){ block, block->offset });
		return;
	}
	exit->link = 0;
	exit->child = block->offset;
	redirect(cache, exit->jump, block->offset);
}

static u32 first_landing(const struct cache *cache, u64 key)
{
	return cache->first_landings[backend_landing_slot(key)];
}

static void set_first_landing(struct cache *cache, u64 key, u32 number)
{
	cache->first_landings[backend_landing_slot(key)] = number;
	code_publish(&cache->code);
	__atomic_store_n(&cache->code.share.landings[backend_landing_slot(key)],
			 cache->links.items[number].offset, __ATOMIC_RELEASE);
}

static u32 find_landing(const struct cache *cache, u64 key)
{
	u32 number = first_landing(cache, key);

	while (number && cache->links.items[number].key != key)
		number = cache->links.items[number].next_landing;
	return number;
}

static void add_landing(struct cache *cache, u64 key, struct cache_entrance to)
{
	struct cache_link link = { .address = backend_landing_address(key),
				   .key = key,
				   .offset = cache->code.buffer.used,
				   .is_landing = true,
				   .next_landing = first_landing(cache, key) };

	link.jump = backend_emit_landing(&cache->code, key,
					 cache->links.items[link.next_landing].offset);
	set_first_landing(cache, key, add_link(cache, link, to, false));
}

static void remove_landing(struct cache *cache, u32 number)
{
	struct cache_link *links = cache->links.items;
	u32 before = first_landing(cache, links[number].key), after = links[number].next_landing;

	if (before == number) {
		set_first_landing(cache, links[number].key, after);
		return;
	}
	while (links[before].next_landing != number)
		before = links[before].next_landing;
	links[before].next_landing = after;
	redirect(cache, links[before].jump, links[after].offset);
}

bool cache_link_is_live(const struct cache *cache, u32 number)
{
	const struct cache_link *link = &cache->links.items[number];

	return number == (link->is_landing ? find_landing(cache, link->key) :
					     cache->exits.items[link->exit].link);
}

/* Code that may still be being written is translated only when a thread has reached it. */
static struct cache_entrance find_or_translate(struct cache *cache, int tid, u64 address,
					       bool is_plain, int *budget)
{
	struct cache_entrance entrance = find_entrance(cache, address, is_plain);

	if (!entrance.block && *budget > 0) {
		const struct space_mapping *mapping = space_mapping(cache->space, 0, address);

		if (mapping && mapping->entry.inode && !space_is_volatile(mapping)) {
			entrance = translate(cache, tid, (struct block_plan){ .address = address });
			--*budget;
		}
	}
	return cache_is_full(cache) ? (struct cache_entrance){} : entrance;
}

/* Links the blocks from number @first on, and translates up to @budget that are near them. */
static void look_ahead(struct cache *cache, int tid, size_t first, int budget)
{
	int none = 0;

	for (size_t number = first; number < cache->blocks.count; number++) {
		const struct block *block = cache->blocks.items[number];
		struct cache_entrance to;

		/* The last exit is the likeliest, and its link should lie next to it. */
		for (u32 i = block->first_exit + block->exit_count; i-- > block->first_exit;) {
			struct cache_exit exit = cache->exits.items[i];

			if (exit.is_exclusive)
				continue;
			to = find_or_translate(cache, tid, exit.edge.to.address, exit.is_miss,
					       exit.edge.kind == PATH_CALL ? &none : &budget);
			if (to.block)
				link_exit(cache, i, to);
		}
		if (path_kind_is_call(block->last.kind) && !find_landing(cache, block->end)) {
			to = find_or_translate(cache, tid, block->end, false, &budget);
			if (to.block)
				add_landing(cache, block->end, to);
		}
	}
}

void cache_link_blocks(struct cache *cache, size_t first)
{
	look_ahead(cache, 0, first, 0);
}

static struct cache_entrance enter(struct cache *cache, int tid, u64 address, bool is_plain)
{
	struct cache_entrance entrance = find_entrance(cache, address, is_plain);

	if (!entrance.block &&
	    (entrance = translate(cache, tid, (struct block_plan){ .address = address })).block) {
		look_ahead(cache, tid, entrance.block->number, LOOK_AHEAD);
		/* Looking ahead can find a restartable sequence, and drop its blocks. */
		entrance = find_entrance(cache, address, is_plain);
	}
	code_publish(&cache->code);
	return entrance;
}

struct cache_entrance cache_enter(struct cache *cache, int tid, u64 address)
{
	return enter(cache, tid, address, false);
}

/* Logging is a store, which could make the exclusive one fail each time. */
static bool attach_exclusive(struct cache *cache, int tid, u32 number)
{
	struct cache_exit exit = cache->exits.items[number];
	struct block *child;

	if (!exit.is_exclusive || exit.block->depth >= EXCLUSIVE_DEPTH)
		return false;
	child = translate(cache, tid,
			  (struct block_plan){ .address = exit.edge.to.address,
					       .parent = exit.block,
					       .arrival = exit.edge,
					       .is_exclusive = true })
			.block;
	if (child)
		cache_attach(cache, number, child);
	return child;
}

u32 cache_link_exit(struct cache *cache, int tid, u32 number)
{
	struct cache_exit exit = cache->exits.items[number];
	struct cache_entrance to;

	if (exit.child || (!exit.link && attach_exclusive(cache, tid, number)))
		return cache->exits.items[number].child;
	to = enter(cache, tid, exit.edge.to.address, exit.is_miss);
	if (to.block && !cache_is_full(cache) && !cache->exits.items[number].link)
		link_exit(cache, number, to);
	return cache->links.items[cache->exits.items[number].link].offset;
}

bool cache_link_landing(struct cache *cache, int tid, u64 key)
{
	struct cache_entrance to = {};

	if (backend_may_land(cache, tid, key))
		to = cache_enter(cache, tid, backend_landing_address(key));
	if (to.block && !cache_is_full(cache) && !find_landing(cache, key))
		add_landing(cache, key, to);
	return find_landing(cache, key);
}

/* A new landing comes first in its chain, so no thread misses both. */
static void relink(struct cache *cache, u32 number, struct block *root)
{
	struct cache_link link = cache->links.items[number];

	if (link.is_landing) {
		add_landing(cache, link.key, (struct cache_entrance){ root, root->offset });
		remove_landing(cache, number);
	} else if (!cache->exits.items[link.exit].is_miss) {
		cache_attach(cache, link.exit, root);
	}
}

void cache_relink(struct cache *cache, struct block *root)
{
	for (u64 back = 0; back < 2; back++) {
		struct block *block =
			map_get_number(&cache->spans, root->start / BLOCK_SPAN - back);

		for (; block; block = block->next)
			for (u32 number = block->is_trace ? 0 : block->incoming;
			     number && !cache_is_full(cache);
			     number = cache->links.items[number].next_incoming)
				if (cache->links.items[number].address == root->start &&
				    cache_link_is_live(cache, number))
					relink(cache, number, root);
	}
}

static void drop_tree(struct cache *cache, struct block *root)
{
	for (u32 number = root->incoming; number;
	     number = cache->links.items[number].next_incoming) {
		const struct cache_link *link = &cache->links.items[number];

		if (!cache_link_is_live(cache, number))
			continue;
		if (link->is_landing) {
			remove_landing(cache, number);
		} else {
			struct cache_exit *exit = &cache->exits.items[link->exit];

			redirect(cache, exit->jump, code_exit_stub(&cache->code, link->exit));
			exit->link = 0;
		}
	}
	root->incoming = 0;
	root->is_dropped = true;
}

/* Returns what is left of the list. */
static struct block *invalidate_list(struct cache *cache, struct block *first, struct range range)
{
	for (struct block **at = &first; *at;) {
		if (ranges_overlap((struct range){ (*at)->start, (*at)->end }, range)) {
			drop_tree(cache, (*at)->root);
			*at = (*at)->next;
		} else {
			at = &(*at)->next;
		}
	}
	return first;
}

static void invalidate_within(struct cache *cache, struct range range)
{
	u64 first = MAX(range.start / BLOCK_SPAN, 2) - 2;

	for (u64 span = first; span <= (range.end - 1) / BLOCK_SPAN; span++) {
		struct block *list = map_get_number(&cache->spans, span);

		if (list)
			*map_put_number(&cache->spans, span) = invalidate_list(cache, list, range);
	}
}

void cache_invalidate(struct cache *cache, struct range range)
{
	bool has_code = false;

	cache->space->window = (struct range){};
	vec_for_each(known, &cache->mappings)
		has_code |= ranges_overlap(*known, range);
	if (!has_code)
		return;
	if ((range.end - range.start) / BLOCK_SPAN < cache->spans.count) {
		invalidate_within(cache, range);
		return;
	}
	map_for_each(entry, &cache->spans)
		entry->value = invalidate_list(cache, entry->value, range);
}

bool cache_find_mark(const struct cache *cache, u64 address, struct code_mark *mark)
{
	u64 offset = address - cache->code.share.address;

	if (offset >= cache->code.share.code_size)
		return false;
	if (offset < cache->code.buffer.used) {
		*mark = mark_find(&cache->code, offset);
		return true;
	}
	*mark = (struct code_mark){ .value = (cache->code.share.code_size - 1 - offset) /
					     EXIT_STUB_BYTES,
				    .kind = MARK_EXIT,
				    .flags = backend_exit_stub_borrows(offset % EXIT_STUB_BYTES) };
	return mark->value < cache->exits.count;
}

void cache_add_section(struct cache *cache, const struct rseq_section *section)
{
	if (cache_find_section(cache, section->range.start))
		return;
	vec_push(&cache->sections, *section);
	cache->has_had_sections = true;
	cache_invalidate(cache, section->range);
}

void cache_note_descriptor(struct cache *cache, u64 descriptor, u64 next)
{
	struct rseq_section section;

	if (descriptor && rseq_read_section(cache->space, descriptor, &section) &&
	    section.range.start - next < BLOCK_SPAN)
		cache_add_section(cache, &section);
}

void cache_forget(struct cache *cache, struct range range)
{
	cache_invalidate(cache, range);
	vec_retain(section, &cache->sections, !ranges_overlap(section->range, range));
}

const struct rseq_section *cache_find_section(const struct cache *cache, u64 address)
{
	vec_for_each(section, &cache->sections)
		if (range_contains(section->range, address))
			return section;
	return NULL;
}

u64 cache_native_address(const struct cache *cache, u64 address)
{
	const struct rseq_section *section = cache_find_section(cache, address);

	return section ? section->abort : address;
}
