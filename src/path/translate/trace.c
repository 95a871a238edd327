#include "path/translate/trace.h"

#include "base/search.h"

enum {
	SAMPLE_WORDS = 4096,
	SHORTEST_PERIOD = 16 * SAMPLE_WORDS,
	LONGEST_PERIOD = 512 * SAMPLE_WORDS,
	HOT = 8000, /* passes of a link, at which a trace from it pays for its making */
	FEWEST_VOTERS = 3,
	MOST_VOTERS = 32,
	TRACES_A_SAMPLE = 16,

	TRACE_EDGES = 24,
	TRACE_BYTES = 1024,  /* of the program's code */
	UNROLLED_BYTES = 96, /* a loop that is shorter is gone round again */
	TREE_BLOCKS = 192,
};

struct trace_candidate {
	u64 rank; /* the lowest goes first */
	u32 link, first, count;
};

struct log_sample {
	struct cache *cache;
	int tid;
	size_t count;
	u32 links[SAMPLE_WORDS];
	u16 next_alike[SAMPLE_WORDS];  /* the next place that has the same link, or 0 */
	bool is_covered[SAMPLE_WORDS]; /* by a trace that this sample has led to */
};

/* The places in the sample that have all gone the same way from one link. */
struct voters {
	size_t count;
	u16 places[MOST_VOTERS];
};

/* A hot path. Its last edge has no target if that varies. */
struct route {
	u64 start, head; /* the second is that of the tree */
	size_t count, limit, bytes;
	struct path_edge edges[TRACE_EDGES];
	int open_calls;
	bool is_unanimous;
};

static bool has_trace(const struct cache *cache, u64 address)
{
	const struct block *root = map_get_number(&cache->traces, address);

	return root && !root->is_dropped;
}

/* Keeps those that pass the commonest link next, and returns it; or 0. */
static u32 vote(struct log_sample *sample, struct voters *voters)
{
	size_t most = 0, kept = 0;
	u32 winner = 0;

	while (voters->count && voters->places[voters->count - 1] + 1U >= sample->count)
		voters->count--;
	for (size_t i = 0; i + most < voters->count; i++) {
		u32 link = sample->links[voters->places[i] + 1];
		size_t votes = 0;

		for (size_t j = i; j < voters->count; j++)
			votes += sample->links[voters->places[j] + 1] == link;
		if (votes > most) {
			most = votes;
			winner = link;
		}
	}
	for (size_t i = 0; i < voters->count; i++)
		if (sample->links[voters->places[i] + 1] == winner)
			voters->places[kept++] = voters->places[i] + 1;
	voters->count = kept;
	return winner;
}

/* Returns whether the route is to go on after @edge. */
static bool add_edge(const struct cache *cache, struct route *route, struct path_edge edge)
{
	u64 at = route->count ? route->edges[route->count - 1].to.address : route->start;
	u64 to = edge.to.address;
	const struct range *timed = space_timed_function(cache->space, to);

	if (edge.kind == PATH_FALL)
		return true;
	if (edge.kind == PATH_SYSCALL || edge.from.address - at > TRACE_BYTES - route->bytes)
		return false;
	route->bytes += edge.from.address - at;
	route->edges[route->count++] = edge;
	route->open_calls += path_kind_is_call(edge.kind);
	route->open_calls -= edge.kind == PATH_RETURN && route->open_calls;
	if (!to || route->count == route->limit || (timed && timed->start == to))
		return false;
	if (to == route->head)
		return route->start == to && route->is_unanimous && route->bytes < UNROLLED_BYTES &&
		       2 * route->count <= route->limit;
	if (path_kind_is_call(edge.kind) || edge.kind == PATH_RETURN)
		return true;
	/* An inner loop gets a trace of its own. */
	for (size_t i = route->count - 1; i-- && route->edges[i].to.address != route->head;) {
		if (route->edges[i].to.address == to) {
			route->count = i + 1;
			return false;
		}
	}
	return !has_trace(cache, to);
}

