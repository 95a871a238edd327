#include "path/translate/cache.h"

#include "path/record/syscalls.h"
#include "path/translate/block.h"

/* Asking the recorder costs more than translating a few blocks that are then never run. */
enum {
	LOOK_AHEAD = 12
};

bool cache_create(struct cache *cache, struct task *task, u32 size,
		  const struct translator_options *options, struct error *error)
{
	*cache = (struct cache){ .space = task->space, .time_calls = options->time_calls };
	if (!share_create(&cache->code.share, task, size, error))
		return false;
	for (long number = 0; number < SYSCALL_LIMIT; number++)
		cache->code.share.header->needs_tracer[number] =
			options->stops_at_syscalls || syscall_needs_tracer(number);
	x86_begin(&cache->code);
	vec_push(&cache->blocks, NULL);
	vec_push(&cache->links, (struct link){});
	vec_push(&cache->summaries, (struct link_summary){});
	return true;
}

void cache_destroy(struct cache *cache)
{
	share_destroy(&cache->code.share, cache->space);
	vec_free(&cache->code.marks);
	vec_free(&cache->blocks);
	vec_free(&cache->exits);
	vec_free(&cache->links);
	vec_free(&cache->summaries);
	vec_free(&cache->sources);
	vec_free(&cache->sections);
	map_free(&cache->spans);
	map_free(&cache->landings);
	arena_free(&cache->arena);
	free(cache->memos);
}

bool cache_is_full(const struct cache *cache)
{
	return cache->code.used + BLOCK_ROOM > x86_exit_stub(&cache->code, cache->exits.count);
}

static struct cache_entrance find_entrance(const struct cache *cache, u64 address)
{
	for (u64 back = 0; back < 2; back++) {
		struct block *block = map_get_number(&cache->spans, address / BLOCK_SPAN - back);

		for (; block; block = block->next) {
			if (address < block->start || address >= block->end)
				continue;
			for (u32 i = 0; i < block->entrance_count; i++)
				if (block->start + block->entrances[i].source == address)
					return (struct cache_entrance){
						block, block->offset + block->entrances[i].code
					};
		}
	}
	return (struct cache_entrance){};
}

static void note_source(struct cache *cache, const struct maps_entry *mapping)
{
	vec_for_each(source, &cache->sources)
		if (source->start <= mapping->start && source->end >= mapping->end)
			return;
	vec_push(&cache->sources, (struct address_range){ mapping->start, mapping->end });
}

static struct cache_entrance translate(struct cache *cache, int tid, u64 address)
{
	const struct space_mapping *mapping = space_mapping(cache->space, tid, address);
	struct block *block;
	void **first;

	if (!mapping || cache_is_full(cache))
		return (struct cache_entrance){};
	/*
	 * Code that another mapping can change must be checked as it runs, and this cannot be read.
	 */
	if (mapping->entry.shared && !space_is_volatile(mapping))
		return (struct cache_entrance){};
	block = block_translate(cache, tid, mapping, address);
	if (!block)
		return (struct cache_entrance){};
	note_source(cache, &mapping->entry);
	block->number = cache->blocks.count;
	vec_push(&cache->blocks, block);
	first = map_put_number(&cache->spans, address / BLOCK_SPAN);
	block->next = *first;
	*first = block;
	return (struct cache_entrance){ block, block->offset };
}

/* Emits the part that all links have. The store to the log's head is what commits the branch. */
static u32 add_link(struct cache *cache, struct link link, struct cache_entrance to,
		    bool always_logs_time)
{
	struct x86_code *code = &cache->code;
	u32 number = cache->links.count;

	x86_borrow(code, SAVED_RCX);
	x86_emit(code, 0x65, 0x8b, 0x0c, 0x25); /* mov %gs:head, %ecx */
	x86_u32(code, THREAD_HEAD);
	x86_emit(code, 0x65, 0xc7, 0x81); /* movl $number, %gs:log(%rcx) */
	x86_u32(code, THREAD_LOG);
	x86_u32(code, number);
	x86_emit(code, 0x8d, 0x49, 0x04);	/* lea 4(%rcx), %ecx */
	x86_emit(code, 0x65, 0x89, 0x0c, 0x25); /* mov %ecx, %gs:head */
	x86_u32(code, THREAD_HEAD);

	x86_mark(code, MARK_AT, link.address);
	x86_mark_flags(code, SAVED_RCX);
	if (!always_logs_time) {
		u32 segment_ends;

		x86_emit(code, 0x0f, 0xb7, 0xc9); /* movzwl %cx, %ecx */
		segment_ends = x86_short_jump(code, X86_JRCXZ);
		x86_load(code, X86_RCX, THREAD_RCX);
		x86_jump(code, to.offset);
		x86_land(code, segment_ends);
	}
	x86_helper_call(code, CALL_TIME, cache_native_address(cache, link.address));
	x86_jump(code, to.offset);

	link.block = to.block;
	link.next_incoming = to.block->incoming;
	to.block->incoming = number;
	vec_push(&cache->links, link);
	vec_push(&cache->summaries, (struct link_summary){ .block = to.block->number });
	return number;
}

