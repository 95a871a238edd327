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

	/* An interpreter's own functions alone can take several frames for each call. */
	u64 vm_frame_limit =
		frame_limit == STACK_USUAL_FRAME_LIMIT ? TRACE_FRAME_LIMIT : frame_limit;

	/* One frame more than the limit: a return probe adds the function that has returned. */
	u64 work_size =
		ROUND_UP(offsetof(struct stack_work, user.trace) + TRACE_SIZE(vm_frame_limit + 1),
			 CACHE_LINE);
	u64 used = work + (frame_count + 1) * work_size;

	*block = (struct stack_block){ .map = -1, .room = round_up_to_power_of_two(used + spare) };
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
	block->memory->room = block->room;
	block->memory->used = used;
	block->memory->frame_limit = frame_limit;
	block->memory->vm_frame_limit = vm_frame_limit;
	arc4random_buf(&block->memory->vm.seed, sizeof(block->memory->vm.seed));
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
	u64 *used = &block->memory->used, offset = __atomic_load_n(used, __ATOMIC_RELAXED);

	/* Handlers take room too, for the names of abi/vm.h. */
	do {
		if (offset + size > block->room) {
			block->is_full = true;
			return 0;
		}
	} while (!__atomic_compare_exchange_n(used, &offset, offset + ROUND_UP(size, sizeof(u64)),
					      false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	if (size)
		memcpy((char *)block->memory + offset, bytes, size);
	return offset;
}

u32 stack_block_add_string(struct stack_block *block, const char *string)
{
	return stack_block_add(block, string, strlen(string) + 1);
}
