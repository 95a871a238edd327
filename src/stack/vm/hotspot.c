/*
 * HotSpot 17 and 21. Java's frames are on the native stack, in code that the JVM generates: its
 * interpreter, compiled methods and stubs. Each piece of that is a *blob* in a code heap. A
 * compiled method's blob has the size of its frame, and for each call a chain of *scopes*: the
 * methods that were inlined there, each with the index of its bytecode.
 */
#include "stack/routines/vm.h"

/* X(member, the JVM's type, its field). The JVM lists these in gHotSpotVMStructs. */
#define HOTSPOT_VARIABLES(X)                                                                       \
	X(heaps, "CodeCache", "_heaps")                                                            \
	X(interpreter, "AbstractInterpreter", "_code")                                             \
	X(call_stub_return, "StubRoutines", "_call_stub_return_address")

#define HOTSPOT_FIELDS(X)                                                                          \
	X(array_length, "GrowableArrayBase", "_len")                                               \
	X(array_items, "GrowableArray<int>", "_data")                                              \
	X(queue_start, "StubQueue", "_stub_buffer")                                                \
	X(queue_size, "StubQueue", "_buffer_limit")                                                \
	X(heap_memory, "CodeHeap", "_memory")                                                      \
	X(heap_map, "CodeHeap", "_segmap")                                                         \
	X(heap_shift, "CodeHeap", "_log2_segment_size")                                            \
	X(space_low, "VirtualSpace", "_low")                                                       \
	X(space_high, "VirtualSpace", "_high")                                                     \
	X(blob_name, "CodeBlob", "_name")                                                          \
	X(blob_header_size, "CodeBlob", "_header_size")                                            \
	X(blob_frame_words, "CodeBlob", "_frame_size")                                             \
	X(blob_frame_complete, "CodeBlob", "_frame_complete_offset")                               \
	X(blob_code, "CodeBlob", "_code_begin")                                                    \
	X(blob_code_end, "CodeBlob", "_code_end")                                                  \
	X(compiled_method, "CompiledMethod", "_method")                                            \
	X(compiled_scopes, "CompiledMethod", "_scopes_data_begin")                                 \
	X(compiled_deopt, "CompiledMethod", "_deopt_handler_begin")                                \
	X(compiled_handle_deopt, "CompiledMethod", "_deopt_mh_handler_begin")                      \
	X(compiled_original_pc, "nmethod", "_orig_pc_offset")                                      \
	X(compiled_entry, "nmethod", "_verified_entry_point")                                      \
	X(compiled_metadata, "nmethod", "_metadata_offset")                                        \
	X(compiled_pcs, "nmethod", "_scopes_pcs_offset")                                           \
	X(compiled_pcs_end, "nmethod", "_dependencies_offset")                                     \
	X(compiled_id, "nmethod", "_compile_id")                                                   \
	X(pc_offset, "PcDesc", "_pc_offset")                                                       \
	X(pc_scope, "PcDesc", "_scope_decode_offset")                                              \
	X(method_body, "Method", "_constMethod")                                                   \
	X(body_pool, "ConstMethod", "_constants")                                                  \
	X(body_words, "ConstMethod", "_constMethod_size")                                          \
	X(body_flags, "ConstMethod", "_flags")                                                     \
	X(body_code_size, "ConstMethod", "_code_size")                                             \
	X(body_name, "ConstMethod", "_name_index")                                                 \
	X(pool_class, "ConstantPool", "_pool_holder")                                              \
	X(pool_file, "ConstantPool", "_source_file_name_index")                                    \
	X(class_name, "Klass", "_name")                                                            \
	X(symbol_length, "Symbol", "_length")                                                      \
	X(symbol_text, "Symbol", "_body")

/* X(member, type), from gHotSpotVMTypes. */
#define HOTSPOT_SIZES(X)                                                                           \
	X(heap_size, "CodeHeap")                                                                   \
	X(block_size, "HeapBlock")                                                                 \
	X(blob_size, "CodeBlob")                                                                   \
	X(compiled_size, "nmethod")                                                                \
	X(pc_size, "PcDesc")                                                                       \
	X(body_size, "ConstMethod")                                                                \
	X(pool_size, "ConstantPool")

struct hotspot_layout {
	struct vm_layout vm;
#define X(member, ...) u64 member;
	HOTSPOT_VARIABLES(X)
#undef X
#define X(member, ...) u16 member;
	HOTSPOT_FIELDS(X)
	HOTSPOT_SIZES(X)
#undef X
	u16 lowest_byte;    /* of a compressed number: 21 keeps 0 out of them */
	u16 has_all_scopes; /* for each run of instructions, and not only for calls and safepoints
			     */
};

