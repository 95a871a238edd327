/* Finds where the last branches of threads begin, without reading all that came before. */
#pragma once

#include "path/view/view.h"

struct tail {
	u32 tid;
	u64 from_time; /* no later than its first branch */
	u64 excess;    /* how many branches from then on are not of it */
	bool has_crashed;
};

struct tails VEC_OF(struct tail);

/* Of the selected threads that crashed, or else of all. It leaves the selection as it was. */
struct tails tails_find(struct path_view *view, u64 length);