/* A wrong guess costs about two right ones. After one, any common target is worth another. */
static bool is_worth_guessing(const struct route *route, const struct path_edge *edge, size_t votes,
			      size_t voters)
{
	bool is_retry = !route->count && edge->from.address == route->start;

	return (edge->kind == PATH_RETURN && route->open_calls) ||
	       (votes >= FEWEST_VOTERS && 10 * votes >= (is_retry ? 4 : 7) * voters);
}

static void find_route(struct log_sample *sample, const struct trace_candidate *candidate,
		       struct route *route)
{
	const struct cache *cache = sample->cache;
	struct path_edge edges[TREE_DEPTH + 1];
	struct voters voters = {};

	for (u16 place = candidate->first; voters.count < MIN(candidate->count, MOST_VOTERS);
	     place = sample->next_alike[place])
		voters.places[voters.count++] = place;
	for (u32 link = candidate->link, next;; link = next) {
		size_t before = voters.count, count;
		const struct block *origin;
		struct path_edge last;

		if (!(next = vote(sample, &voters)) ||
		    !(origin = cache_link_origin(cache, cache->summaries.items[link].block, next,
						 &last)))
			return;
		count = cache_path_to(origin, edges);
		edges[count++] = last;
		route->is_unanimous &= 10 * voters.count >= 9 * before;
		if (cache->links.items[next].is_landing &&
		    !is_worth_guessing(route, &edges[count - 1], voters.count, before))
			edges[count - 1].to.address = 0;
		for (size_t i = 0; i < count; i++)
			if (!add_edge(cache, route, edges[i]))
				return;
		for (size_t i = 0; i < voters.count; i++)
			sample->is_covered[voters.places[i]] = true;
	}
}

/* Returns the first block, or NULL. */
static struct block *translate_route(struct cache *cache, int tid, const struct route *route,
				     struct block_plan plan)
{
	struct block *first = NULL, *last = NULL, *block;
	struct block_plan done = {};

	code_reserve_literals(&cache->code);
	for (size_t at = 0; at < route->count && code_has_literals(&cache->code);) {
		plan.followed = route->edges[at];
		if (!(block = cache_translate(cache, tid, &plan)))
			break;
		first = first ?: block;
		last = block;
		done = plan;
		if (plan.sequel.kind != PATH_FALL &&
		    plan.sequel.from.address != plan.followed.from.address)
			break;
		if (!plan.sequel.kind || block->depth + 1 >= TREE_DEPTH ||
		    (plan.sequel.kind == PATH_FALL && block->end > plan.followed.from.address))
			break;
		at += plan.sequel.kind != PATH_FALL;
		plan = (struct block_plan){ plan.sequel.to.address, block, plan.sequel,
					    .is_trace = true, .is_exclusive = plan.ends_exclusive };
	}
	if (last)
		cache_end_block(cache, last, &done);
	return first;
}

static bool make_trace(struct log_sample *sample, const struct trace_candidate *candidate)
{
	struct cache *cache = sample->cache;
	const struct cache_link link = cache->links.items[candidate->link];
	const struct cache_exit exit =
		link.is_landing ? (struct cache_exit){} : cache->exits.items[link.exit];
	bool is_branch = exit.block && exit.block->is_trace && !exit.block->root->is_dropped &&
			 exit.block->root->tree_size < TREE_BLOCKS &&
			 exit.block->depth < TREE_DEPTH / 2 && exit.jump < exit.block->code_end;
	struct route route = { link.address, is_branch ? exit.block->root->start : link.address,
			       .limit = TRACE_EDGES, .is_unanimous = true };
	struct block_plan plan = { link.address, .is_trace = true };
	size_t first = cache->blocks.count;
	struct block *block;

	if (!is_branch && (exit.is_miss || has_trace(cache, link.address)))
		return false;
	find_route(sample, candidate, &route);
	if (!route.count || (route.count == 1 && !route.edges[0].to.address))
		return false;
	/* A landing does not tell which branch of a tree led to it, so that one is logged. */
	if (is_branch && route.edges[route.count - 1].to.address) {
		plan.parent = exit.block;
		plan.arrival = exit.edge;
	}
	if (!(block = translate_route(cache, sample->tid, &route, plan)))
		return false;
	if (!is_branch)
		*map_put_number(&cache->traces, block->start) = block;
	cache_link_blocks(cache, first);
	if (cache_is_full(cache))
		return false;
	if (is_branch)
		cache_attach(cache, link.exit, block);
	else
		cache_relink(cache, block);
	return true;
}