enum {
	HEAP_LIMIT = 3,
	SEGMENT_FREE = 0xff,
	SEGMENT_HOPS = 1024,
	PC_SEARCH_ROUNDS = 24,
	BODY_HAS_LINES = 1,
	LINES_LONG_ENTRY = 0xff,
	LINES_LIMIT = 1 << 18,
	STUB_NAME_LIMIT = 128,
	STUB_FRAME_LIMIT = 4096,

	/* A frame's offset is the index of a bytecode, or one of these. */
	NO_BYTECODE = 1 << 16,
	IN_STUB, /* and its address is that of the stub's name */
};

/* The words of an interpreted frame, from the lowest that is read. */
enum {
	ARM_SLOT_BYTECODE,
	X86_SLOT_BYTECODE,
	SLOT_METHOD = 6,
	SLOT_CALLER_SP = 8,
	SLOT_CALLER_FP, /* where the frame pointer points */
	SLOT_RETURN,
	SLOT_COUNT
};

/* The interpreter's registers. At a method's entry, the caller's stack pointer is in one. */
enum {
	X86_BYTECODE = 13,
	X86_CALLER_SP = 13,
	X86_ENTRY_RETURN = 0,
	ARM_BYTECODE = 22,
	ARM_CALLER_SP_17 = 13,
	ARM_CALLER_SP_21 = 19,
};

struct hotspot_state {
	union {
		struct {
			u64 is_loaded, interpreter, interpreter_size, call_stub_return;
			struct {
				u64 start, size, map, shift;
			} heaps[HEAP_LIMIT];

			u64 sp, fp, link, blob;
			u64 low, high, wanted; /* of searches */
			u64 scope, flags;
		};
		struct {
			u64 index, best_index, best_line, at_index, at_line;
			u64 numbers_left, number, shift;
		};
	};
};

_Static_assert(sizeof(struct hotspot_state) <= VM_STATE_WORDS * sizeof(u64), "it is too large");

INLINE const struct hotspot_layout *layout_of(const struct vm_walk *walk)
{
	return vm_ref(walk, walk->instances[VM_hotspot].layout);
}

INLINE struct hotspot_state *state_of(struct vm_walk *walk)
{
	return (struct hotspot_state *)walk->state;
}

#define FIELD(member) vm_field(walk, layout_of(walk)->member)
#define WORD_AT(address, member) vm_word(walk, (address) + layout_of(walk)->member)
#define VARIABLE(member) WORD_AT(walk->instances[VM_hotspot].bias, member)

INLINE bool is_x86(void)
{
	return VM_MACHINE() == UNWIND_X86_64;
}

INLINE bool is_innermost(const struct vm_walk *walk)
{
	return vm_unwind(walk)->flags & TRACE_EXACT;
}

static long heap_step(u64 round, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	struct hotspot_state *state = state_of(walk);
	const struct hotspot_layout *layout = layout_of(walk);
	u64 index = (u32)round;

	OPAQUE(index);
	if (index >= HEAP_LIMIT)
		return REPEAT_STOP;
	vm_fetch(walk, vm_word(walk, walk->cursor + index * sizeof(u64)), layout->heap_shift + 4);
	state->heaps[index].start = vm_field(walk, layout->heap_memory + layout->space_low);
	state->heaps[index].size = vm_field(walk, layout->heap_memory + layout->space_high) -
				   state->heaps[index].start;
	state->heaps[index].map = vm_field(walk, layout->heap_map + layout->space_low);
	state->heaps[index].shift = FIELD(heap_shift) % 32;
	return REPEAT_CONTINUE;
}

/* Finds the JVM's code, once for each stack. */
ROUTINE rt_hotspot_load(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	u64 queue = VARIABLE(interpreter), heaps = VARIABLE(heaps);

	state->is_loaded = true;
	state->interpreter = WORD_AT(queue, queue_start);
	state->interpreter_size = (u32)WORD_AT(queue, queue_size);
	state->call_stub_return = VARIABLE(call_stub_return);
	walk->cursor = WORD_AT(heaps, array_items);
	repeat((u8)WORD_AT(heaps, array_length), heap_step, handle);
	return 0;
}

/* The index of the heap that has @pc, or HEAP_LIMIT. */
INLINE u64 heap_of(const struct hotspot_state *state, u64 pc)
{
	u64 index = 0;

	while (index < HEAP_LIMIT && pc - state->heaps[index].start >= state->heaps[index].size)
		index++;
	return index;
}

