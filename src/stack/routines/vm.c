/* The routines that all virtual machines share. See vm.h and vm_passes.h. */
#include "stack/routines/vm.h"

enum {
	CHAIN_LIMIT = 256,
	DIGEST_LIMIT = 16 * 1024, /* bytes of one object */
};

INLINE void identify_thread(struct vm_walk *walk UNUSED)
{
#ifdef __bpf__
	const void *task = bpf_get_current_task_btf();
	u64 process = mix(vm_unwind(walk)->trace.pid, MEMBER(u64, task, LAYOUT(task_birth)));

	walk->process = mix(process, MEMBER(u64, task, LAYOUT(task_execs)));
	walk->thread_pointer = MEMBER(u64, task, LAYOUT(task_thread_pointer));
#endif
}

INLINE void find_instances(struct vm_walk *walk)
{
	const struct vm_process *process = NULL;
	u64 pid = vm_unwind(walk)->trace.pid;

	for (u64 i = 0; i < VM_PROCESS_PROBES && (!process || process->pid != pid); i++)
		process = &vm_memory(walk)->vm.processes[VM_PROCESS_SLOT(pid, i)];

	u64 is_found = mask_if_below((u32)(READ_ONCE(process->pid) ^ pid), 1);

	for (int kind = 0; kind < VM_KINDS; kind++)
		walk->instances[kind] = (struct vm_instance){
			process->instances[kind].layout & is_found,
			process->instances[kind].bias,
		};
}

/* Begins a pass. A frame in a virtual machine's file says where that is, even in a new process. */
ROUTINE rt_vm_begin(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	const struct unwind *unwind = vm_unwind(walk);

	if (!walk->is_begun) {
		identify_thread(walk);
		find_instances(walk);
		walk->is_begun = true;
	}
	if (unwind->vm_layout) {
		const struct vm_layout *layout = vm_ref(walk, unwind->vm_layout);

		walk->instances[layout->kind % VM_KINDS] =
			(struct vm_instance){ unwind->vm_layout,
					      unwind->vm_start + layout->text_shift };
	}
	for (int i = 0; i < VM_STATE_WORDS; i++)
		WRITE_ONCE(walk->state[i], 0);
	return 0;
}

/* The value of a register in the unwinder's frame, or 0 if it is not known. */
ROUTINE rt_vm_register(u64 handle, u64 number)
{
	const struct vm_walk *walk = vm_at(handle);
	const struct unwind *unwind = vm_unwind(walk);
	u64 value = unwind->registers[number %= UNWIND_REGISTERS];

	if (!(unwind->known >> number & 1))
		return 0;
	if (unwind->spilled >> number & 1)
		vm_read_stack(walk, &value, 1, value);
	return value;
}

/* Hashes the next chunk. What follows the last byte is masked off, since it may change. */
INLINE bool digest_chunk(struct vm_walk *walk)
{
	u64 size = walk->end - walk->cursor, key = walk->key;

	OPAQUE(size);
	if (size > VM_CHUNK_SIZE)
		size = VM_CHUNK_SIZE;
	walk->chunk[size / sizeof(u64) % (VM_CHUNK_SIZE / sizeof(u64))] = 0;
	walk->has_failed |= !vm_read(walk, walk->chunk, size, walk->cursor);
	walk->cursor += size;
	for (u64 i = 0; i < VM_CHUNK_SIZE / sizeof(u64) && i * sizeof(u64) < size; i++)
		key = vm_extend_key(key, walk->chunk[i]);
	walk->key = key;
	return walk->cursor < walk->end;
}

static long digest_step(u64 round UNUSED, const u64 *handle)
{
	return !digest_chunk(vm_at(*handle));
}

/* Extends .key with @size bytes of the process. Returns whether they could be read. */
ROUTINE rt_vm_digest(u64 handle, u64 address, u64 size)
{
	struct vm_walk *walk = vm_at(handle);

	vm_begin_reading(walk, address, size);
	walk->key += size;
	repeat(DIGEST_LIMIT / VM_CHUNK_SIZE, digest_step, handle);
	return !walk->has_failed;
}

