/*
 * What the code for a virtual machine (stack/vm/) reads a process and names a frame with. Like that
 * code, it is compiled as BPF and natively. A routine gets its struct vm_walk as a *handle*.
 */
#pragma once

#include "stack/routines/routines.h"

#ifdef __bpf__

#define VM_MACHINE() MACHINE()

/* A handle is an offset in the block here, and a pointer in user space. */
INLINE void *vm_at(u64 handle)
{
	return stack_at(handle);
}

INLINE struct stack_memory *vm_memory(const struct vm_walk *walk UNUSED)
{
	return stack_memory();
}

INLINE void *vm_ref(const struct vm_walk *walk UNUSED, u64 offset)
{
	return stack_at(offset);
}

INLINE bool vm_read(const struct vm_walk *walk UNUSED, void *to, u64 size, u64 address)
{
	return !bpf_probe_read_user(to, size, (const void *)address);
}

INLINE bool vm_read_stack(const struct vm_walk *walk, u64 *words, u64 count, u64 address)
{
	return vm_read(walk, words, count * sizeof(u64), address);
}

#else

#define VM_MACHINE() UNWIND_HOST

/* In user space, the stack may be a copy while the rest of the process is live. */
struct vm_source {
	struct stack_memory *memory;
	bool (*read)(struct vm_source *source, void *to, u64 size, u64 address);
	bool (*read_stack)(void *data, u64 address, u64 *word);
	void *stack_data;
};

INLINE void *vm_at(u64 handle)
{
	return (void *)(uintptr_t)handle;
}

INLINE struct stack_memory *vm_memory(const struct vm_walk *walk)
{
	return ((const struct vm_source *)vm_at(walk->source))->memory;
}

INLINE void *vm_ref(const struct vm_walk *walk, u64 offset)
{
	return (char *)vm_memory(walk) + offset;
}

/* A failure zeroes @to, as in BPF. */
INLINE bool vm_read(const struct vm_walk *walk, void *to, u64 size, u64 address)
{
	struct vm_source *source = vm_at(walk->source);

	if (source->read(source, to, size, address))
		return true;
	memset(to, 0, size);
	return false;
}

INLINE bool vm_read_stack(const struct vm_walk *walk, u64 *words, u64 count, u64 address)
{
	const struct vm_source *source = vm_at(walk->source);

	memset(words, 0, count * sizeof(u64));
	for (u64 i = 0; i < count; i++)
		if (!source->read_stack(source->stack_data, address + i * sizeof(u64), &words[i]))
			return false;
	return true;
}

#endif

#define VM_REGISTER(name) (VM_MACHINE() == UNWIND_X86_64 ? UNWIND_X86_##name : UNWIND_ARM_##name)

/* The low @size bytes of @word are @pattern. */
#define BYTES_ARE(word, size, pattern) (((word) & (~0ULL >> (64 - 8 * (size)))) == (pattern))

/* What a routine that names a frame returns in place of the ref of a place. */
enum {
	VM_UNREADABLE, /* perhaps only for now: BPF cannot make a page present */
	VM_HIDDEN,     /* the virtual machine would not show it either */
	VM_INVALID,    /* it is no frame */
};

/* A style of rt_vm_append() is one of these, with any VM_REPLACE(). */
enum {
	VM_UTF8 = 0, /* 1, 2 and 4 are code points of that many bytes */
	VM_WIDTH_MASK = 7,
	VM_TERMINATED = 8, /* UTF-8 that may end early, at a zero */
};

#define VM_REPLACE(index, from, to) ((u64)((from) | (to) << 8) << 16 * (1 + (index)))

INLINE struct unwind *vm_unwind(const struct vm_walk *walk)
{
	return vm_at(walk->unwind);
}

/* The word at @address, or 0. */
INLINE u64 vm_word(const struct vm_walk *walk, u64 address)
{
	u64 word;

	vm_read(walk, &word, sizeof(word), address);
	return word;
}

/* Reads a structure, for vm_field(). */
INLINE bool vm_fetch(struct vm_walk *walk, u64 address, u64 size)
{
	return vm_read(walk, walk->object, size % VM_OBJECT_SIZE, address);
}

/* A word of that structure. Cast it to get a narrower member. */
INLINE u64 vm_field(const struct vm_walk *walk, u64 offset)
{
	return load_word(walk->object + offset % VM_OBJECT_SIZE);
}

/* Prepares vm_take() to read @size bytes. */
INLINE void vm_begin_reading(struct vm_walk *walk, u64 address, u64 size)
{
	walk->cursor = address;
	walk->end = address + size;
	walk->window_start = 1;
	walk->has_failed = false;
}

/* Takes the next @width bytes, which are aligned. False at the end, or with .has_failed set. */
INLINE bool vm_take(struct vm_walk *walk, u64 width, u64 *value)
{
	u64 at = walk->cursor, start = at & -(u64)VM_WINDOW_SIZE;

	if (at >= walk->end)
		return false;
	if (start != walk->window_start && !vm_read(walk, walk->window, VM_WINDOW_SIZE, start)) {
		walk->has_failed = true;
		return false;
	}
	walk->window_start = start;
	walk->cursor += width;
	*value = load_word((const char *)walk->window + at % VM_WINDOW_SIZE) &
		 ((1ULL << 8 * (width & VM_WIDTH_MASK)) - 1);
	return true;
}

