/*
 * Code can be paused at any instruction, with its address saved where the patcher cannot change it:
 * by a signal whose handler has not returned, and by Go's scheduler. No jump may cover such a
 * place. Only on x86-64 does a jump cover more than one instruction.
 */
#include <fcntl.h>
#include <unistd.h>

#include "patch/state.h"

enum {
	CHUNK_WORDS = 32 << 10,
	STACK_LIMIT = 1 << 20, /* that signal handlers are taken to have used */
	STACKS_LIMIT = 4,      /* of one thread, between which signals have switched */
	PAGE = 4096,

	USER_CODE_SEGMENT = 0x33,
	FIXED_FLAGS = 0x202,
	VARYING_FLAGS = 0x240cd5,
};

#define PAGE_IS_USED (3ULL << 62) /* in pagemap: present or swapped */

struct pause_search {
	const struct patch_space *space;
	const struct patch_maps *maps;
	struct patch_plan *plan;
	u64 bias;
	u64 *words;
};

static void add(const struct pause_search *search, u64 address)
{
	if (patch_code_section(search->plan->code, address - search->bias))
		vec_push(&search->plan->targets, address - search->bias);
}

/* Go's signal handler pushes the address, and the frame that tells of it is made a little later. */
static void add_stack_top(const struct pause_search *search, u64 sp)
{
	u64 top[2];

	if (search->plan->code->has_go && memory_read(search->space, sp, top, sizeof(top))) {
		add(search, top[0]);
		add(search, top[1]);
	}
}

/* A signal's frame holds %rsp, %rip, the flags and %cs in a row. Gives another stack, or 0. */
static u64 search_stack(const struct pause_search *search, u64 sp)
{
	const struct maps_entry *mapping = memory_mapping_at(search->maps, sp);
	u64 end = mapping ? MIN(mapping->end, sp + STACK_LIMIT) : 0, other = 0;

	add_stack_top(search, sp);
	for (u64 at = sp & -8ULL; at + 4 * sizeof(u64) <= end;
	     at += (CHUNK_WORDS - 3) * sizeof(u64)) {
		size_t count = MIN(CHUNK_WORDS, (end - at) / sizeof(u64));

		if (!memory_read(search->space, at, search->words, count * sizeof(u64)))
			break;
		for (const u64 *word = search->words; word + 4 <= search->words + count; word++) {
			if ((u16)word[3] != USER_CODE_SEGMENT ||
			    (word[2] & FIXED_FLAGS) != FIXED_FLAGS || word[2] >> 32)
				continue;
			add(search, word[1]);
			add_stack_top(search, word[0]);
			if (!other && (word[0] < sp || word[0] >= end))
				other = word[0];
		}
	}
	return other;
}

/* runtime.asyncPreempt pushes the frame pointer and the flags under the address. */
static void search_goroutines_in(const struct pause_search *search, u64 at, u64 size)
{
	/* The frame may begin in the pages before. */
	size_t lead =
		memory_read(search->space, at - 2 * sizeof(u64), search->words, 2 * sizeof(u64)) ?
			0 :
			2;

	if (!memory_read(search->space, at, search->words + 2, size))
		return;
	for (size_t i = lead; i < size / sizeof(u64); i++)
		if ((search->words[i] & ~(u64)VARYING_FLAGS) == FIXED_FLAGS)
			add(search, search->words[i + 2]);
}

/* Goroutines' stacks are somewhere in the heap, and a stripped program does not say where. */
static void search_goroutines(const struct pause_search *search)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/pagemap", search->space->tasks.items[0]->tid);
	AUTO_CLOSE int pagemap = open(path, O_RDONLY | O_CLOEXEC);
	u64 pages[CHUNK_WORDS * sizeof(u64) / PAGE];

	vec_for_each(mapping, &search->maps->all) {
		if (!mapping->writable || mapping->inode ||
		    ranges_contain(&search->space->mappings, mapping->start))
			continue;
		for (u64 at = mapping->start; at < mapping->end; at += ARRAY_SIZE(pages) * PAGE) {
			size_t count = MIN(ARRAY_SIZE(pages), (mapping->end - at) / PAGE);

			if (pread(pagemap, pages, count * sizeof(u64), at / PAGE * sizeof(u64)) < 0)
				memset(pages, 0xff, sizeof(pages));
			while (count && !(pages[count - 1] & PAGE_IS_USED))
				count--;
			if (count)
				search_goroutines_in(search, at, count * PAGE);
		}
	}
}

void paused_find(const struct patch_space *space, const struct patch_maps *maps, u64 bias,
		 struct patch_plan *plan)
{
	if (plan->code->machine != EM_X86_64 || space->is_new_program)
		return;

	AUTO_FREE u64 *words = xmalloc((CHUNK_WORDS + 2) * sizeof(u64));
	const struct pause_search search = { space, maps, plan, bias, words };
	struct patch_position position;

	vec_for_each(task, &space->tasks) {
		position_find(*task, &position);
		if ((*task)->is_in_vfork)
			add(&search, position.registers.TRACEE_PC);

		u64 sp = position.registers.TRACEE_SP;

		for (int i = 0; sp && i < STACKS_LIMIT; i++)
			sp = search_stack(&search, sp);
	}
	if (plan->code->has_go)
		search_goroutines(&search);

	/* Threads may also be in stubs that no jump leads to any more. */
	vec_for_each(address, &space->exits)
		add(&search, *address);
	vec_for_each(area, &space->retired)
		vec_for_each(address, &(*area)->stubs.exits)
			add(&search, *address);
}