/* A heap's map has a byte for each segment, which says how far back to look for its block. */
static long hop_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	u8 hop;

	if (!vm_read(walk, &hop, 1, walk->cursor) || hop == SEGMENT_FREE)
		return REPEAT_STOP;
	walk->cursor -= hop;
	walk->has_failed = hop != 0;
	return !hop;
}

/* Fetches the blob that has @pc. Returns ENDING_NOT_YET if there is one. */
ROUTINE rt_hotspot_find_blob(u64 handle, u64 pc)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	const struct hotspot_layout *layout = layout_of(walk);
	u64 index = heap_of(state, pc);

	if (index == HEAP_LIMIT)
		return UNWIND_NOT_FOLLOWED;

	typeof(&state->heaps[0]) heap = &state->heaps[index];

	walk->cursor = heap->map + ((pc - heap->start) >> heap->shift);
	walk->has_failed = true;
	repeat(SEGMENT_HOPS, hop_step, handle);
	state->blob =
		heap->start + ((walk->cursor - heap->map) << heap->shift) + layout->block_size;

	/* A small blob may be the last thing before a page that has never been touched. */
	if (walk->has_failed || (!vm_fetch(walk, state->blob, layout->compiled_size) &&
				 !vm_fetch(walk, state->blob, layout->blob_size)))
		return ENDING_VM;
	return pc >= FIELD(blob_code) && pc <= FIELD(blob_code_end) ? ENDING_NOT_YET : ENDING_VM;
}

/* Whether Java code could return to @pc. The interpreter makes its calls with jumps. */
ROUTINE rt_hotspot_is_return(u64 handle, u64 pc)
{
	struct vm_walk *walk = vm_at(handle);
	const struct hotspot_state *state = state_of(walk);

	pc &= vm_unwind(walk)->address_mask;
	if (pc - state->interpreter < state->interpreter_size)
		return true;
	if (heap_of(state, pc) == HEAP_LIMIT)
		return false;

	u64 before = vm_word(walk, pc - sizeof(u64));

	/* call ADDRESS, call *REGISTER; bl, blr */
	if (is_x86())
		return (u8)(before >> 24) == 0xe8 || (before >> 48 & 0xf8ff) == 0xd0ff;
	return before >> 58 == 0x25 || (before >> 32 & 0xfffffc1f) == 0xd63f0000;
}

/* How much of its frame the code has: bytes of stack, and what the top two words of those hold. */
enum {
	SHAPE_SAVED_FP = 1,	/* else the caller's frame pointer is in its register */
	SHAPE_SAVED_RETURN = 2, /* else the return address is in the link register */
	SHAPE_WHOLE = SHAPE_SAVED_FP | SHAPE_SAVED_RETURN,
	SHAPE_RECORD = 16 | SHAPE_WHOLE,
	X86_SHAPE_NONE = 8 | SHAPE_SAVED_RETURN,
	ARM_SHAPE_NONE = 0,
};

#define SHAPE_NONE() (is_x86() ? X86_SHAPE_NONE : ARM_SHAPE_NONE)

ROUTINE rt_hotspot_leave(u64 handle, u64 shape, u64 flags)
{
	struct vm_walk *walk = vm_at(handle);
	const struct hotspot_state *state = state_of(walk);
	u64 sp = state->sp + (shape & ~(u64)SHAPE_WHOLE), saved[2];

	if (!(shape & SHAPE_SAVED_RETURN))
		return vm_return(walk, state->link, sp, state->fp, flags);
	if (!vm_read_stack(walk, saved, 2, sp - sizeof(saved)))
		return ENDING_UNREADABLE;
	return vm_return(walk, saved[1], sp, shape & SHAPE_SAVED_FP ? saved[0] : state->fp, flags);
}

/* The amount of `sub $N,%rsp`, or 0 for another instruction. */
INLINE u64 x86_growth(u64 code)
{
	if (BYTES_ARE(code, 3, 0xec8348))
		return (u8)(code >> 24);
	return BYTES_ARE(code, 3, 0xec8148) ? (u32)(code >> 24) : 0;
}

/*
 * The JVM has no tables for prologues and epilogues, but it writes only a few. These two know their
 * instructions. @code begins at the one that is next, and @before ends there.
 */
