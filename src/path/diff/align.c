#include "path/diff/align.h"

enum {
	WINDOW = 1 << 20 /* steps that a side can look ahead */
};

struct side {
	struct branch_track *track;
	struct track_step *window; /* a ring, indexed by the numbers of steps */
	u64 first, end;

	/* These are for finding the place again. */
	u64 scanned;
	s32 depth;	 /* at which the two parted */
	bool has_left;	 /* that call, or its track has ended */
	struct map seen; /* for each key at that depth, the number of its first step, plus one */
	u64 repeats;
};

struct aligner {
	struct side sides[2];
	const struct align_observer *observer;
	void *context;
};

/* The step with @number, which is at most one past those that have been read; or NULL. */
static const struct track_step *step_at(struct side *side, u64 number)
{
	struct track_step *step = &side->window[number % WINDOW];

	if (number == side->end && !track_next(side->track, step))
		return NULL;
	side->end += number == side->end;
	return step;
}

static void give_up_to(struct aligner *aligner, struct side *side, u64 number)
{
	for (; side->first < number; side->first++)
		aligner->observer->only(aligner->context, (int)(side - aligner->sides),
					&side->window[side->first % WINDOW]);
}

static void forget_seen(struct side *side)
{
	map_free(&side->seen);
	side->seen = (struct map){};
	side->repeats = 0;
}

static bool is_full(const struct side *side)
{
	return side->scanned - side->first == WINDOW;
}

/* Looks one step further on @side. Returns whether the two meet there. */
static bool scan(struct aligner *aligner, struct side *side, struct side *other)
{
	const struct track_step *step = step_at(side, side->scanned);

	side->has_left = !step || step->depth < side->depth;
	if (side->has_left)
		return false;
	if (step->depth == side->depth) {
		u64 match = (uintptr_t)map_get_number(&other->seen, step->key);
		void **own = map_put_number(&side->seen, step->key);

		if (match) {
			give_up_to(aligner, side, side->scanned);
			give_up_to(aligner, other, match - 1);
			return true;
		}
		side->repeats += *own != NULL;
		*own = *own ?: (void *)(uintptr_t)(side->scanned + 1);
	}
	side->scanned++;
	return false;
}

/* When neither can look further, a side that is in a loop moves on while the other waits. */
static void make_room(struct aligner *aligner)
{
	struct side *a = &aligner->sides[0], *b = &aligner->sides[1];
	const bool moves[] = { is_full(a) && (!is_full(b) || a->repeats >= b->repeats),
			       is_full(b) && (!is_full(a) || b->repeats >= a->repeats) };

	for (struct side *side = a; side <= b; side++) {
		if (moves[side - a]) {
			give_up_to(aligner, side, side->scanned);
			forget_seen(side);
		}
	}
}

static void find_place(struct aligner *aligner)
{
	struct side *a = &aligner->sides[0], *b = &aligner->sides[1];

	for (struct side *side = a; side <= b; side++) {
		const struct track_step *step = step_at(side, side->first);

		side->scanned = side->first;
		side->has_left = !step;
		side->depth = step ? step->depth : 0;
		forget_seen(side);
	}
	while (!a->has_left || !b->has_left) {
		if ((!a->has_left && !is_full(a) && scan(aligner, a, b)) ||
		    (!b->has_left && !is_full(b) && scan(aligner, b, a)))
			return;
		if ((a->has_left || is_full(a)) && (b->has_left || is_full(b)))
			make_room(aligner);
	}
	give_up_to(aligner, a, a->scanned);
	give_up_to(aligner, b, b->scanned);
}

void align(struct branch_track tracks[2], const struct align_observer *observer, void *context)
{
	struct aligner aligner = { .observer = observer, .context = context };
	struct side *a = &aligner.sides[0], *b = &aligner.sides[1];

	for (int i = 0; i < 2; i++)
		aligner.sides[i] =
			(struct side){ .track = &tracks[i],
				       .window = xmalloc(WINDOW * sizeof(struct track_step)) };
	for (;;) {
		const struct track_step *left = step_at(a, a->first), *right = step_at(b, b->first);

		if (!left && !right)
			break;
		if (left && right && left->key == right->key) {
			a->first++;
			b->first++;
		} else {
			observer->part(context, left, right);
			find_place(&aligner);
		}
	}
	for (struct side *side = a; side <= b; side++) {
		map_free(&side->seen);
		free(side->window);
	}
}
