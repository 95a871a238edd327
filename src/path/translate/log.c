/* Turns the links in a thread's log into edges. Every branch of the program passes through here. */
#include "path/translate/thread.h"

enum {
	MEMOS = 1 << 14,
	BATCH_WORDS = 2048,
};

/* The edge from the end of a block to a landing. */
struct log_memo {
	u32 block, link, edge;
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

/* Defines the edge for link @number, which has none yet. Returns 0 if the link is no edge. */
static u32 define_edge(struct cache_thread *thread, u32 number)
{
	struct cache *cache = thread->cache;
	const struct cache_link *link = &cache->links.items[number];
	struct path_place to = { link->address, link->block->last.from.region };
	u32 block = thread->block, defined;
	struct path_edge edge;

	if (link->is_landing && !block)
		return 0;
	edge = link->is_landing ? cache->blocks.items[block]->last :
				  cache->exits.items[link->exit].edge;
	edge.to = to;
	if (edge.kind == PATH_FALL && edge.from.region == to.region)
		return 0;
	defined = path_define_edge(thread->writer, &edge);
	if (link->is_landing)
		*find_memo(cache->memos, block, number) =
			(struct log_memo){ block, number, defined };
	else
		cache->summaries.items[number].edge = defined;
	return defined;
}

/* Reads up to the first word that is no link, and returns how many words that was. */
static size_t read_links(struct cache_thread *thread, const volatile u32 *words, size_t count)
{
	const struct link_summary *summaries = thread->cache->summaries.items;
	struct log_memo *memos = thread->cache->memos;
	u32 edges[BATCH_WORDS], *next = edges;
	u32 block = thread->block, link_count = thread->cache->links.count - 1;
	size_t done;

	for (done = 0; done < count; done++) {
		u32 number = words[done], edge;

		if (number - 1 >= link_count)
			break;
		edge = summaries[number].edge;
		if (!edge) {
			const struct log_memo *memo = find_memo(memos, block, number);

			edge = memo->edge;
			if (__builtin_expect(memo->link != number || memo->block != block, 0)) {
				thread->block = block;
				edge = define_edge(thread, number);
			}
		}
		*next = edge;
		next += edge != 0;
		block = summaries[number].block;
	}
	thread->block = block;
	path_stream_edges(thread->task->stream, edges, next - edges);
	return done;
}

/* Reads some of @count words, and returns how many. */
static size_t read_words(struct cache_thread *thread, const volatile u32 *words, size_t count)
{
	size_t done = read_links(thread, words, MIN(count, BATCH_WORDS));
	u32 word;

	if (done == count || done == BATCH_WORDS)
		return done;
	word = words[done++];
	if (word & LOG_TIME && done < count) {
		u64 stamp = (u64)(word & ~LOG_TIME) << 32 | words[done++];

		path_stream_time(thread->task->stream, clock_time(thread->clock, stamp));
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

		tail += 4 * read_words(thread, shared->log + tail / 4, (end - tail) / 4);
		if ((tail ^ thread->tail) >= LOG_SEGMENT || tail == end)
			__atomic_store_n(&shared->tail, tail % LOG_BYTES, __ATOMIC_RELEASE);
		thread->tail = tail % LOG_BYTES;
	}
}