static void link_exit(struct cache *cache, u32 number, struct cache_entrance to)
{
	struct exit *exit = &cache->exits.items[number];
	struct link link = { .address = exit->edge.to.address,
			     .offset = cache->code.used,
			     .exit = number };

	x86_mark(&cache->code, MARK_EXIT, number);
	exit->link = add_link(cache, link, to, exit->edge.kind == PATH_SYSCALL);
	x86_redirect(&cache->code, exit->jump, link.offset);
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
	struct x86_code *code = &cache->code;
	struct link link = { .address = address,
			     .offset = code->used,
			     .is_landing = true,
			     .next_landing = first_landing(cache, address) };
	u32 matches;

	x86_mark(code, MARK_INDIRECT, 0);
	x86_mark_flags(code, SAVED_RCX | SAVED_RAX);
	x86_load(code, X86_RCX, THREAD_TARGET);
	x86_constant(code, X86_RAX, -address);
	x86_emit(code, 0x48, 0x8d, 0x0c, 0x08); /* lea (%rax, %rcx), %rcx */
	matches = x86_short_jump(code, X86_JRCXZ);
	link.jump = x86_jump(code, cache->links.items[link.next_landing].offset);
	x86_land(code, matches);
	x86_give_back(code, SAVED_RAX);
	set_first_landing(cache, address, add_link(cache, link, to, false));
}

static void remove_landing(struct cache *cache, u32 number)
{
	struct link *links = cache->links.items;
	u32 before = first_landing(cache, links[number].address),
	    after = links[number].next_landing;

	if (before == number) {
		set_first_landing(cache, links[number].address, after);
		return;
	}
	while (links[before].next_landing != number)
		before = links[before].next_landing;
	links[before].next_landing = after;
	x86_redirect(&cache->code, links[before].jump, links[after].offset);
}

/* Code that may still be being written is translated only when a thread has reached it. */
static struct cache_entrance guess(struct cache *cache, int tid, u64 address, int *budget)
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

			to = guess(cache, tid, edge.to.address,
				   edge.kind == PATH_CALL ? &none : &budget);
			if (to.block)
				link_exit(cache, i, to);
		}
		if (path_kind_is_call(block->last.kind) && !find_landing(cache, block->end)) {
			to = guess(cache, tid, block->end, &budget);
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
		/*
		 * Looking ahead can find a restartable sequence, and drop the blocks that hold it.
		 */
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

u32 cache_link_landing(struct cache *cache, int tid, u64 address)
{
	struct cache_entrance to = cache_enter(cache, tid, address);

	if (to.block && !cache_is_full(cache) && !find_landing(cache, address))
		add_landing(cache, address, to);
	return cache->links.items[find_landing(cache, address)].offset;
}

static void unlink_block(struct cache *cache, struct block *block)
{
	for (u32 number = block->incoming; number;) {
		const struct link *link = &cache->links.items[number];

		if (link->is_landing) {
			remove_landing(cache, number);
		} else {
			struct exit *exit = &cache->exits.items[link->exit];

			x86_redirect(&cache->code, exit->jump,
				     x86_exit_stub(&cache->code, link->exit));
			exit->link = 0;
		}
		number = link->next_incoming;
	}
}

/* Returns what is left of the list. */
static struct block *invalidate_list(struct cache *cache, struct block *first,
				     struct address_range range)
{
	for (struct block **at = &first; *at;) {
		if (ranges_overlap((struct address_range){ (*at)->start, (*at)->end }, range)) {
			unlink_block(cache, *at);
			*at = (*at)->next;
		} else {
			at = &(*at)->next;
		}
	}
	return first;
}

static void invalidate_within(struct cache *cache, struct address_range range)
{
	u64 first = MAX(range.start / BLOCK_SPAN, 2) - 2;

	for (u64 span = first; span <= (range.end - 1) / BLOCK_SPAN; span++) {
		struct block *list = map_get_number(&cache->spans, span);

		if (list)
			*map_put_number(&cache->spans, span) = invalidate_list(cache, list, range);
	}
}

void cache_invalidate(struct cache *cache, struct address_range range)
{
	bool has_code = false;

	vec_for_each(source, &cache->sources)
		has_code |= ranges_overlap(*source, range);
	if (!has_code)
		return;
	if ((range.end - range.start) / BLOCK_SPAN < cache->spans.count) {
		invalidate_within(cache, range);
		return;
	}
	map_for_each(entry, &cache->spans)
		entry->value = invalidate_list(cache, entry->value, range);
}

bool cache_find_mark(const struct cache *cache, u64 address, struct mark *mark)
{
	u64 offset = address - cache->code.share.address;

	if (offset >= cache->code.share.code_size)
		return false;
	if (offset < cache->code.used) {
		*mark = x86_find_mark(&cache->code, offset);
		return true;
	}
	*mark = x86_find_exit_mark(&cache->code, offset);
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

void cache_forget(struct cache *cache, struct address_range range)
{
	size_t kept = 0;

	cache_invalidate(cache, range);
	vec_for_each(section, &cache->sections)
		if (!ranges_overlap(section->range, range))
			cache->sections.items[kept++] = *section;
	cache->sections.count = kept;
}

const struct rseq_section *cache_find_section(const struct cache *cache, u64 address)
{
	vec_for_each(section, &cache->sections)
		if (range_holds(section->range, address))
			return section;
	return NULL;
}

u64 cache_native_address(const struct cache *cache, u64 address)
{
	const struct rseq_section *section = cache_find_section(cache, address);

	return section ? section->abort : address;
}
