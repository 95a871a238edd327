/* Turns the arrays that are keyed by thread (abi/table.h) into ordinary ones. */
#include "base/search.h"
#include "run/state.h"
#include "runtime/table.h"

static int by_insertion(const void *left, const void *right)
{
	return compare_u64(entry_at(*(const ref *)left)->next, entry_at(*(const ref *)right)->next);
}

static void relink(struct table *table)
{
	AUTO_VEC VEC(ref) entries = {};
	u32 *slots = heap_at(table->buckets);

	for (u64 i = 0; i < table->bucket_mask + THREAD_BUCKET_WIDTH; i++) {
		if (slots[i]) {
			vec_push(&entries, slots[i]);
			slots[i] = 0;
		}
	}
	vec_sort(&entries, by_insertion);
	vec_for_each(entry, &entries)
		link_entry(table, *entry);
	table->free = (u32)table->spare;
}

void thread_arrays_finish(struct session *session)
{
	vec_for_each(global, &session->program->globals)
		if ((*global)->class == CLASS_THREAD)
			relink(heap_at((*global)->place));
}
