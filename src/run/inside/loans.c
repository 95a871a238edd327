/*
 * Globals that handlers both read and write cannot be merged. They are lent to a process instead,
 * and recalled when a timer needs them. A process must not see what came from another, so once a
 * second one wants them they stay in spile, which runs their handlers from then on.
 */
#include "run/inside/inside.h"
#include "runtime/table.h"

enum {
	RECALL_TIMEOUT_NS = 2000 * 1000 * 1000
};

static void set_loans(struct inside_process *process, u64 loans)
{
	process->loans = loans;
	__atomic_store_n(&process->memory->loans, loans, __ATOMIC_SEQ_CST);
}

static void give_range(void *data, ref place, size_t size)
{
	struct inside_process *process = data;

	memcpy(process_heap(process, place), process->inside->staging.heap + place, size);
}

/* The elements that the first thread had before it ran another program. */
static void stage_own_elements(struct inside_process *process, const struct global_access *use)
{
	const struct storage *global = use->global;
	const struct table *table = heap_at(global->place);
	u32 key = table->key_offsets[__builtin_ctz(use->thread_keys)];

	for (u64 i = 0; i < table->used; i++) {
		ref entry = table->entries + i * table->entry_size;
		const u32 *row = bucket_of(table, entry_at(entry)->hash);

		for (int column = 0; column < THREAD_BUCKET_WIDTH; column++) {
			if (row[column] == entry &&
			    *(u64 *)heap_at(entry + key) == (u64)process->pid) {
				staging_add(process->inside, global, entry);
				rt_thread_table_remove(global->place, entry);
			}
		}
	}
}

static void give_global(struct inside_process *process, const struct global_access *use)
{
	const struct storage *global = use->global;
	const struct table *table = heap_at(global->place);

	staging_begin(process->inside, global);
	if (global->class == CLASS_THREAD)
		stage_own_elements(process, use);
	else if (global->key_count)
		for (ref entry = table->first; entry; entry = entry_at(entry)->next)
			staging_add(process->inside, global, entry);
	staging_take(process->inside, global, give_range, process);
}

static void take_back(struct inside_process *process, const struct loan_group *group)
{
	vec_for_each(use, &group->globals)
		if (use->is_written && storage_is_locked(use->global))
			globals_take_back(process, use->global);
}

static bool overwrites_deltas(const struct loan_group *group)
{
	vec_for_each(use, &group->globals)
		if (use->global->class == CLASS_DELTA_SET)
			return true;
	return false;
}

static void keep_in_spile(struct loan_group *group, const char *why, int pid)
{
	if (!group->is_shared)
		diag_verbose(1, "from now on, handlers that use '%s' run in spile: process %d %s",
			     group->globals.items[0].global->name, pid, why);
	group->is_shared = true;
}

void loans_recall(struct inside_session *inside, struct loan_group *group)
{
	bool was_lent = false;

	vec_for_each(item, &inside->processes) {
		struct inside_process *process = *item;

		if (group->is_by_thread || !group->source || !(process->loans & group->bit) ||
		    process->pid != group->source)
			continue;
		was_lent = true;
		set_loans(process, process->loans & ~group->bit);
		process_note_running(process);
		if (!process_await(process, monotonic_ns() + RECALL_TIMEOUT_NS)) {
			count_loss(LOSS_LOCK, 1);
			keep_in_spile(group, "has stopped in one", process->pid);
		}
		take_back(process, group);
	}

	/* What the process has overwritten must not be merged after what spile is about to write.
	 */
	if (was_lent && overwrites_deltas(group)) {
		deltas_merge_running(inside->session);
		globals_gather(inside);
	}
}

bool loans_lend(struct inside_process *process, struct loan_group *group)
{
	if (!group->is_shared && !group->is_by_thread && group->source &&
	    group->source != process->pid) {
		loans_recall(process->inside, group);
		keep_in_spile(group, "is the second to do so", process->pid);
	}
	if (group->is_shared)
		return false;
	if (!(process->loans & group->bit)) {
		/* A program that the process ran before may still have them. */
		vec_for_each(earlier, &process->inside->processes)
			if ((*earlier)->pid == process->pid && *earlier != process)
				loans_settle(*earlier);
		vec_for_each(use, &group->globals)
			if (storage_is_locked(use->global))
				give_global(process, use);
	}
	group->source = process->pid;
	set_loans(process, process->loans | group->bit);
	return true;
}

void loans_settle(struct inside_process *process)
{
	vec_for_each(item, &process->inside->groups) {
		struct loan_group *group = *item;

		if (process->loans & group->bit) {
			process->loans &= ~group->bit;
			take_back(process, group);
		}
	}
}