INLINE u64 x86_shape(u64 code, u64 before, u64 size)
{
	u64 growth = x86_growth(code);

	/* push %rbp; mov %rsp,%rbp; sub; and after add, pop %rbp */
	if (BYTES_ARE(code, 3, 0xec8b48) || (growth && growth == size - 16) || (u8)code == 0x5d)
		return SHAPE_RECORD;

	/* A small frame is made by sub, and then mov %rbp,N(%rsp). */
	if (x86_growth(before >> 8) == size - 8 && (code & 0xff3fffff) == 0x242c8948)
		return size | SHAPE_SAVED_RETURN;
	if (growth == size - 8 || (u8)code == 0x55 || (u8)code == 0xc3)
		return X86_SHAPE_NONE;

	/* The probe for a stack overflow, mov %eax,-N(%rsp). */
	if (BYTES_ARE(code, 3, 0x248489) && (s32)(code >> 24) < 0)
		return X86_SHAPE_NONE;

	/* The poll before a return, cmp N(%r15),%rsp and ja; a native method's, after leave. */
	if ((code & 0x3fffff) == 0x273b49 ||
	    (BYTES_ARE(code, 2, 0x870f) && code >> 48 << 56 == 0xc3ULL << 56) ||
	    (before >> 56 == 0xc9 && (code & 0xfffffdff) == 0x087f8149) ||
	    (BYTES_ARE(code, 2, 0x850f) && (u8)(code >> 48) == 0xc3))
		return X86_SHAPE_NONE;
	return size | SHAPE_WHOLE;
}

#define ARM_COMPARE_SP 0xeb2863ff /* cmp sp, x8 */

INLINE u64 arm_shape(u64 code, u64 before, u64 size)
{
	u32 next = code, amount = next >> 10 & 0xfff, operation = next & 0xffc003ff;

	/* sub sp, sp, #size; stp x29, x30, [sp, #size-16]; and after ldp, add sp, sp, #size */
	if (operation == 0xd10003ff && amount == size)
		return ARM_SHAPE_NONE;
	if ((next & 0xffc07fff) == 0xa9007bfd || (operation == 0x910003ff && amount == size))
		return size;

	/* A large frame: stp x29, x30, [sp, #-16]!; mov x29, sp; sub; and ldp x29, x30, [sp], #16
	 */
	if (next == 0x910003fd || (operation == 0xd10003ff && amount == size - 16) ||
	    next == 0xa8c17bfd)
		return SHAPE_RECORD;

	/* That stp; the probe for a stack overflow; the poll before a return; ret */
	if (next == 0xa9bf7bfd || operation == 0xd14003e9 || next == 0xf900013f ||
	    code >> 32 == ARM_COMPARE_SP || next == ARM_COMPARE_SP ||
	    before >> 32 == ARM_COMPARE_SP || next == 0xd65f03c0)
		return ARM_SHAPE_NONE;
	return size | SHAPE_WHOLE;
}

ROUTINE rt_hotspot_shape(u64 handle, u64 size)
{
	struct vm_walk *walk = vm_at(handle);
	u64 pc = vm_unwind(walk)->pc;
	u64 code = vm_word(walk, pc), before = vm_word(walk, pc - sizeof(u64));

	return is_x86() ? x86_shape(code, before, size) : arm_shape(code, before, size);
}

/* Narrows .low and .high to the first struct PcDesc that is not before .wanted. */
static long pc_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	struct hotspot_state *state = state_of(walk);
	u64 size = layout_of(walk)->pc_size;
	u64 middle = state->low + (state->high - state->low) / size / 2 * size;

	if (state->low >= state->high)
		return REPEAT_STOP;
	if ((s32)WORD_AT(middle, pc_offset) < (s64)state->wanted)
		state->low = middle + size;
	else
		state->high = middle;
	return REPEAT_CONTINUE;
}

enum {
	SCOPE_FOUND = 1,
	SCOPE_EXACT = 2, /* else it is that of the next instruction that has any */
	SCOPE_SHIFT = 2,
};

/* The innermost scope at @pc in the fetched blob, or 0, above those flags. */
ROUTINE rt_hotspot_find_scope(u64 handle, u64 pc)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	u64 key = mix(walk->process + (u32)FIELD(compiled_id), pc), found = vm_recall(walk, key);
	u64 end = state->blob + (u32)FIELD(compiled_pcs_end);

	if (found)
		return found;
	state->low = state->blob + (u32)FIELD(compiled_pcs);
	state->high = end;
	state->wanted = pc - FIELD(blob_code);
	repeat(PC_SEARCH_ROUNDS, pc_step, handle);
	if (state->low < end) {
		found = WORD_AT(state->low, pc_scope) << SCOPE_SHIFT;
		if ((u32)WORD_AT(state->low, pc_offset) == state->wanted)
			found |= SCOPE_EXACT;
	}
	return vm_remember(walk, key, found | SCOPE_FOUND);
}

