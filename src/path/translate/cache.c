#include "path/translate/cache.h"

#include "path/tracer/syscalls.h"
#include "path/translate/backend.h"

/* Blocks to translate on speculation: a few unused ones cost less than another request. */
enum {
	LOOK_AHEAD = 12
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
	cache->code.buffer = (struct code_buffer){ share->code, share->address, 0 };
	for (long number = 0; number < SYSCALL_LIMIT; number++)
		share->header->needs_tracer[number] = with_kernel || syscall_needs_tracer(number);
	backend_begin(&cache->code);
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
	vec_free(&cache->mappings);
	vec_free(&cache->sections);
	vec_free(&cache->threads);
	map_free(&cache->spans);
	map_free(&cache->landings);
	arena_free(&cache->arena);
	free(cache->memos);
}

bool cache_is_full(const struct cache *cache)
{
	return cache->code.buffer.used + BLOCK_ROOM >
	       backend_exit_stub(&cache->code, cache->exits.count);
}

static struct cache_entrance find_entrance(const struct cache *cache, u64 address)
{
	for (u64 back = 0; back < 2; back++) {
		struct block *block = map_get_number(&cache->spans, address / BLOCK_SPAN - back);

		for (; block; block = block->next) {
			if (address < block->start || address >= block->end)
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

struct block *cache_begin_block(struct cache *cache, int tid, u64 start, const u8 *bytes,
				const struct instruction *last, size_t count)
{
	u64 end = last->address + last->length;
	u32 region = space_region(cache->space, tid, start, bytes, end - start);
	struct block *block =
		arena_alloc(&cache->arena, sizeof(*block) + count * sizeof(block->entrances[0]));

	*block =
		(struct block){ .start = start,
				.end = end,
				.last = { path_kind_of(last->kind), { last->address, region }, {} },
				.offset = cache->code.buffer.used,
				.first_exit = cache->exits.count };
	return block;
}

u32 cache_add_exit(struct cache *cache, struct block *block, enum path_kind kind, u64 from, u64 to)
{
	struct path_edge edge = { kind, { from, block->last.from.region }, { to, 0 } };

	backend_emit_exit_stub(&cache->code, cache->exits.count, cache_native_address(cache, to));
	vec_push(&cache->exits, (struct cache_exit){ .edge = edge });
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

static struct cache_entrance translate(struct cache *cache, int tid, u64 address)
{
	const struct space_mapping *mapping = space_mapping(cache->space, tid, address);
	struct block *block;
	void **first;

	if (!mapping || cache_is_full(cache))
		return (struct cache_entrance){};
	/* Shared code must be checked as it runs, which cannot be done if it is not readable. */
	if (mapping->entry.shared && !space_is_volatile(mapping))
		return (struct cache_entrance){};
	block = backend_translate(cache, tid, mapping, address);
	if (!block)
		return (struct cache_entrance){};
	note_mapping(cache, &mapping->entry);
	block->number = cache->blocks.count;
	vec_push(&cache->blocks, block);
	first = map_put_number(&cache->spans, address / BLOCK_SPAN);
	block->next = *first;
	*first = block;
	return (struct cache_entrance){ block, block->offset };
}

/* Emits the part that exits' links and landings have in common. */
static u32 add_link(struct cache *cache, struct cache_link link, struct cache_entrance to,
		    bool always_logs_time)
{
	u32 number = cache->links.count;

	backend_emit_link(cache, number, link.address, to.offset, always_logs_time);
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
	backend_redirect(&cache->code, exit->jump, link.offset);
}

static u32 first_landing(const struct cache *cache, u64 address)
{
	return (uintptr_t)map_get_number(&cache->landings, address % LANDING_SLOTS);
}

static void set_first_landing(struct cache *cache, u64 address, u32 number)
{
	*map_put_number(&cache->landings, address % LANDING_SLOTS) = (void *)(uintptr_t)number;
	__atomic_store_n(&cache->code.share.landings[address % LANDING_SLOTS],
			 cache->links.items[number].offset, __ATOMIC_RELEASE);
}

static u32 find_landing(const struct cache *cache, u64 address)
{
	u32 number = first_landing(cache, address);

	while (number && cache->links.items[number].address != address)
		number = cache->links.items[number].next_landing;
	return number;
}

static void add_landing(struct cache *cache, u64 address, struct cache_entrance to)
{
	struct cache_link link = { .address = address,
				   .offset = cache->code.buffer.used,
				   .is_landing = true,
				   .next_landing = first_landing(cache, address) };

	link.jump = backend_emit_landing(&cache->code, address,
					 cache->links.items[link.next_landing].offset);
	set_first_landing(cache, address, add_link(cache, link, to, false));
}

static void remove_landing(struct cache *cache, u32 number)
{
	struct cache_link *links = cache->links.items;
	u32 before = first_landing(cache, links[number].address),
	    after = links[number].next_landing;

	if (before == number) {
		set_first_landing(cache, links[number].address, after);
		return;
	}
	while (links[before].next_landing != number)
		before = links[before].next_landing;
	links[before].next_landing = after;
	backend_redirect(&cache->code, links[before].jump, links[after].offset);
}

/* Code that may still be being written is translated only when a thread has reached it. */
static struct cache_entrance find_or_translate(struct cache *cache, int tid, u64 address,
					       int *budget)
{
	struct cache_entrance entrance = find_entrance(cache, address);

	if (!entrance.block && *budget > 0) {
		const struct space_mapping *mapping = space_mapping(cache->space, 0, address);

		if (mapping && mapping->entry.inode && !space_is_volatile(mapping)) {
			entrance = translate(cache, tid, address);
			--*budget;
		}
	}
	return cache_is_full(cache) ? (struct cache_entrance){} : entrance;
}

/* Links the blocks from number @first on, and translates those that are near them. */
static void look_ahead(struct cache *cache, int tid, size_t first)
{
	int budget = LOOK_AHEAD, none = 0;

	for (size_t number = first; number < cache->blocks.count; number++) {
		const struct block *block = cache->blocks.items[number];
		struct cache_entrance to;

		for (u32 i = block->first_exit; i < block->first_exit + block->exit_count; i++) {
			struct path_edge edge = cache->exits.items[i].edge;

			to = find_or_translate(cache, tid, edge.to.address,
					       edge.kind == PATH_CALL ? &none : &budget);
			if (to.block)
				link_exit(cache, i, to);
		}
		if (path_kind_is_call(block->last.kind) && !find_landing(cache, block->end)) {
			to = find_or_translate(cache, tid, block->end, &budget);
			if (to.block)
				add_landing(cache, block->end, to);
		}
	}
}

struct cache_entrance cache_enter(struct cache *cache, int tid, u64 address)
{
	struct cache_entrance entrance = find_entrance(cache, address);

	if (!entrance.block && (entrance = translate(cache, tid, address)).block) {
		look_ahead(cache, tid, entrance.block->number);
		/* Looking ahead can find a restartable sequence, and drop its blocks. */
		entrance = find_entrance(cache, address);
	}
	return entrance;
}

u32 cache_link_exit(struct cache *cache, int tid, u32 exit)
{
	struct cache_entrance to =
		cache_enter(cache, tid, cache->exits.items[exit].edge.to.address);

	if (to.block && !cache_is_full(cache) && !cache->exits.items[exit].link)
		link_exit(cache, exit, to);
	return cache->links.items[cache->exits.items[exit].link].offset;
}

bool cache_link_landing(struct cache *cache, int tid, u64 address)
{
	struct cache_entrance to = cache_enter(cache, tid, address);

	if (to.block && !cache_is_full(cache) && !find_landing(cache, address))
		add_landing(cache, address, to);
	return find_landing(cache, address);
}

static void unlink_block(struct cache *cache, struct block *block)
{
	for (u32 number = block->incoming; number;) {
		const struct cache_link *link = &cache->links.items[number];

		if (link->is_landing) {
			remove_landing(cache, number);
		} else {
			struct cache_exit *exit = &cache->exits.items[link->exit];

			backend_redirect(&cache->code, exit->jump,
					 backend_exit_stub(&cache->code, link->exit));
			exit->link = 0;
		}
		number = link->next_incoming;
	}
}

/* Returns what is left of the list. */
static struct block *invalidate_list(struct cache *cache, struct block *first, struct range range)
{
	for (struct block **at = &first; *at;) {
		if (ranges_overlap((struct range){ (*at)->start, (*at)->end }, range)) {
			unlink_block(cache, *at);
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
	*mark = backend_exit_stub_mark(&cache->code, offset);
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
