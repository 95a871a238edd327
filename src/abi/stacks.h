/*
 * What handlers and spile share to take stacks and name addresses: one block of memory, which
 * begins with struct stack_memory, and a ring buffer. Both exist only for a script that needs them.
 *
 * A handler does not write out the text of a stack. It sends the trace through the ring, once, and
 * uses a *token* in its place: a short string that spile replaces when it is shown.
 */
#pragma once

#include "abi/heap.h"
#include "abi/unwind.h"
#include "abi/vm.h"

/* The ways to show a trace. From FORM_NAME on, they show its first address alone. */
enum stack_form {
	FORM_ADDRESSES, /* backtrace() */
	FORM_CALLERS,	/* callers() */
	FORM_FULL,	/* print_backtrace() */
	FORM_SYMBOLS,	/* print_syms() */
	FORM_SIMPLE,	/* sprint_backtrace() */
	FORM_BRIEF,
	FORM_LINES,
	FORM_NAME,
	FORM_DATA,
	FORM_MODULE,
	FORM_FILE,
	FORM_LINE,
	FORM_FILE_LINE,
	FORM_COUNT
};

/* How a BPF handler represents a string of some form. It depends on how the script uses it. */
enum stack_mode {
	MODE_TOKEN, /* user space may finish the trace, so equal texts can have different tokens */
	MODE_STEADY_TOKEN,  /* the trace is never finished later, so tokens can be compared */
	MODE_TEXT_IF_KNOWN, /* text if the address has a symbol or a known file, else a token */
	MODE_TEXT,
};

#define STYLE(form, mode) ((form) | (mode) << 8)
#define STYLE_FORM(style) ((style)&0xff)
#define STYLE_MODE(style) ((style) >> 8)

/* Where a handler runs, as far as its stacks are concerned. */
enum stack_context {
	CONTEXT_NONE,
	CONTEXT_KPROBE,
	CONTEXT_KRETPROBE,
	CONTEXT_SAMPLE, /* or a hardware breakpoint */
	CONTEXT_TRACEPOINT,
	CONTEXT_UPROBE,
};

/* A token is TOKEN_MARK, the form, and a trace's id in ten digits of TOKEN_ZERO + 6 bits. */
enum {
	TOKEN_MARK = 0x1a,
	TOKEN_ZERO = 0x40,
	TOKEN_DIGITS = 10,
	TOKEN_LENGTH = 2 + TOKEN_DIGITS,
	TRACE_ID_BITS = 6 * TOKEN_DIGITS,
	TRACE_LOST = 0, /* the id of any trace that the ring had no room for */
};

#define TRACE_ID_MASK ((1ULL << TRACE_ID_BITS) - 1)

/* A record in the ring begins with a word that has its kind above the id of a trace. */
enum stack_record {
	RECORD_TRACE, /* struct trace, which comes last of the records with its id */
	RECORD_PAGE,  /* struct stack_page */
	RECORD_STATE, /* the word, then struct unwind up to its .regions */
	RECORD_MISS,  /* struct trace with no frames: its process has a file that is not known */
};

enum {
	STACK_USUAL_FRAME_LIMIT = 127, /* MAXBACKTRACE, unless it is set */
	STACK_RING_SIZE = 8 << 20,
	STACK_PAGE_SIZE = 4096,
	STACK_COPY_LIMIT = 64, /* pages */
	STACK_RED_ZONE = 128,  /* below the stack pointer, where epilogues leave saved registers */
	SHORT_TRACE_LIMIT = 136, /* frames of a trace that the unwinder did not make */
	STACK_OBJECT_LIMIT = 8192,
	STACK_OBJECT_VDSO = 1,
	STACK_FILE_SLOTS = 2 * STACK_OBJECT_LIMIT,
	STACK_FILE_PROBES = 8,
	STACK_SEEN_SLOTS = 16384,
	STACK_HINT_SLOTS = 8192,
	STACK_WINDOW_SIZE = 1024,
	STACK_SLACK = 64 * 1024, /* as HEAP_SLACK */
};

struct stack_page {
	u64 word, address;
	u8 bytes[STACK_PAGE_SIZE];
};

enum symbol_row_flag {
	ROW_TRACER = 1,	    /* it leads from a tracepoint to a BPF program */
	ROW_OUTERMOST = 2,  /* a whole kernel stack can end in it */
	ROW_TRAMPOLINE = 4, /* of return probes */
	ROW_GRAPH = 8,	    /* the function graph tracer's trampoline, which kprobe_multi may use */
	ROW_FLAGS = 15,
};

