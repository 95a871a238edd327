/* A trace whose frames have names, and its text in each form of abi/stacks.h. */
#pragma once

#include "abi/stacks.h"
#include "stack/vm/vms.h"
#include "symbols/kernel.h"
#include "symbols/tracker.h"

/*
 * A frame in a file is looked up when it is shown. Any other gets its .symbol and .module when the
 * trace arrives, because JIT code and kernel modules can be gone by then.
 */
struct named_frame {
	u64 address;
	u32 offset, flags;
	const struct mapped_file *file; /* or NULL */
	struct symbol symbol;		/* its name is NULL if there is none */
	const char *module;		/* or NULL */
	const struct vm_line
		*vm; /* in place of all those, for a virtual machine's frame; or NULL */
};

/* What it takes to look in a perf map or for the kernel's lines, while the session lasts. */
struct trace_origin {
	struct tracker *tracker;
	u64 time;
	u32 pid, uid;
	struct kernel_names *kernel; /* NULL for a user stack */
};

struct named_trace {
	enum address_space space;
	enum trace_ending ending;
	size_t count;
	struct named_frame *frames; /* innermost first */
	u64 serial; /* never 0 and never reused; it changes when a frame gets a name late */
	struct trace_origin origin; /* its pid is 0 if there is no process */
};

struct frame_description {
	const struct named_frame *frame;
	const char *name, *module; /* either may be NULL */
	u64 into, size;		   /* of the symbol; or if there is none, of the module */
	struct object *object;	   /* of a user frame, or NULL */
	u64 own_address;	   /* of the instruction, in the object */
};

/* Whether it is in generated code that has no name so far; and its name in a perf map, or NULL. */
bool frame_lacks_jit_name(const struct named_frame *frame);
const struct symbol *frame_find_jit_name(const struct named_frame *frame,
					 const struct trace_origin *origin);

struct frame_description frame_describe(const struct named_frame *frame);

/* As symbol_lines(). @kernel is NULL for a user frame. */
size_t frame_find_lines(const struct frame_description *found, struct kernel_names *kernel,
			struct symbol_line lines[static SYMBOL_INLINE_LIMIT]);

/* Most forms are SystemTap's. @kernel, which may be NULL, is used for source lines. */
void trace_format(struct text *text, const struct named_trace *trace, enum stack_form form,
		  struct kernel_names *kernel);

/* Why a trace was cut, as words that can follow "because". */
const char *trace_cut_reason(enum trace_ending ending);