/* Takes a compressed number from .chunk. A byte from 192 up says that another follows. */
INLINE u32 take_number(struct vm_walk *walk)
{
	u64 bytes = load_word((const char *)walk->chunk + walk->cursor % 16);
	u64 lowest = layout_of(walk)->lowest_byte, number = 0, goes_on = ~0ULL;

	/* It has no branches for the verifier, and keeps its order so as to need few registers. */
	for (int i = 0; i < 5; i++, bytes >>= 8) {
		number += ((u8)bytes - lowest) << 6 * i & goes_on;
		WRITE_ONCE(walk->cursor, READ_ONCE(walk->cursor) - goes_on);
		OPAQUE(number);
		goes_on &= mask_if_below(191, (u8)bytes);
	}
	return number;
}

/* A scope has the offset of its caller's, the number of its method, and its index plus one. */
static long scope_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	struct hotspot_state *state = state_of(walk);

	if (!vm_read(walk, walk->chunk, 16, FIELD(compiled_scopes) + state->scope))
		return REPEAT_STOP;
	walk->cursor = 0;

	u64 caller = take_number(walk);
	u64 slot =
		state->blob + (u32)FIELD(compiled_metadata) + (take_number(walk) - 1) * sizeof(u64);
	u32 index = take_number(walk);

	if (!vm_add_frame(walk, VM_hotspot, vm_word(walk, slot), index - (index != 0),
			  state->flags))
		return REPEAT_STOP;
	state->flags = 0;
	state->scope = caller;
	return !caller;
}

/* Adds the methods at @pc in the fetched blob. Returns ENDING_NOT_YET if that is all of them. */
ROUTINE rt_hotspot_add_scopes(u64 handle, u64 scope)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	const struct unwind *unwind = vm_unwind(walk);

	state->scope = scope;
	if (!scope)
		return vm_add_frame(walk, VM_hotspot, FIELD(compiled_method), NO_BYTECODE,
				    state->flags) ?
			       ENDING_NOT_YET :
			       ENDING_TOO_DEEP;
	repeat(TRACE_FRAME_LIMIT, scope_step, handle);
	if (!state->scope)
		return ENDING_NOT_YET;
	return unwind->trace.count < unwind->limit ? ENDING_VM : ENDING_TOO_DEEP;
}

INLINE u64 step_compiled(u64 handle, u64 size)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	u64 pc = vm_unwind(walk)->pc, shape = size | SHAPE_WHOLE, scope = 0;

	/* A frame that is to be deoptimized returns to a handler, and has saved where it was. */
	if (pc == FIELD(compiled_deopt) || pc == FIELD(compiled_handle_deopt)) {
		vm_read_stack(walk, walk->chunk, 1, state->sp + (u32)FIELD(compiled_original_pc));
		pc = walk->chunk[0];
	} else if (is_innermost(walk)) {
		shape = pc <= FIELD(compiled_entry) ? SHAPE_NONE() : rt_hotspot_shape(handle, size);
	}
	if (shape == (size | SHAPE_WHOLE))
		scope = rt_hotspot_find_scope(handle, pc);
	if (!(scope & SCOPE_EXACT)) {
		if (!is_innermost(walk) && !rt_hotspot_is_return(handle, pc))
			return ENDING_VM;

		/* Inlined code may have left no record at all, so the next one says nothing of it.
		 */
		if (scope >> SCOPE_SHIFT && !layout_of(walk)->has_all_scopes) {
			state->flags |= TRACE_GUESSED;
			scope = 0;
		}
	}
	return rt_hotspot_add_scopes(handle, scope >> SCOPE_SHIFT) ?:
		       rt_hotspot_leave(handle, shape, 0);
}

/* A stub says the size of its frame, or has a frame pointer, or has no frame. */
ROUTINE rt_hotspot_step_stub(u64 handle, u64 size)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	u64 pc = vm_unwind(walk)->pc, top;
	s64 complete = (s32)FIELD(blob_frame_complete);

	if (!is_innermost(walk) && !rt_hotspot_is_return(handle, pc))
		return ENDING_VM;

	/* Native code calls Java through the call stub, which is of no interest. */
	if (pc != state->call_stub_return &&
	    !vm_add_frame(walk, VM_hotspot, FIELD(blob_name), IN_STUB, state->flags))
		return ENDING_TOO_DEEP;
	if (size && !is_innermost(walk))
		return rt_hotspot_leave(handle, size | SHAPE_WHOLE, 0);
	if (size && complete >= 0 && pc >= FIELD(blob_code) + complete)
		return rt_hotspot_leave(handle, rt_hotspot_shape(handle, size), TRACE_GUESSED);
	if (is_innermost(walk)) {
		vm_read_stack(walk, walk->chunk, 1, state->sp);
		top = is_x86() ? walk->chunk[0] : state->link;

		/* On aarch64 a stub with a frame still has its return address, and also saved. */
		vm_read_stack(walk, walk->chunk, 1, state->fp + sizeof(u64));
		if ((is_x86() || top != walk->chunk[0]) && rt_hotspot_is_return(handle, top))
			return rt_hotspot_leave(handle, SHAPE_NONE(), TRACE_GUESSED);
	}
	if (pc != state->call_stub_return && state->fp - state->sp > STUB_FRAME_LIMIT)
		return ENDING_VM;
	state->sp = state->fp;
	return rt_hotspot_leave(handle, SHAPE_RECORD, is_innermost(walk) ? TRACE_GUESSED : 0);
}