INLINE void add_code_point(struct vm_walk *walk, u64 point)
{
	u64 more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;

	vm_add_byte(walk, 0xff80 >> more | point >> 6 * more);
	while (more--)
		vm_add_byte(walk, 0x80 | (point >> 6 * more & 63));
}

static long append_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	u64 style = walk->style, width = style & VM_WIDTH_MASK, point;

	if (walk->text_length >= VM_TEXT_LIMIT || !vm_take(walk, width + !width, &point) ||
	    (!point && style & VM_TERMINATED))
		return REPEAT_STOP;
	if (point < ' ' || point == 0x7f)
		point = '?';
	else if (point == (u8)(style >> 16))
		point = (u8)(style >> 24);
	else if (point == (u8)(style >> 32))
		point = (u8)(style >> 40);
	if (point < 0x80 || !(walk->style & VM_WIDTH_MASK))
		vm_add_byte(walk, point);
	else
		add_code_point(walk, point);
	return REPEAT_CONTINUE;
}

/* Adds @size bytes of the process to the text, as UTF-8. Returns whether they could be read. */
ROUTINE rt_vm_append(u64 handle, u64 address, u64 size, u64 style)
{
	struct vm_walk *walk = vm_at(handle);

	vm_begin_reading(walk, address, size);
	walk->style = style;
	repeat(VM_TEXT_LIMIT, append_step, handle);
	return !walk->has_failed;
}

/* Leaves .cursor at the entry whose key is .text_hash, or at 0. */
static long chain_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	const struct vm_entry *entry = vm_ref(walk, walk->cursor);

	if (!walk->cursor || entry->key == walk->text_hash)
		return REPEAT_STOP;
	walk->cursor = entry->next;
	return REPEAT_CONTINUE;
}

/* Entries may take half of the block. The rest is kept for unwind tables. */
INLINE u64 allocate_entry(struct stack_memory *memory, u64 size)
{
	size = sizeof(struct vm_entry) + (size + 7) / 8 * 8;
	if (memory->vm.entry_bytes + size > memory->room / 2 ||
	    memory->used + size > memory->room) {
		memory->vm.is_full = true;
		return 0;
	}
	__sync_fetch_and_add(&memory->vm.entry_bytes, size);

	u64 offset = __sync_fetch_and_add(&memory->used, size);

	return offset + size <= memory->room ? offset : 0;
}

/*
 * The ref of the one copy of the first @size bytes of .text, whose hash is .text_hash; or 0. An
 * entry is complete before its bucket leads to it, and never changes, so readers need no lock.
 */
INLINE u64 keep(u64 handle, u64 size)
{
	struct vm_walk *walk = vm_at(handle);
	u64 *bucket = &vm_memory(walk)->vm.buckets[walk->text_hash % VM_BUCKETS];
	u64 offset = 0;

	/* Another handler may add to the bucket meanwhile, and most likely the same entry. */
	for (int attempt = 0; attempt < 2; attempt++) {
		u64 first = walk->cursor = READ_ONCE(*bucket);

		if (repeat(CHAIN_LIMIT, chain_step, handle) == CHAIN_LIMIT)
			return 0;
		if (walk->cursor)
			return walk->cursor + sizeof(struct vm_entry);
		offset = offset ?: allocate_entry(vm_memory(walk), size);
		if (!offset)
			return 0;

		struct vm_entry *entry = vm_ref(walk, offset);

		*entry = (struct vm_entry){ walk->text_hash, first };
		copy_bytes(entry + 1, walk->text, size % sizeof(walk->text));
		if (__sync_val_compare_and_swap(bucket, first, offset) == first)
			return offset + sizeof(*entry);
	}
	return 0;
}

/* Ends the text, and returns its ref or 0. One that reached the limit ends in dots. */
ROUTINE rt_vm_keep_text(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);

	for (int i = 0; i < 3 && walk->text_length >= VM_TEXT_LIMIT; i++)
		vm_add_byte(walk, '.');
	vm_add_byte(walk, '\0');
	return keep(handle, walk->text_length);
}

