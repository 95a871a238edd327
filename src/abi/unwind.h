/* Unwind tables, the state of the unwinder, and the traces that it makes. */
#pragma once

#include "abi/types.h"

/* Registers have their DWARF numbers. Code that realigns the stack keeps its CFA in BASE. */
enum {
	UNWIND_X86_BASE = 3,
	UNWIND_X86_FP = 6,
	UNWIND_X86_SP = 7,
	UNWIND_X86_RETURN = 16,
	UNWIND_ARM_BASE = 19,
	UNWIND_ARM_FP = 29,
	UNWIND_ARM_RETURN = 30,
	UNWIND_ARM_SP = 31,
	UNWIND_REGISTERS = 32,
};

enum unwind_machine {
	UNWIND_X86_64,
	UNWIND_AARCH64,
#ifdef __aarch64__
	UNWIND_HOST = UNWIND_AARCH64,
#else
	UNWIND_HOST = UNWIND_X86_64,
#endif
};

enum unwind_kind {
	UNWIND_NONE,	    /* nothing describes this code */
	UNWIND_DIRECT,	    /* the caller's stack pointer, the CFA, is base + offset */
	UNWIND_INDIRECT,    /* it is the word at base + offset, plus addend */
	UNWIND_SIGNAL,	    /* the stack pointer is at the kernel's signal frame */
	UNWIND_SWITCHED,    /* only the frame pointer leads on, and to another stack */
	UNWIND_OUTERMOST,   /* there is no caller */
	UNWIND_UNSUPPORTED, /* the description fits no rule */
};

enum unwind_how {
	SAVED_UNCHANGED,
	SAVED_AT_CFA,	   /* in memory, at the CFA + offset */
	SAVED_AT_REGISTER, /* in memory, at base + offset */
	SAVED_IN_REGISTER, /* in base */
	SAVED_NOWHERE,
};

/* Where one of the caller's registers is. */
struct unwind_save {
	s32 offset;
	u16 how, base;
};

/* How to get from a frame to its caller's. */
struct unwind_rule {
	s32 offset;
	s16 addend;
	u8 kind, base;
	struct unwind_save return_address, frame_pointer, base_pointer;
};

/*
 * The rules of one file, by file offset, in one block that begins with this header. For each 64 KiB
 * page, .pages has the index of its first row, and one more entry ends the last. A row is a u32: an
 * offset in the page above the index of a rule. Rows are sorted, and each page has one at 0.
 */
struct unwind_table {
	u32 size; /* of the block */
	u32 page_count;
	u32 rows, rules; /* offsets in the block */
	u32 pages[];
};

enum {
	UNWIND_PAGE_BITS = 16,
	UNWIND_PAGE_MASK = (1 << UNWIND_PAGE_BITS) - 1,
	TRACE_FRAME_LIMIT = 512,   /* the highest MAXBACKTRACE */
	UNWIND_PENDING_LIMIT = 64, /* the kernel's limit on a thread's pending return probes */
	UNWIND_REGIONS = 8,
};

enum trace_frame_flag {
	TRACE_EXACT = 1,   /* the address is that of an instruction, and not one to return to */
	TRACE_GUESSED = 2, /* found by a frame pointer, so a frame before it may be missing */
	TRACE_UNKNOWN_FILE = 4, /* it is in a file that is not in the shared block yet */
	TRACE_VM = 8,		/* it is a virtual machine's; see abi/vm.h */
};

struct trace_frame {
	u64 address;
	u32 offset; /* in the file */
	u16 object; /* the file's number, or 0 */
	u16 flags;
};

/* Why a trace has no more frames. */
enum trace_ending {
	ENDING_NOT_YET,
	ENDING_WHOLE,
	ENDING_TOO_DEEP,
	ENDING_NO_TABLE, /* the last frame is in a file that the unwinder has not been given */
	ENDING_NO_DATA,
	ENDING_UNSUPPORTED,
	ENDING_UNREADABLE,
	ENDING_NOT_CODE,
	ENDING_NO_FILE,
	ENDING_NOT_64_BIT,
	ENDING_NO_CONTEXT,
	ENDING_RUNNING,
	ENDING_KERNEL_STOPPED,
	ENDING_NO_ROOM,	    /* only a part of its token fitted in a string */
	ENDING_NOT_RUNNING, /* tapset/ubacktrace.stp has its number */
	ENDING_VM,
	ENDING_KINDS,

	/* Not an ending: the generated code of a frame is no virtual machine's. */
	UNWIND_NOT_FOLLOWED = ENDING_KINDS
};

/* A stack, innermost frame first. Only .count frames of it are ever copied. */
struct trace {
	u64 id;
	u64 time; /* this and the next two are 0 for a kernel stack */
	u32 pid, uid;
	u32 count;
	u32 ending;
	struct trace_frame frames[TRACE_FRAME_LIMIT];
};

/* A mapping of executable memory. */
struct unwind_region {
	u64 start, end;
	u64 offset; /* of its start, in the file */
	u64 object;
	u64 table;     /* what table_at() takes, or 0 */
	u64 vm_layout; /* if the file is a virtual machine's, and that has a list of frames */
};

/* The value of .code until the instruction has been read. */
#define UNWIND_CODE_UNREAD (1ULL << 32)

/* A return address that a return probe has replaced by the trampoline's. */
struct unwind_pending {
	u64 stack; /* the stack pointer when the function was entered */
	u64 address;
};

/* The unwinder's state. It has no pointers, so user space can continue from a copy of it. */
struct unwind {
	u64 pc, flags; /* of the frame that is next to be recorded */
	u64 registers[UNWIND_REGISTERS];
	u64 known;	  /* a bit for each register that can be recovered */
	u64 spilled;	  /* of those, the ones whose entry is only the address of their value */
	u64 floor;	  /* the stack pointer, or a lower bound where that is not known */
	u64 code;	  /* the first instruction bytes at the innermost frame, or 0 */
	u64 address_mask; /* removes a pointer authentication code */
	u64 limit;	  /* of frames */
	u64 trampoline, pending_count;
	struct unwind_pending pending[UNWIND_PENDING_LIMIT]; /* innermost first */

	/* For the frames of virtual machines. */
	u64 vm_limit;		 /* what .limit becomes when the stack has any */
	u64 vm_layout, vm_start; /* of the last such region, and where its file would begin */
	u64 listed_by;		 /* the kind whose list of frames has been merged, plus one; or 0 */
	u32 stack_pointers[TRACE_FRAME_LIMIT]; /* the low half of each frame's */

	u64 owner; /* context for read_stack() and find_region() */
	u64 next_region;
	struct unwind_region regions[UNWIND_REGIONS]; /* those last used */
	struct trace trace;
};