/*
 * The interpreter may be entering a method, which has no frame yet. Its return address moves about
 * meanwhile, and is known by its value.
 */
ROUTINE rt_hotspot_step_entry(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	const struct hotspot_state *state = state_of(walk);
	u64 arm_register = layout_of(walk)->lowest_byte ? ARM_CALLER_SP_21 : ARM_CALLER_SP_17;
	u64 sp = rt_vm_register(handle, is_x86() ? X86_CALLER_SP : arm_register);
	u64 depth = state->fp - state->sp, *words = walk->chunk;

	if (depth < (SLOT_CALLER_FP - is_x86()) * sizeof(u64)) {
		vm_read_stack(walk, words, 3, state->fp - sizeof(u64));
		return vm_return(walk, words[2], depth ? words[0] : sp, words[1], 0);
	}
	if (sp - state->sp > STUB_FRAME_LIMIT || !is_x86())
		return UNWIND_NOT_FOLLOWED;
	vm_read_stack(walk, words, 2, state->sp);

	u64 pc = words[words[0] == state->fp];

	if (!rt_hotspot_is_return(handle, pc)) {
		pc = rt_vm_register(handle, X86_ENTRY_RETURN);
		if (!rt_hotspot_is_return(handle, pc))
			return UNWIND_NOT_FOLLOWED;
	}
	return vm_return(walk, pc, sp, state->fp, TRACE_GUESSED);
}

ROUTINE rt_hotspot_step_interpreted(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	const u64 *slots = walk->chunk;

	if (state->fp < state->sp ||
	    !vm_read_stack(walk, walk->chunk, SLOT_COUNT, state->fp - SLOT_CALLER_FP * sizeof(u64)))
		return ENDING_VM;

	u64 body = WORD_AT(slots[SLOT_METHOD], method_body);
	u64 code = body + layout_of(walk)->body_size, size = (u16)WORD_AT(body, body_code_size);
	u64 saved = slots[is_x86() ? X86_SLOT_BYTECODE : ARM_SLOT_BYTECODE];
	u64 index = saved - code;

	/* A native method has no bytecode. For any other, this proves that the frame is one. */
	if (!body || (index > size && (size || saved)))
		return ENDING_VM;
	if (is_innermost(walk)) {
		u64 live = rt_vm_register(handle, is_x86() ? X86_BYTECODE : ARM_BYTECODE) - code;

		if (live <= size)
			index = live;
		else
			state->flags |= TRACE_GUESSED;
	}
	if (!vm_add_frame(walk, VM_hotspot, slots[SLOT_METHOD], size ? index : NO_BYTECODE,
			  state->flags))
		return ENDING_TOO_DEEP;
	return vm_return(walk, slots[SLOT_RETURN], slots[SLOT_CALLER_SP], slots[SLOT_CALLER_FP], 0);
}

ROUTINE rt_hotspot_step(u64 handle)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);
	struct unwind *unwind = vm_unwind(walk);
	u64 ending = UNWIND_NOT_FOLLOWED;

	if (!state->is_loaded)
		rt_hotspot_load(handle);
	state->sp = unwind->floor;
	state->fp = rt_vm_register(handle, VM_REGISTER(FP));
	state->link = is_x86() ? 0 : rt_vm_register(handle, UNWIND_ARM_RETURN);
	state->flags = unwind->flags & TRACE_GUESSED;
	if (unwind->pc - state->interpreter < state->interpreter_size) {
		unwind->limit = unwind->vm_limit;
		if (is_innermost(walk))
			ending = rt_hotspot_step_entry(handle);
		return ending == UNWIND_NOT_FOLLOWED ? rt_hotspot_step_interpreted(handle) : ending;
	}
	ending = rt_hotspot_find_blob(handle, unwind->pc);
	if (ending)
		return ending;
	unwind->limit = unwind->vm_limit;

	s64 words = (s32)FIELD(blob_frame_words);
	u64 size = words > 0 ? words * sizeof(u64) : 0;

	if (size && (u32)FIELD(blob_header_size) == layout_of(walk)->compiled_size)
		return step_compiled(handle, size);
	return rt_hotspot_step_stub(handle, size);
}

