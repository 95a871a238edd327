/* Puts stubs and jumps into a process whose threads are held, and takes them out again. */
#include <unistd.h>

#include "base/search.h"
#include "patch/state.h"

#define JOURNAL_MAGIC 0x3168637461707073ULL

enum {
	JOURNAL_LIMIT = 1 << 22, /* of each list */
};

/*
 * An area begins with this and its three lists, in this order, so that the session after a killed
 * one can undo it. What that session reads is not to be trusted.
 */
struct journal {
	u64 magic;
	u32 write_count, exit_count, semaphore_count;
	u32 are_raised;
};

static size_t journal_size(const struct patch_area *area)
{
	return ROUND_UP(sizeof(struct journal) +
				area->stubs.writes.count * sizeof(struct patch_write) +
				(area->stubs.exits.count + area->semaphores.count) * sizeof(u64),
			64);
}

static void add_items(struct text *text, const void *items, size_t size)
{
	if (size)
		text_add(text, items, size);
}

static bool map_area(struct patch_space *space, const struct patch_area *area, struct error *error)
{
	const struct patch_stubs *stubs = &area->stubs;
	struct journal journal = { JOURNAL_MAGIC, stubs->writes.count, stubs->exits.count,
				   area->semaphores.count, false };
	AUTO_TEXT struct text text = {};

	text_add(&text, &journal, sizeof(journal));
	add_items(&text, stubs->writes.items, stubs->writes.count * sizeof(struct patch_write));
	add_items(&text, stubs->exits.items, stubs->exits.count * sizeof(u64));
	add_items(&text, area->semaphores.items, area->semaphores.count * sizeof(u64));
	text_add_repeated(&text, 0, journal_size(area) - text.length);
	text_add(&text, stubs->bytes, stubs->size);
	return memory_map_code(
		space, PATCH_STUBS_NAME,
		&(struct patch_mapping){ area->range.start, text.length, .bytes = text.bytes },
		error);
}

static void add_to_semaphores(const struct patch_space *space, const struct patch_area *area,
			      int step)
{
	u16 count;

	vec_for_each(address, &area->semaphores)
		if (memory_read(space, *address, &count, sizeof(count)) && (count || step > 0))
			memory_write(space, *address, &(u16){ count + step }, sizeof(count));
}

/* If spile dies in between, a counter stays raised, which is better than one lowered twice. */
static void set_raised(const struct patch_space *space, const struct patch_area *area,
		       u32 are_raised)
{
	if (!area->semaphores.count)
		return;
	if (are_raised)
		add_to_semaphores(space, area, 1);
	memory_write(space, area->range.start + offsetof(struct journal, are_raised), &are_raised,
		     sizeof(are_raised));
	if (!are_raised)
		add_to_semaphores(space, area, -1);
}

static bool can_move(const struct patch_task *task)
{
	return task->is_held && !task->is_in_vfork;
}

/* A thread among the bytes that are about to be covered goes on in their stub. */
static void move_into_stubs(struct patch_task *task, const struct patch_area *area)
{
	struct user_regs_struct registers = task->registers;
	u64 back = tracee_will_restart(&registers) ? SYSCALL_LENGTH : 0;

	vec_for_each(mark, &area->stubs.marks) {
		if (mark->address != registers.TRACEE_PC - back || (!mark->is_covered && !back))
			continue;
		/* A system call that has begun has passed its probes. An exit has no instruction.
		 */
		while (back && mark != vec_last(&area->stubs.marks) && mark[1].kind != MARK_FRESH)
			mark++;
		if (back &&
		    memcmp(area->stubs.bytes + mark->offset, SYSCALL_CODE, SYSCALL_LENGTH) != 0)
			continue;
		registers.TRACEE_PC = area->start + mark->offset + back;
		patch_task_set_registers(task, &registers);
		return;
	}
}

static bool is_in_place(const struct patch_space *space, const struct patch_write *write)
{
	u8 bytes[sizeof(write->original)];

	return write->size <= sizeof(bytes) &&
	       memory_read(space, write->address, bytes, write->size) &&
	       memcmp(bytes, write->patched, write->size) == 0;
}

bool area_is_live(const struct patch_space *space, const struct patch_area *area)
{
	vec_for_each(write, &area->stubs.writes)
		if (is_in_place(space, write))
			return true;
	return false;
}

static void leave_island(struct patch_space *space, const struct patch_write *island)
{
	vec_for_each(task, &space->tasks) {
		struct user_regs_struct registers = (*task)->registers;

		if (!can_move(*task) || registers.TRACEE_PC != island->address ||
		    tracee_will_restart(&registers))
			continue;
		registers.TRACEE_PC = island->origin;
		patch_task_set_registers(*task, &registers);
	}
}

static void undo_writes(struct patch_space *space, const struct patch_area *area)
{
	for (size_t i = area->stubs.writes.count; i--;) {
		const struct patch_write *write = &area->stubs.writes.items[i];

		if (!is_in_place(space, write))
			continue;
		if (write->address != write->origin)
			leave_island(space, write);
		memory_write(space, write->address, write->original, write->size);
	}
}

void area_retire(struct patch_space *space, struct patch_area *area)
{
	if (area_is_live(space, area)) {
		set_raised(space, area, false);
		undo_writes(space, area);
	}
	vec_push(&space->retired, area);
}

static bool write_jumps(struct patch_space *space, const struct patch_area *area,
			struct error *error)
{
	vec_for_each(task, &space->tasks)
		if (can_move(*task))
			move_into_stubs(*task, area);
	vec_for_each(write, &area->stubs.writes)
		if (!memory_write(space, write->address, write->patched, write->size))
			return fail_errno(error, "its code cannot be written");
	set_raised(space, area, true);
	return true;
}

