/* The text of a trace, in each of the forms of abi/stacks.h. Most of them are SystemTap's. */
#pragma once

#include "abi/stacks.h"
#include "symbols/kernel.h"
#include "symbols/mapped.h"

/* Between the frames of FORM_FOLDED, which come outermost first. No name can hold it. */
#define FOLDED_SEPARATOR '\t'

/* A file names its own frames. Others are named on arrival, since JIT code and modules change. */
struct named_frame {
	u64 address;
	u32 offset, flags;
	const struct mapped_file *file; /* or NULL */
	struct symbol symbol;		/* its name is NULL if there is none */
	const char *module;		/* or NULL */
};

struct named_trace {
	enum address_space space;
	enum trace_ending ending;
	size_t count;
	struct named_frame *frames;
};

/* @kernel, which may be NULL, is used for source lines. */
void trace_text_add(struct text *text, const struct named_trace *trace, enum stack_form form,
		    struct kernel_names *kernel);

/* Why a trace was cut, as words that can follow "because". */
const char *trace_text_reason(enum trace_ending ending);