/* An entry is a byte with small steps of the index and the line, or else two signed numbers. */
static long line_step(u64 round UNUSED, const u64 *handle)
{
	struct vm_walk *walk = vm_at(*handle);
	struct hotspot_state *state = state_of(walk);
	u64 byte;

	if (!vm_take(walk, 1, &byte) || (!byte && !state->numbers_left))
		return REPEAT_STOP;
	if (state->numbers_left) {
		state->number += (byte - layout_of(walk)->lowest_byte) << state->shift % 32;
		state->shift += 6;
		if (byte >= 192 && state->shift < 30)
			return REPEAT_CONTINUE;

		u64 step = state->number >> 1 ^ -(state->number & 1);

		state->number = state->shift = 0;
		if (--state->numbers_left) {
			state->at_index += step;
			return REPEAT_CONTINUE;
		}
		state->at_line += step;
	} else if (byte == LINES_LONG_ENTRY) {
		state->numbers_left = 2;
		return REPEAT_CONTINUE;
	} else {
		state->at_index += byte >> 3;
		state->at_line += byte & 7;
	}

	/* The entries are in no order. */
	if (state->at_index <= state->index && state->at_index >= state->best_index) {
		state->best_index = state->at_index;
		state->best_line = state->at_line;
	}
	return state->at_index == state->index;
}

/* Sets .best_line, from the body that has been fetched. Returns whether its table could be read. */
ROUTINE rt_hotspot_find_line(u64 handle, u64 body, u64 index)
{
	struct vm_walk *walk = vm_at(handle);
	struct hotspot_state *state = state_of(walk);

	state->index = index;
	state->best_index = state->best_line = state->at_index = state->at_line = 0;
	state->numbers_left = state->number = state->shift = 0;
	if (index == NO_BYTECODE || !(FIELD(body_flags) & BODY_HAS_LINES))
		return true;
	vm_begin_reading(walk, body + layout_of(walk)->body_size + (u16)FIELD(body_code_size),
			 LINES_LIMIT);
	repeat(LINES_LIMIT, line_step, handle);
	return !walk->has_failed;
}

INLINE u64 pool_symbol(struct vm_walk *walk, u64 pool, u64 index)
{
	return WORD_AT(pool + (u16)index * sizeof(u64), pool_size) & ~1ULL;
}

INLINE bool append_symbol(u64 handle, u64 symbol, u64 style)
{
	struct vm_walk *walk = vm_at(handle);
	u16 length;

	return vm_read(walk, &length, sizeof(length), symbol + layout_of(walk)->symbol_length) &&
	       rt_vm_append(handle, symbol + layout_of(walk)->symbol_text, length, style);
}

/* A symbol begins with a count of references, 16 random bits, its length and two characters. */
INLINE u64 symbol_identity(struct vm_walk *walk, u64 symbol)
{
	return mix(symbol, vm_word(walk, symbol) >> 16);
}

/* As Java shows it: java.lang.Thread.run, or for a hidden class, Main$$Lambda/0x1000.run. */
INLINE u64 keep_method(u64 handle, u64 holder, u64 name)
{
	struct vm_walk *walk = vm_at(handle);

	vm_begin_text(walk);
	if (!append_symbol(handle, holder, VM_REPLACE(0, '/', '.') | VM_REPLACE(1, '+', '/')))
		return 0;
	vm_add_byte(walk, '.');
	return append_symbol(handle, name, VM_UTF8) ? rt_vm_keep_text(handle) : 0;
}

INLINE u64 name_stub(u64 handle, u64 name)
{
	struct vm_walk *walk = vm_at(handle);

	vm_begin_text(walk);
	name = rt_vm_append(handle, name, STUB_NAME_LIMIT, VM_TERMINATED) ?
		       rt_vm_keep_text(handle) :
		       0;
	return rt_vm_keep_place(handle, layout_of(walk)->vm.label, name, 0, 0);
}

