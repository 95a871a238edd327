#include "stack/block/block.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bpf/backend.h"

static u64 size_of(const struct stack_block *block)
{
	return block->room + STACK_SLACK;
}

bool stack_block_create(struct stack_block *block, u64 frame_count, u64 frame_limit, u64 spare,
			bool for_kernel, struct error *error)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	u64 work = ROUND_UP(sizeof(struct stack_memory), CACHE_LINE);

	/* One frame more than the limit: a return probe adds the function that has returned. */
	u64 work_size = ROUND_UP(
		offsetof(struct stack_work, user.trace) + TRACE_SIZE(frame_limit + 1), CACHE_LINE);

	*block = (struct stack_block){ .map = -1, .used = work + (frame_count + 1) * work_size };
	block->room = round_up_to_power_of_two(block->used + spare);
	if (for_kernel) {
		block->map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "spile_stacks", sizeof(u32),
					    size_of(block), 1, &options);
		if (block->map < 0)
			return bpf_refused("make the memory for backtraces", error);
	}

	void *memory = mmap(NULL, size_of(block), PROT_READ | PROT_WRITE,
			    for_kernel ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, block->map, 0);

	if (memory == MAP_FAILED)
		return fail_errno(error, "cannot map the memory for backtraces");
	block->memory = memory;
	block->memory->work = work;
	block->memory->work_size = work_size;
	block->memory->frame_limit = frame_limit;
	return true;
}

void stack_block_destroy(struct stack_block *block)
{
	if (block->memory)
		munmap(block->memory, size_of(block));
	close_descriptor(&block->map);
}

u32 stack_block_add(struct stack_block *block, const void *bytes, size_t size)
{
	u64 offset = block->used;

	if (size > block->room - offset) {
		block->is_full = true;
		return 0;
	}
	if (size)
		memcpy((char *)block->memory + offset, bytes, size);
	block->used += ROUND_UP(size, sizeof(u64));
	return offset;
}

u32 stack_block_add_string(struct stack_block *block, const char *string)
{
	return stack_block_add(block, string, strlen(string) + 1);
}