/* The symbol for what lies between .from and the next row. Strings are offsets in the block. */
struct symbol_row {
	u64 from; /* a kernel address, or a file offset */
	u64 start;
	u32 size, flags;
	u32 name;
	u32 module; /* a struct stack_module, for the kernel */
};

/* The source line from one place on, up to the next row's. */
struct line_row {
	u64 from;
	u32 file, line; /* the first is 0 where there is none */
};

/* A run of rows in the block, as one word so that it can be replaced while handlers read it. */
#define SYMBOL_ROWS(offset, count) ((u64)(count) << 32 | (offset))

struct stack_object {
	u64 data_end;	    /* the offset at which its .bss would end */
	u64 symbols, lines; /* SYMBOL_ROWS(), or 0 */
	u64 span;
	u32 table; /* its struct unwind_table, or 0 */
	u32 path, base_name;
	u32 vm_layout; /* as in struct unwind_region */
};

struct stack_file {
	u64 key; /* see rt_stack_file_key(); written last */
	u64 object;
};

#define STACK_FILE_SLOT(key, probe) (((key) / 2 + (probe)) % STACK_FILE_SLOTS)

/* The kernel or a module, with the ORC table by which x86-64 unwinds it, if that is known. */
struct stack_module {
	u64 orc_addresses, orc_entries;
	u32 orc_count;
	u32 name;
};

/* The codes in ORC entries, which differ between kernels. All are 0 on a kernel without ORC. */
struct stack_orc {
	u32 type_mask, type_call, base_sp;
};

#define ORC_SP_BASE(entry) ((entry) >> 32 & 15)
#define ORC_FP_BASE(entry) ((entry) >> 36 & 15)
#define ORC_TYPE(entry) ((entry) >> 40)

struct stack_memory {
	struct stack_orc orc;
	u64 work, work_size; /* of each frame's struct stack_work */
	u64 room, used;	     /* in bytes; the room is a power of two */
	u64 frame_limit;     /* MAXBACKTRACE */
	u64 vm_frame_limit;  /* the same, for a stack that has a virtual machine's frames */
	u64 kernel_frame_limit, page_size, address_mask;
	u64 kernel_symbols, module_symbols, kernel_lines, module_lines; /* SYMBOL_ROWS() */

	u64 last_wake, copies;
	u64 cuts[ENDING_KINDS];
	u64 lost, unnamed;
	u64 vm_unnamed, vm_missed; /* frames, and stacks that lack theirs */

	struct stack_object objects[STACK_OBJECT_LIMIT + 1];
	struct stack_file files[STACK_FILE_SLOTS];
	u64 seen[STACK_SEEN_SLOTS]; /* ids that spile has been sent */
	u32 rule_hints[STACK_HINT_SLOTS];
	u64 kernel_flags[STACK_HINT_SLOTS]; /* a hash of an address, above its row's flags */
	u64 orc_hints[STACK_HINT_SLOTS];    /* the same, above its ORC entry */
	u64 known_walks[STACK_HINT_SLOTS];  /* see rt_stack_recall() */
	struct vm_shared vm;
};

#define TRACE_SIZE(count) (offsetof(struct trace, frames) + (count) * sizeof(struct trace_frame))

/* Scratch memory for one run of a handler. Only .vm_frame_limit frames of .user exist. */
struct stack_work {
	u64 kernel_taken, user_taken, user_counted; /* see done_before() */
	u64 mm, probes; /* the thread's struct mm_struct, and its struct uprobe_task or 0 */
	u64 mappings;	/* identifies the process and the moment that .user.regions are valid for */
	u64 hash, at, end;	 /* the state of loops */
	u64 pc, sp, fp;		 /* of a kernel stack that is being walked */
	u64 shadow, shadow_top;	 /* its task's shadow stack of returns, and how much is left */
	u64 trace, string, form; /* the arguments of loops */
	struct unwind_region region;
	u64 words[SHORT_TRACE_LIMIT];	/* a node of a tree, or addresses */
	u64 window_start, window_words; /* at how many of its bytes a word begins */
	char window[STACK_WINDOW_SIZE]; /* a part of the user stack */
	u64 kernel[TRACE_SIZE(SHORT_TRACE_LIMIT) / sizeof(u64)];
	u64 other[TRACE_SIZE(SHORT_TRACE_LIMIT) / sizeof(u64)];
	struct vm_walk vm;
	u64 state_word;
	struct unwind user;
};