INLINE u64 vm_extend_key(u64 key, u64 word)
{
	key = (key ^ word) * 0x9e3779b97f4a7c15;
	return key ^ key >> 32;
}

/* The number that was last remembered under a hash, or 0. The cache forgets at will. */
INLINE u32 vm_recall(const struct vm_walk *walk, u64 key)
{
	u64 kept = READ_ONCE(vm_memory(walk)->vm.cache[key % VM_CACHE_SLOTS]);

	return (kept ^ key) >> 32 ? 0 : (u32)kept;
}

INLINE u32 vm_remember(const struct vm_walk *walk, u64 key, u32 value)
{
	WRITE_ONCE(vm_memory(walk)->vm.cache[key % VM_CACHE_SLOTS], key >> 32 << 32 | value);
	return value;
}

/* Where to keep an address that saves a search. Others share the place, so check what is there. */
INLINE u64 *vm_hint(const struct vm_walk *walk, u64 key)
{
	return &vm_memory(walk)->vm.hints[mix(walk->process, key) % VM_HINT_SLOTS];
}

/* Begins a string, which rt_vm_append() adds to and rt_vm_keep_text() ends. */
INLINE void vm_begin_text(struct vm_walk *walk)
{
	walk->text_length = 0;
	walk->text_hash = vm_memory(walk)->vm.seed;
}

INLINE void vm_add_byte(struct vm_walk *walk, u8 byte)
{
	walk->text[walk->text_length++ % sizeof(walk->text)] = (char)byte;
	walk->text_hash = mix(walk->text_hash, byte);
}

INLINE u64 vm_place_key(const struct stack_memory *memory, const struct vm_place *place)
{
	return mix(mix(~memory->vm.seed, (u64)place->name << 32 | place->file),
		   (u64)place->label << 32 | place->line);
}

INLINE struct trace_frame vm_named_frame(u64 place, u64 flags)
{
	return (struct trace_frame){ VM_ADDRESS_TAG | place, place, VM_OBJECT,
				     TRACE_VM | TRACE_EXACT | flags };
}

INLINE struct trace_frame *vm_frame_at(struct unwind *unwind, u64 index)
{
	return &unwind->trace.frames[index % TRACE_FRAME_LIMIT];
}

/* Adds a frame of generated code to the trace, to be named afterwards. False if it is full. */
INLINE bool vm_add_frame(struct vm_walk *walk, enum vm_kind kind, u64 address, u32 offset,
			 u64 flags)
{
	struct unwind *unwind = vm_unwind(walk);
	u64 index = unwind->trace.count;

	if (index >= unwind->limit)
		return false;
	*vm_frame_at(unwind, index) =
		(struct trace_frame){ address, offset, 0, VM_UNNAMED_FLAGS(kind) | flags };
	unwind->stack_pointers[index % TRACE_FRAME_LIMIT] = unwind->floor;
	unwind->trace.count++;
	return true;
}

/* The same for a frame of the virtual machine's own list. */
INLINE bool vm_list_frame(struct vm_walk *walk, u64 address, u32 offset)
{
	u64 index = walk->listed_count;

	if (index >= TRACE_FRAME_LIMIT)
		return false;
	walk->listed[index] = (struct vm_listed_frame){ address, offset, ANCHOR_SHARED };
	walk->listed_count++;
	return true;
}

/* Gives an anchor to the frames that have been listed since the last one that has any. */
INLINE void vm_anchor(struct vm_walk *walk, u32 anchor)
{
	struct vm_listed_frame *last = &walk->listed[(walk->listed_count - 1) % TRACE_FRAME_LIMIT];

	walk->seeks_loop |= anchor == ANCHOR_NEXT_LOOP;
	if (last->anchor == ANCHOR_SHARED)
		last->anchor = anchor;
}

/* Moves the unwinder on to a caller. */
INLINE enum trace_ending vm_return(struct vm_walk *walk, u64 pc, u64 sp, u64 fp, u64 flags)
{
	struct unwind *unwind = vm_unwind(walk);

	/* Each step must make progress, since it need not add a frame. */
	if (!pc || sp + (unwind->flags & TRACE_EXACT) <= unwind->floor)
		return ENDING_VM;
	unwind->pc = pc & unwind->address_mask;
	unwind->floor = unwind->registers[VM_REGISTER(SP)] = sp;
	unwind->registers[VM_REGISTER(FP)] = fp;
	unwind->known = 1ULL << VM_REGISTER(SP) | 1ULL << VM_REGISTER(FP);
	unwind->spilled = unwind->code = 0;
	unwind->flags = flags;
	return ENDING_NOT_YET;
}

/* At the loop's first instruction, the frame that it is to run is not in the list yet. */
INLINE bool vm_is_in_loop(const struct vm_layout *layout, u64 bias, const struct trace_frame *frame)
{
	u64 address = frame->address - bias;

	return address - 1 - layout->loops[0].start < layout->loops[0].size ||
	       address - layout->loops[1].start < layout->loops[1].size;
}

#ifndef __bpf__
/* The ref of the one copy of at most VM_TEXT_LIMIT bytes, or 0 if the block is full. */
u64 vm_keep_bytes(struct vm_walk *walk, const void *bytes, u64 size);
#endif
