/* Single calls of the chosen functions, with their times. */
#pragma once

#include "path/view/view.h"

struct call_span {
	const struct code_function *function;
	u64 ordinal; /* among the calls of that function, from 1, in the order that they began */
	u64 start, end;
	u64 time; /* without waits for the recorder */
	u32 tid;
};

struct call_spans VEC_OF(struct call_span);

struct span_survey {
	u64 count;
	struct call_spans slowest; /* the slowest first */
	struct call_span usual;	   /* the median of an even sample */
};

/* Reads all of @view. A call inside another of a chosen function is part of that. Free .slowest. */
struct span_survey spans_survey(struct path_view *view, size_t slowest);
