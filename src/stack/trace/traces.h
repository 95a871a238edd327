/*
 * The traces that handlers have sent (abi/stacks.h). This finishes unwinding the partial ones,
 * keeps each for as long as a token may stand for it, and turns tokens into text.
 */
#pragma once

#include "stack/block/files.h"
#include "stack/trace/format.h"

struct traces;

/* @catch_up receives all that has been sent so far. It is called when a token is not known yet. */
struct traces *traces_create(struct stack_files *files, u64 string_size,
			     void (*catch_up)(void *data), void *data);
void traces_destroy(struct traces *traces);

struct stack_files *traces_files(const struct traces *traces);

/* Between a token and what it holds. The first fails unless @bytes begin with a whole one. */
bool traces_read_token(const char *bytes, size_t size, enum stack_form *form, u64 *id);
void traces_add_token(struct text *text, enum stack_form form, u64 id);

/* The kernel's names, read when first asked for; NULL after a warning. */
struct kernel_names *traces_kernel_names(struct traces *traces);

/* Takes one record from the ring. */
void traces_receive(struct traces *traces, const void *record, size_t size);

/* The trace that @token stands for, valid until the next sweep. NULL if it is lost or no token. */
const struct named_trace *traces_find(struct traces *traces, const char *token);

/* Adds @string to @text, with each token replaced by all that it stands for. */
void traces_expand(struct traces *traces, const char *string, struct text *text);

/*
 * Adds @string to @text in the form that an interpreted handler needs. If the script looks inside
 * such stacks, tokens become text. Otherwise all tokens with the same text become one token, so
 * that they compare equal. Returns the enum string_flag bits that the result has gained.
 */
u32 traces_normalize(struct traces *traces, const char *string, struct text *text);

/* The same for the first @limit frames of a trace that an interpreted handler has made. */
u32 traces_normalize_trace(struct traces *traces, const struct trace *trace, enum stack_form form,
			   u64 limit, struct text *text);

/* Finds the file of a user address that comes with no process, as one in an `end` probe does. */
bool traces_locate(struct traces *traces, struct trace_frame *frame);

/*
 * Garbage collection. When a sweep is needed, make handlers send each trace again, mark all memory
 * that can hold a token, and sweep. A trace is freed when two sweeps in a row find it unused.
 */
bool traces_need_sweep(const struct traces *traces);
void traces_mark(struct traces *traces, const char *bytes, size_t size);
void traces_sweep(struct traces *traces);