ROUTINE rt_hotspot_name(u64 handle, u64 method, u64 index)
{
	struct vm_walk *walk = vm_at(handle);
	const struct hotspot_layout *layout = layout_of(walk);

	if (index == IN_STUB)
		return name_stub(handle, method);

	u64 body = WORD_AT(method, method_body);

	if (!vm_fetch(walk, body, layout->body_size))
		return VM_UNREADABLE;

	u64 pool = FIELD(body_pool), name = pool_symbol(walk, pool, FIELD(body_name));
	u64 holder = WORD_AT(WORD_AT(pool, pool_class), class_name);
	u64 lines = layout->body_size + (u16)FIELD(body_code_size);

	/* A class may be unloaded, and another loaded in its place that differs only in its lines.
	 */
	walk->key = mix(walk->process + index, symbol_identity(walk, name));
	walk->key = mix(walk->key + body, symbol_identity(walk, holder));
	rt_vm_digest(handle, body + lines, (u32)FIELD(body_words) * sizeof(u64) - lines);

	u64 key = mix(walk->key, 0), place = vm_recall(walk, key), file = 0;

	if (place)
		return place;
	if (!vm_read(walk, &file, sizeof(u16), pool + layout->pool_file) ||
	    !rt_hotspot_find_line(handle, body, index))
		return VM_UNREADABLE;
	if (file) {
		vm_begin_text(walk);
		if (!append_symbol(handle, pool_symbol(walk, pool, file), VM_UTF8) ||
		    !(file = rt_vm_keep_text(handle)))
			return VM_UNREADABLE;
	}
	name = keep_method(handle, holder, name);
	return vm_remember(
		walk, key,
		rt_vm_keep_place(handle, layout->vm.label, name, file, state_of(walk)->best_line));
}

#ifndef __bpf__

#include "stack/vm/hotspot_tables.h"

/* Returns the name of what is missing, or NULL. */
static const char *fill_layout(const struct hotspot_tables *tables, u64 bias,
			       struct hotspot_layout *layout)
{
	static const struct {
		size_t member;
		const char *type, *name;
	} wanted[] = {
#define X(member, ...) { offsetof(struct hotspot_layout, member), __VA_ARGS__ },
#define SIZE(member, type) X(member, type, NULL)
		HOTSPOT_VARIABLES(X) HOTSPOT_FIELDS(X) HOTSPOT_SIZES(SIZE)
#undef SIZE
#undef X
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		void *member = (char *)layout + wanted[i].member;
		const char *type = wanted[i].type, *name = wanted[i].name;
		const struct hotspot_field *field =
			name ? hotspot_find_field(tables, type, name) : NULL;
		u64 value = field ? field->offset : hotspot_find_size(tables, type);

		if (name ? !field : !value || value >= VM_OBJECT_SIZE)
			return name ?: type;
		if (wanted[i].member < offsetof(struct hotspot_layout, array_length))
			*(u64 *)member = field ? field->address - bias : 0;
		else
			*(u16 *)member = value;
	}
	return NULL;
}

static enum vm_answer describe(struct object *object, const struct vm_loaded *process,
			       struct vm_layout *vm, struct error *error)
{
	static const char advice[] =
		"\nThese options name compiled methods in a perf map: -XX:+PreserveFramePointer "
		"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
	struct hotspot_layout *layout = (struct hotspot_layout *)vm;
	AUTO_FREE struct hotspot_tables *early = hotspot_read_tables(object, process);

	/* That reading may come while they are being filled. The first stubs come long after. */
	if (early ? !hotspot_read_static(early, "StubRoutines", "_call_stub_return_address") :
		    errno == EFAULT)
		return VM_NOT_YET;

	AUTO_FREE struct hotspot_tables *tables = hotspot_read_tables(object, process);

	if (!tables)
		return fail_with(VM_REFUSED, error, errno, "the process cannot be read");

	u32 major = hotspot_read_static(tables, "Abstract_VM_Version", "_vm_major_version");

	if (!major)
		return VM_NOT_YET;
	if (major != 17 && major != 21)
		return fail_with(VM_REFUSED, error, 0,
				 "it is HotSpot %u, and spile knows 17 and 21%s", major, advice);

	const char *missing = fill_layout(tables, process->bias, layout);

	if (missing)
		return fail_with(VM_REFUSED, error, 0, "it does not describe its %s%s", missing,
				 advice);
	layout->lowest_byte = major >= 21;
	layout->has_all_scopes = hotspot_has_flag(tables, "DebugNonSafepoints");
	if (layout->has_all_scopes || !hotspot_has_flag(tables, "UseCompiler"))
		return VM_DESCRIBED;
	return fail_with(
		VM_INEXACT, error, 0,
		"samples in compiled Java code lack their line and the methods inlined there, "
		"which the JVM does not record\nIt does with -XX:+UnlockDiagnosticVMOptions "
		"-XX:+DebugNonSafepoints.");
}

const struct vm_type hotspot_vm = {
	.name = "Java",
	.label = "java",
	.marker = "gHotSpotVMStructs",
	.files = { "libjvm.so" },
	.launcher = "libjli.so",
	.launched = "server/libjvm.so",
	.describe = describe,
	.layout_size = sizeof(struct hotspot_layout),
	.reads_process = true,
};

#endif