/* The ref of a place, or VM_UNREADABLE. */
ROUTINE rt_vm_keep_place(u64 handle, u64 label, u64 name, u64 file, u64 line)
{
	struct vm_walk *walk = vm_at(handle);
	struct vm_place *place = (struct vm_place *)walk->text;

	*place = (struct vm_place){ name, file, label, line };
	walk->text_hash = vm_place_key(vm_memory(walk), place);
	return name ? keep(handle, sizeof(*place)) : VM_UNREADABLE;
}

/* Whether a native frame is outside the one that has @anchor. */
INLINE bool is_outside(const struct unwind *unwind, u64 index, u32 anchor)
{
	return (s32)(unwind->stack_pointers[index % TRACE_FRAME_LIMIT] - anchor) > 0;
}

/* Goes outward through the native frames at .from and the listed ones at .next. */
static long loop_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	struct unwind *unwind = vm_unwind(walk);
	struct vm_listed_frame *listed = &walk->listed[walk->next % TRACE_FRAME_LIMIT];
	const struct vm_instance *instance = &walk->instances[walk->kind % VM_KINDS];

	if (walk->next >= walk->listed_count || walk->from >= unwind->trace.count)
		return REPEAT_STOP;
	if (listed->anchor != ANCHOR_NEXT_LOOP) {
		if (listed->anchor == ANCHOR_SHARED ||
		    is_outside(unwind, walk->from, listed->anchor))
			walk->next++;
		else
			walk->from++;
		return REPEAT_CONTINUE;
	}
	if (vm_is_in_loop(vm_ref(walk, instance->layout), instance->bias,
			  vm_frame_at(unwind, walk->from)))
		listed->anchor = unwind->stack_pointers[walk->from % TRACE_FRAME_LIMIT] | 1;
	walk->from++;
	return REPEAT_CONTINUE;
}

/* Goes inward, so that it needs no more room. Frames that would land beyond the limit are lost. */
static long merge_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	struct unwind *unwind = vm_unwind(walk);
	const struct vm_listed_frame *listed = &walk->listed[(walk->next - 1) % TRACE_FRAME_LIMIT];
	struct trace_frame frame = { listed->address, listed->offset, 0,
				     VM_UNNAMED_FLAGS(walk->kind) };
	u64 to = walk->from + walk->next - 1;
	u32 anchor = listed->anchor;

	if (anchor & 1 && walk->from > walk->end && is_outside(unwind, walk->from - 1, anchor)) {
		frame = *vm_frame_at(unwind, --walk->from);
		anchor = unwind->stack_pointers[walk->from % TRACE_FRAME_LIMIT];
	} else {
		if (frame.address == (VM_ADDRESS_TAG | frame.offset))
			frame = vm_named_frame(frame.offset, 0);
		walk->next--;
	}
	if (to < unwind->limit) {
		*vm_frame_at(unwind, to) = frame;
		unwind->stack_pointers[to % TRACE_FRAME_LIMIT] = anchor;
	}
	return !walk->next;
}

/*
 * Puts each listed frame just outside the native frame that runs it, which is number @first or
 * later. Those that lie beyond a cut come last, and have their anchors as their stack pointers.
 */
ROUTINE rt_vm_merge(u64 handle, u64 kind, u64 first)
{
	struct vm_walk *walk = vm_at(handle);
	struct unwind *unwind = vm_unwind(walk);
	u64 count = unwind->trace.count + walk->listed_count;

	if (!walk->listed_count)
		return 0;
	walk->kind = kind;
	walk->from = walk->end = first;
	walk->next = 0;
	if (walk->seeks_loop)
		repeat(3 * TRACE_FRAME_LIMIT, loop_step, handle);
	unwind->limit = unwind->vm_limit;
	walk->from = unwind->trace.count;
	walk->next = walk->listed_count;
	repeat(2 * TRACE_FRAME_LIMIT, merge_step, handle);
	unwind->trace.count = count < unwind->limit ? count : unwind->limit;
	if (count > unwind->limit)
		unwind->trace.ending = ENDING_TOO_DEEP;
	return 0;
}

#ifndef __bpf__

u64 vm_keep_bytes(struct vm_walk *walk, const void *bytes, u64 size)
{
	vm_begin_text(walk);
	for (u64 i = 0; i < size; i++)
		vm_add_byte(walk, ((const u8 *)bytes)[i]);
	return keep((uintptr_t)walk, size);
}

#endif
