/*
 * The traces that handlers have sent (abi/stacks.h): finishing those that came half done, keeping
 * each while a token may stand for it, and turning tokens into text.
 */
#pragma once

#include "abi/stacks.h"
#include "base/diag.h"
#include "stack/trace/format.h"
#include "symbols/tracker.h"

struct traces_options {
	struct mapped_files *files;
	struct tracker *tracker;
	struct diagnostics *diagnostics;
	u64 frame_limit, string_size;

	/* Takes in what has been sent so far. It is called for a token that is not known yet. */
	void (*catch_up)(void *data);

	/* Called before the tracker is asked about a process, and for a file's unwind table. */
	void (*follow)(void *data, int pid);
	const struct unwind_table *(*table)(void *data, struct mapped_file *file);
	void *data;

	/* By address space and form: whether interpreted handlers need the text, not a token. */
	const bool (*needs_text)[FORM_COUNT];
};

struct traces;

struct traces *traces_create(const struct traces_options *options);
void traces_destroy(struct traces *traces);

/* The kernel's names, read when first asked for; NULL after a warning. */
struct kernel_names *traces_kernel_names(struct traces *traces);

/* Takes one record from the ring. */
void traces_receive(struct traces *traces, const void *record, size_t size);

/* How many of the stacks that it finished itself had this ending. */
u64 traces_endings(const struct traces *traces, enum trace_ending ending);

/* The trace that @token stands for, valid until the next sweep. NULL if it is lost or no token. */
const struct named_trace *traces_find(struct traces *traces, const char *token);

/* Adds @string to @text, with each token replaced by all that it stands for. */
void traces_expand(struct traces *traces, const char *string, struct text *text);

/*
 * Adds @string as an interpreted handler is to see it. Tokens become text where it needs that;
 * otherwise those with the same text become the same token. Returns the enum string_flag bits that
 * the result has gained.
 */
u32 traces_normalize(struct traces *traces, const char *string, struct text *text);

/* The same for the first @limit frames of a trace that an interpreted handler has made. */
u32 traces_add_own(struct traces *traces, const struct trace *trace, enum stack_form form,
		   u64 limit, struct text *text);

/* Finds the file of a user address that comes with no process, as one in an `end` probe does. */
bool traces_locate(struct traces *traces, struct trace_frame *frame);

/*
 * Forgetting. Once traces_need_sweep(), make handlers send each trace anew, mark all memory that
 * can hold a token, and sweep. A trace goes when two sweeps in a row have found no use for it.
 */
bool traces_need_sweep(const struct traces *traces);
void traces_mark(struct traces *traces, const char *bytes, size_t size);
void traces_sweep(struct traces *traces);