/* Traces are best begun at the heads of loops, and then where others were left. */
static u64 rank(const struct cache *cache, const struct cache_link *link, u32 count)
{
	const struct cache_exit *exit = link->is_landing ? NULL : &cache->exits.items[link->exit];
	bool is_preferred =
		exit && (exit->block->is_trace ||
			 (exit->edge.kind < PATH_CALL && link->address <= exit->edge.from.address));

	return UINT32_MAX - count * (is_preferred ? 8 : 1);
}

/* Leaves out the times. Whatever else is no link ends the sample. */
static void copy_links(struct log_sample *sample, const volatile u32 *words, size_t count)
{
	for (size_t i = 0; i < count && sample->count < SAMPLE_WORDS; i++) {
		u32 word = words[i];

		if (word & LOG_TIME)
			i++;
		else if (word >= sample->cache->links.count)
			return;
		else if (word)
			sample->links[sample->count++] = word;
	}
}

bool trace_wants_sample(const struct cache *cache, size_t count)
{
	return cache->unsampled_words >= MAX(cache->sample_period, SHORTEST_PERIOD) &&
	       count >= SAMPLE_WORDS / 4;
}

struct candidates VEC_OF(struct trace_candidate);

static void count_links(struct log_sample *sample, struct candidates *seen)
{
	u16 table[2 * SAMPLE_WORDS] = {}; /* of places in @seen, plus one */

	for (size_t place = sample->count; place--;) {
		u32 link = sample->links[place], slot = link * 0x9e5 % ARRAY_SIZE(table);
		struct trace_candidate *candidate;

		while (table[slot] && seen->items[table[slot] - 1].link != link)
			slot = (slot + 1) % ARRAY_SIZE(table);
		if (!table[slot]) {
			vec_push(seen, (struct trace_candidate){ .link = link });
			table[slot] = seen->count;
		}
		candidate = &seen->items[table[slot] - 1];
		sample->next_alike[place] = candidate->first;
		candidate->first = place;
		candidate->count++;
	}
}

void trace_sample(struct cache *cache, int tid, const volatile u32 *words, size_t count)
{
	struct log_sample sample = { .cache = cache, .tid = tid };
	AUTO_VEC struct candidates seen = {};
	size_t made = 0;

	copy_links(&sample, words, count);
	count_links(&sample, &seen);
	vec_retain(each, &seen, each->count >= FEWEST_VOTERS);
	vec_for_each(each, &seen) {
		struct cache_link *link = &cache->links.items[each->link];

		link->heat +=
			each->count * (MIN(cache->unsampled_words, LONGEST_PERIOD) / sample.count);
		if (link->heat >= HOT && !link->block->is_trace)
			each->rank = rank(cache, link, each->count);
	}
	vec_retain(each, &seen, each->rank);
	vec_sort_by(&seen, rank);
	vec_for_each(each, &seen) {
		if (made == TRACES_A_SAMPLE || cache_is_full(cache))
			break;
		if (sample.is_covered[each->first] ||
		    sample.is_covered[sample.next_alike[each->first]] ||
		    !cache_link_is_live(cache, each->link))
			continue;
		cache->links.items[each->link].heat = 0;
		made += make_trace(&sample, each);
	}
	cache->sample_period = made ? 0 : MIN(2 * cache->unsampled_words, LONGEST_PERIOD);
	cache->unsampled_words = 0;
}