struct patch_area *area_install(struct patch_space *space, const struct patch_plan *plan, u64 bias,
				struct error *error)
{
	struct patch_placement placement = { 0, bias, space->trampoline + TRAMPOLINE_AT(enter) };
	struct patch_area *area = xcalloc(1, sizeof(*area));

	area->users = 1;
	vec_for_each(spot, &plan->spots)
		if (spot->before && spot->semaphore)
			vec_push(&area->semaphores, spot->semaphore + bias);
	patch_stubs_make(&area->stubs, plan, &placement);

	u64 size = ROUND_UP(journal_size(area) + area->stubs.size, getpagesize());
	u64 address = patch_stubs_find_room(space->tasks.items[0]->tid, plan, bias, size);

	area->range = (struct range){ address, address + size };
	area->start = placement.address = address + journal_size(area);
	patch_stubs_free(&area->stubs);
	patch_stubs_make(&area->stubs, plan, &placement);
	if (!(address ? map_area(space, area, error) :
			fail(error, "no memory is free within a jump of its code"))) {
		area_release(area);
		return NULL;
	}
	if (write_jumps(space, area, error))
		return area;
	undo_writes(space, area);
	vec_push(&space->retired, area);
	return NULL;
}

static void area_clear(struct patch_area *area)
{
	patch_stubs_free(&area->stubs);
	vec_free(&area->semaphores);
}

void area_release(struct patch_area *area)
{
	if (--area->users)
		return;
	area_clear(area);
	free(area);
}

static bool unmap_if_unused(struct patch_space *space, struct patch_area *area)
{
	struct patch_position position;

	if (area->is_pinned)
		return false;
	vec_for_each(task, &space->tasks) {
		position_find(*task, &position);
		if (position.area == area)
			return false;
	}
	/* A jump that could not be undone still leads there. */
	if (area_is_live(space, area))
		return false;
	memory_unmap(space, area->range);
	return true;
}

void areas_sweep(struct patch_space *space)
{
	for (size_t i = space->retired.count; i--;) {
		struct patch_area *area = space->retired.items[i];

		if (unmap_if_unused(space, area)) {
			space->retired.items[i] = space->retired.items[--space->retired.count];
			area_release(area);
		}
	}
}

/* Reads @count items at *@address into a vector, and moves on. */
#define read_list(space, address, vec, wanted)                                                     \
	({                                                                                         \
		size_t size_ = ((vec)->count = (wanted)) * sizeof(*(vec)->items);                  \
		(vec)->items = xmalloc(size_ + 1);                                                 \
		memory_read(space, (*(address) += size_) - size_, (vec)->items, size_);            \
	})

/* The old stubs stay, as threads may be in them. Where they lead must then stay free of jumps. */
static void undo_area(struct patch_space *space, const struct maps_entry *mapping)
{
	CLEANUP(area_clear) struct patch_area area = { .range = { mapping->start, mapping->end } };
	u64 at = mapping->start + sizeof(struct journal);
	struct journal journal;

	if (!memory_read(space, mapping->start, &journal, sizeof(journal)) ||
	    journal.magic != JOURNAL_MAGIC ||
	    (journal.write_count | journal.exit_count | journal.semaphore_count) >= JOURNAL_LIMIT ||
	    !read_list(space, &at, &area.stubs.writes, journal.write_count) ||
	    !read_list(space, &at, &area.stubs.exits, journal.exit_count) ||
	    !read_list(space, &at, &area.semaphores, journal.semaphore_count))
		return;
	if (journal.are_raised && area_is_live(space, &area))
		set_raised(space, &area, false);
	undo_writes(space, &area);
	vec_for_each(address, &area.stubs.exits)
		vec_push(&space->exits, *address);
}

static bool is_named(const struct maps_entry *mapping, const char *name)
{
	return starts_with(mapping->path, "/memfd:") &&
	       starts_with(mapping->path + strlen("/memfd:"), name);
}

/* A trampoline that was left in good order has no status page, and its slots are gone. */
static void note_slots(struct patch_space *space, const struct maps_entry *mapping)
{
	struct trampoline_settings old;

	vec_push(&space->old_trampolines, (struct range){ mapping->start, mapping->end });
	if (!memory_read(space, mapping->start, &old, sizeof(old)) ||
	    old.status == mapping->start + sizeof(old))
		return;

	u64 start = ROUND_UP(old.first_slot, getpagesize()) - old.slot_size;

	vec_push(&space->leftovers,
		 (struct range){ start, start + old.slot_size * old.slot_count });
}

void leftovers_undo(struct patch_space *space, const struct patch_maps *maps)
{
	vec_for_each(mapping, &maps->all) {
		if (is_named(mapping, PATCH_STUBS_NAME))
			undo_area(space, mapping);
		else if (is_named(mapping, PATCH_TRAMPOLINE_NAME))
			note_slots(space, mapping);
		else if (is_named(mapping, PATCH_DATA_NAME) || is_named(mapping, PATCH_STATUS_NAME))
			vec_push(&space->leftovers, (struct range){ mapping->start, mapping->end });
	}
}

void leftovers_free(struct patch_space *space)
{
	vec_for_each(task, &space->tasks)
		if (ranges_contain(&space->old_trampolines, (*task)->registers.TRACEE_PC) ||
		    ranges_contain(&space->leftovers, (*task)->registers.TRACEE_SP))
			return;
	vec_for_each(range, &space->old_trampolines)
		if (!memory_write(space, range->start,
				  &(u64){ range->start + sizeof(struct trampoline_settings) },
				  sizeof(u64)))
			return;
	vec_for_each(range, &space->leftovers)
		memory_unmap(space, *range);
	space->leftovers.count = 0;
}
