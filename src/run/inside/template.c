/*
 * Builds what processes are given. Their arrays are hashed with another seed, and the runtime must
 * never run on memory that they can write. So a copy is built in a staging heap of spile's own.
 */
#include <sys/mman.h>

#include "run/inside/inside.h"
#include "runtime/table.h"

static size_t staging_size(const struct inside_session *inside)
{
	return inside->session->image.end[REGION_PRIVATE] + HEAP_SLACK;
}

bool staging_create(struct inside_session *inside, struct error *error)
{
	char *heap = mmap(NULL, staging_size(inside), PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	ref own = inside->session->own_frame & -(u64)HEAP_SLACK;

	if (heap == MAP_FAILED)
		return fail_errno(error, "cannot reserve addresses for the processes' globals");
	inside->staging = (struct runtime){ heap, .settings = inside->model.runtime.settings };

	/* Of the private part it needs only the end, which has spile's frame and the copies. */
	return (!mprotect(heap, SETTING(byte_mask) + 1 + HEAP_SLACK, PROT_READ | PROT_WRITE) &&
		!mprotect(heap + own, staging_size(inside) - own, PROT_READ | PROT_WRITE)) ||
	       fail_errno(error, "cannot get memory for the processes' globals");
}

static void clear_template(struct inside_session *inside)
{
	vec_for_each(piece, &inside->template)
		free((void *)piece->bytes);
	vec_free(&inside->template);
}

void staging_destroy(struct inside_session *inside)
{
	if (inside->staging.heap)
		munmap(inside->staging.heap, staging_size(inside));
	clear_template(inside);
}

static u64 buckets_size(const struct storage *global, const struct table *table)
{
	return (table->bucket_mask + (global->class == CLASS_THREAD ? THREAD_BUCKET_WIDTH : 1ULL)) *
	       sizeof(u32);
}

void staging_begin(struct inside_session *inside, const struct storage *global)
{
	char *place = inside->staging.heap + global->place;

	if (!global->key_count) {
		memcpy(place, heap_at(global->place), global->value_size);
		return;
	}

	struct table *table = memcpy(place, heap_at(global->place), sizeof(*table));

	table->first = table->last = table->spare = table->insertions = 0;
	table->count = table->used = table->free = 0;
}

void staging_add(struct inside_session *inside, const struct storage *global, ref entry)
{
	const struct table *layout = heap_at(global->place);

	memcpy(inside->staging.heap + inside->entry_copy, heap_at(entry),
	       entry_content(layout, global->long_strings));

	USE_RUNTIME(&inside->staging);

	table_put_copy(inside->session->own_frame, global, inside->entry_copy);
}

/* It leaves the buckets empty, and nothing in the entries for the next process to find. */
void staging_take(struct inside_session *inside, const struct storage *global, range_taker *take,
		  void *data)
{
	char *heap = inside->staging.heap;
	const struct table *table = (const struct table *)(heap + global->place);

	take(data, global->place, global->key_count ? sizeof(*table) : global->value_size);
	if (!global->key_count || (global->class == CLASS_THREAD && !table->used))
		return;
	take(data, table->buckets, buckets_size(global, table));
	take(data, table->entries, (u64)table->used * table->entry_size);
	memset(heap + table->buckets, 0, buckets_size(global, table));
	memset(heap + table->entries, 0, (u64)table->used * table->entry_size);
}

static void add_piece(struct inside_session *inside, ref place, const void *bytes, size_t size)
{
	if (size)
		vec_push(&inside->template,
			 (struct image_piece){ place, size, memcpy(xmalloc(size), bytes, size) });
}

static void add_staged(void *data, ref place, size_t size)
{
	struct inside_session *inside = data;

	add_piece(inside, place, inside->staging.heap + place, size);
}

/* The first values of globals, and the constants of other executors' sites. */
static void find_withheld(const struct session *session, struct map *places)
{
	vec_for_each(item, &session->program->globals) {
		const struct storage *global = *item;

		if (global->class == CLASS_TRANSIENT || global->key_count)
			continue;
		map_add_number(places, global->place);
		if (global->type == TYPE_STRING)
			map_add_number(places, global->place + sizeof(struct string));
	}
	vec_for_each(handler, &session->handlers)
		vec_for_each(table, &handler->compiled->site_tables)
			if (handler->executor != &inside_executor)
				map_add_number(places, *table);
}

static void add_constant(struct inside_session *inside, const struct storage *global)
{
	const struct table *table = heap_at(global->place);

	staging_begin(inside, global);
	for (ref entry = global->key_count ? table->first : 0; entry; entry = entry_at(entry)->next)
		staging_add(inside, global, entry);
	staging_take(inside, global, add_staged, inside);
}

void template_build(struct inside_session *inside)
{
	CLEANUP(map_free) struct map withheld = {};
	const u32 none = 0;

	find_withheld(inside->session, &withheld);
	pthread_mutex_lock(&inside->lock);
	clear_template(inside);
	vec_for_each(piece, &inside->session->image.pieces)
		if (piece->place < HEAP_PRIVATE && !map_get_number(&withheld, piece->place))
			add_piece(inside, piece->place, piece->bytes, piece->size);
	add_piece(inside, HEAP_CONTROL + offsetof(struct control, epoch),
		  &inside->session->control->epoch, sizeof(u64));
	vec_for_each(global, &inside->constants)
		add_constant(inside, *global);

	/* A process counts only its own keys. Whether all fit is seen when they are merged. */
	vec_for_each(global, &inside->deltas)
		for (int i = 0; (*global)->key_count && i < 2; i++)
			add_piece(inside, (*global)->deltas[i] + offsetof(struct table, key_set),
				  &none, sizeof(none));
	pthread_mutex_unlock(&inside->lock);
}
