/* Turns the links in a thread's log into edges. Every branch of the program passes through here. */
#include "path/translate/thread.h"
#include "path/translate/trace.h"

enum {
	MEMOS = 1 << 16,
	BATCH_EDGES = 2048,
	COPY_EDGES = 16, /* are copied at a time, however few are needed */
};

/* The edges from the root of a tree to a landing, with the block in place of the landing's. */
struct log_memo {
	struct link_summary summary;
	u32 link;
};

static struct log_memo *find_memo(struct log_memo *memos, u32 block, u32 link)
{
	return &memos[(block * 0x9e5 + link) % MEMOS];
}

static void lose_track(struct cache_thread *thread)
{
	struct path_note gap = { .kind = PATH_GAP, .text = "the program wrote over its log" };

	if (thread->block)
		path_stream_note(thread->task->stream, &gap);
	thread->block = 0;
}

/* Adds the edges from the root of its tree to @block. */
static void add_arrivals(struct cache_thread *thread, struct block *block)
{
	if (!block->parent)
		return;
	add_arrivals(thread, block->parent);
	if (path_edge_is_idle(&block->arrival))
		return;
	if (!block->arrival_number)
		block->arrival_number = path_define_edge(thread->writer, &block->arrival);
	vec_push(&thread->cache->sequences, block->arrival_number);
}

static struct link_summary define_edges(struct cache_thread *thread, u32 number)
{
	struct cache *cache = thread->cache;
	u32 first = cache->sequences.count, count;
	struct path_edge edge;
	struct block *block = cache_link_origin(cache, thread->block, number, &edge);

	if (block)
		add_arrivals(thread, block);
	if (block && !path_edge_is_idle(&edge))
		vec_push(&cache->sequences, path_define_edge(thread->writer, &edge));
	count = cache->sequences.count - first;
	for (size_t i = 0; i < COPY_EDGES; i++)
		vec_push(&cache->sequences, 0);
	cache->sequences.count = count > 1 ? first + count : first;
	return (struct link_summary){ thread->block, count + 1,
				      count > 1 ? first : cache->sequences.items[first] };
}

/* For a link whose edges are not at hand. */
static const struct link_summary *summarize(struct cache_thread *thread, u32 number)
{
	struct cache *cache = thread->cache;
	struct link_summary *own = &cache->summaries.items[number], summary;
	struct log_memo *memo = find_memo(cache->memos, thread->block, number);
	void **known = NULL;

	if (!cache->links.items[number].is_landing) {
		summary = define_edges(thread, number);
		*own = (struct link_summary){ own->block, summary.count, summary.edges };
		return own;
	}
	/* A memo can be pushed out, and its sequence must not be added again each time. */
	if (thread->block && cache->blocks.items[thread->block]->ending->parent)
		known = map_put_number(&cache->landed, (u64)thread->block << 32 | number);
	summary = known && *known ? (struct link_summary){ thread->block, (uintptr_t)*known >> 32,
							   (uintptr_t)*known } :
				    define_edges(thread, number);
	if (known)
		*known = (void *)((uintptr_t)summary.count << 32 | summary.edges);
	*memo = (struct log_memo){ summary, number };
	return &memo->summary;
}

/* Reads a batch, or up to the first word that is no link. Returns how many words that was. */
static size_t read_links(struct cache_thread *thread, const volatile u32 *words, size_t count)
{
	const struct cache *cache = thread->cache;
	const struct link_summary *summaries = cache->summaries.items;
	const u32 *sequences = cache->sequences.items;
	u32 edges[BATCH_EDGES + TREE_DEPTH + 2 * COPY_EDGES], *next = edges;
	u32 block = thread->block, link_count = cache->links.count - 1;
	struct log_memo *memos = cache->memos;
	size_t done;

	for (done = 0; done < count && next < edges + BATCH_EDGES; done++) {
		u32 number = words[done], copied = 0;

		if (number - 1 >= link_count)
			break;
		__builtin_prefetch((const u32 *)&words[done + 64]);

		const struct link_summary *own = &summaries[number];
		const struct log_memo *memo = find_memo(memos, block, number);
		const struct link_summary *summary = own->count ? own : &memo->summary;
		const struct log_memo *checked = own->count ? memos : memo;

		if (__builtin_expect((own->count == 0) & ((checked->link != number) |
							  (checked->summary.block != block)),
				     0)) {
			thread->block = block;
			summary = summarize(thread, number);
			sequences = cache->sequences.items;
		}

		const u32 length = summary->count - 1, is_long = -(length > 1);
		const u32 *from = sequences + (summary->edges & is_long);

		do
			memcpy(next + copied, from + copied, COPY_EDGES * sizeof(u32));
		while ((copied += COPY_EDGES) < length);
		*next = *from | (summary->edges & ~is_long); /* the first of .sequences is 0 */
		next += length;
		block = own->block;
	}
	thread->block = block;
	path_stream_edges(thread->task->stream, edges, next - edges);
	return done;
}

/* Reads some of @count words, and returns how many. */
static size_t read_words(struct cache_thread *thread, const volatile u32 *words, size_t count)
{
	size_t done = read_links(thread, words, count);
	u32 word;

	if (done)
		return done;
	word = words[done++];
	if (word & LOG_TIME && done < count) {
		u64 stamp = ((u64)word << 32 | words[done++]) & COUNT_MASK;

		(word & LOG_WAITED ? path_stream_wait : path_stream_time)(
			thread->task->stream, clock_time(thread->clock, stamp));
	} else if (word) {
		lose_track(thread);
	}
	return done;
}

void cache_thread_read_log(struct cache_thread *thread)
{
	struct shared_thread *shared = thread->shared;
	u32 head = __atomic_load_n(&shared->head, __ATOMIC_ACQUIRE) % LOG_BYTES & ~3U;

	if (!thread->cache->memos)
		thread->cache->memos = xcalloc(MEMOS, sizeof(struct log_memo));
	while (thread->tail != head) {
		u32 end = head > thread->tail ? head : LOG_BYTES, tail = thread->tail;
		size_t count = (end - tail) / 4;

		if (trace_wants_sample(thread->cache, count))
			trace_sample(thread->cache, thread->task->tid, shared->log + tail / 4,
				     count);
		count = read_words(thread, shared->log + tail / 4, count);
		thread->cache->unsampled_words += count;
		tail += 4 * count;
		if ((tail ^ thread->tail) >= LOG_SEGMENT || tail == end)
			__atomic_store_n(&shared->tail, tail % LOG_BYTES, __ATOMIC_RELEASE);
		thread->tail = tail % LOG_BYTES;
	}
}
