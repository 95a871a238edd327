/* Finds, in the kernel's BTF, the members of abi/kernel_layout.h. */
#include <unistd.h>

#include "arch/registers.h"
#include "base/file.h"
#include "stack/block/block.h"

enum {
	USUAL_KERNEL_FRAMES = 127
};

/* What cannot be done without a member. */
enum purpose {
	OPTIONAL, /* nothing: the code that reads it tests HAS_MEMBER() first */
	FOR_ALL,
	FOR_USER,
	FOR_UPROBES,	/* user stacks, if the kernel has uprobes */
	FOR_KRETPROBES, /* kernel stacks, if the kernel has return probes */
	FOR_GRAPH,	/* the same, if return probes can share the function graph tracer */
	FOR_TASKS,
	FOR_ARM_TASKS,
};

static const struct kernel_member {
	size_t field;
	enum purpose purpose;
	const char *paths[3];
} members[] = {
#define X(name, purpose, ...) { offsetof(struct settings, name), purpose, { __VA_ARGS__ } },
	KERNEL_LAYOUT(X)
#undef X
};

/* The offset in @member is from the start of the struct that @path begins with. */
static bool find_path(struct type_source *types, const char *path, struct member *member)
{
	AUTO_FREE char *parts = xstrdup(path);
	char *rest = parts;
	u64 bit_offset = 0;

	member->type = types->find(types, CTYPE_STRUCT, strsep(&rest, "."));
	for (; rest; bit_offset += member->bit_offset)
		if (!member->type || !type_find_member(member->type, strsep(&rest, "."), member))
			return false;
	member->bit_offset = bit_offset;
	return true;
}

static u64 find_offset(struct type_source *types, const struct kernel_member *wanted)
{
	struct member member;

	for (size_t i = 0; i < ARRAY_SIZE(wanted->paths) && wanted->paths[i]; i++)
		if (find_path(types, wanted->paths[i], &member))
			return member.bit_offset / 8;
	return MEMBER_ABSENT;
}

/* A feature's optional member comes first in the list, so @settings has it by now. */
static bool is_required(enum purpose purpose, const struct stack_needs *needs,
			const struct settings *settings)
{
	switch (purpose) {
	case FOR_USER:
		return needs->names[SPACE_USER];
	case FOR_UPROBES:
		return needs->unwinds && settings->task_utask != MEMBER_ABSENT;
	case FOR_KRETPROBES:
		return needs->symbols[SPACE_KERNEL] && settings->task_kretprobes != MEMBER_ABSENT;
	case FOR_GRAPH:
		return needs->symbols[SPACE_KERNEL] && settings->graph_users != MEMBER_ABSENT;
	case FOR_TASKS:
		return needs->tasks;
	case FOR_ARM_TASKS:
		return needs->tasks && settings->machine == UNWIND_AARCH64;
	default:
		return purpose == FOR_ALL;
	}
}

static bool refuse(const struct kernel_member *absent, struct error *error)
{
	error_set(error, 0, "cannot take stacks: this kernel has no %s", absent->paths[0]);
	for (size_t i = 1; i < ARRAY_SIZE(absent->paths) && absent->paths[i]; i++)
		error_append(error, " or %s", absent->paths[i]);
	return false;
}

static u64 kernel_frame_limit(void)
{
	AUTO_TEXT struct text text = {};
	struct error ignored;

	if (!file_read("/proc/sys/kernel/perf_event_max_stack", &text, &ignored))
		return USUAL_KERNEL_FRAMES;
	return MIN(strtoull(text_string(&text), NULL, 10), SHORT_TRACE_LIMIT);
}

bool stack_block_describe_kernel(struct stack_block *block, struct type_source *types,
				 const struct stack_needs *needs, struct settings *settings,
				 struct error *error)
{
	struct stack_memory *memory = block->memory;
	struct member member;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		u64 *offset = (u64 *)((char *)settings + members[i].field);

		*offset = find_offset(types, &members[i]);
		if (*offset == MEMBER_ABSENT && is_required(members[i].purpose, needs, settings))
			return refuse(&members[i], error);
	}

	/* Only a kernel that unwinds by ORC has this member of struct unwind_state. */
	if (find_path(types, "unwind_state.full_regs", &member) &&
	    find_path(types, "orc_entry.type", &member))
		memory->orc.type_mask = (1U << member.bit_size) - 1;
	memory->kernel_frame_limit = kernel_frame_limit();
	memory->page_size = getpagesize();
	memory->address_mask = machine_address_mask();
	return true;
}
