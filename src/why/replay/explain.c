/*
 * The first pass skips every call that the handler makes. Each later pass also goes into the calls
 * that the error may have come from, until none is left. If the error may have been read from
 * memory, the passes go on into all the calls that may have stored it. If several places remain,
 * they go into the calls around those too, whose results may rule some out.
 */
#include "why/replay/explain.h"

#include "base/diag.h"
#include "why/replay/decide.h"

enum {
	BUDGET = 2 * 1000 * 1000, /* instructions, for all the passes */
	DEEPENING_LIMIT = 3,
	DEEPENING_BUDGET = 200 * 1000,
};

struct explaining {
	struct kernel_memory *memory;
	const struct failed_call *call;
	struct arena *arena;
	struct call_tree tree;
	struct walk_plan plan;
	u64 budget;

	struct suspects found; /* by the last pass that found any */
	bool has_new_plan;
	unsigned deepenings;
};

bool suspects_are_same(const struct suspect *a, const struct suspect *b)
{
	if (a->kind != b->kind || a->chain.count != b->chain.count)
		return false;
	for (size_t i = 0; i < a->chain.count; i++)
		if (a->chain.items[i].function != b->chain.items[i].function)
			return false;
	return !a->chain.count || vec_last(&a->chain)->address == vec_last(&b->chain)->address;
}

static void add_chain(struct arena *arena, struct suspect *suspect,
		      const struct replay_frame *frame, const struct code_step *step)
{
	if (frame->parent)
		add_chain(arena, suspect, frame->parent, frame->site);
	vec_push_in(arena, &suspect->chain,
		    (struct waypoint){ frame->procedure->symbol, step->instruction.address,
				       PRECISION_INSTRUCTION });
}

/* A place that is passed more than once keeps only the values that agree. */
static void merge_snapshots(struct snapshot *snapshot, const struct snapshot *other)
{
	if (!memcmp(snapshot->registers, other->registers, sizeof(other->registers)) &&
	    snapshot->known == other->known)
		return;
	snapshot->is_observed = false;
	snapshot->known &= other->known;
	for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
		if (snapshot->registers[i] != other->registers[i])
			snapshot->known &= ~(1U << i);
}

static void add_suspect(struct explaining *explaining, struct suspects *suspects,
			struct suspect suspect, const struct replay_frame *frame,
			const struct code_step *step)
{
	add_chain(explaining->arena, &suspect, frame, step);
	if (!frame->procedure->is_traced)
		suspect.probe = 0; /* the kernel takes none there */
	vec_for_each(known, suspects) {
		if (suspects_are_same(known, &suspect)) {
			merge_snapshots(&known->snapshot, &suspect.snapshot);
			for (size_t i = 0; i < suspect.chain.count; i++)
				if (known->chain.items[i].address != suspect.chain.items[i].address)
					known->chain.items[i].precision = PRECISION_FUNCTION;
			return;
		}
	}
	vec_push_in(explaining->arena, suspects, suspect);
}

/* A branch changes no register, so what is known after it was so before it. */
static struct snapshot snapshot_of(const struct decision *decision)
{
	struct snapshot snapshot = {};

	if (decision->edge->hit)
		return *decision->edge->hit;
	for (unsigned i = 0; decision->edge->test->kind == STEP_BRANCH && i < GENERAL_REGISTERS;
	     i++) {
		struct tracked value = decision->to->state->registers[i];

		if (value.symbol == SYMBOL_NONE) {
			snapshot.registers[i] = value.number;
			snapshot.known |= 1U << i;
		}
	}
	return snapshot;
}

static void add_tests(struct explaining *explaining, struct replay_walk *walk, u32 number,
		      struct suspects *suspects)
{
	struct origin origin = *origin_of(&walk->universe->origins, number);
	struct decisions decisions = {};

	walk->is_incomplete |= !decide(walk, number, &decisions);
	vec_for_each(decision, &decisions) {
		const struct code_step *step = decision->edge ? decision->edge->test : origin.step;
		struct suspect suspect = { SUSPECT_CONSTANT, .probe = step->instruction.address };

		if (decision->edge && decision->edge->choice == CHOICE_FAULT) {
			suspect = (struct suspect){ .kind = SUSPECT_FAULT };
		} else if (decision->edge) {
			suspect.kind = SUSPECT_TEST;
			suspect.snapshot = snapshot_of(decision);
		}
		add_suspect(explaining, suspects, suspect, origin.frame, step);
	}
}

static void add_origin(struct explaining *explaining, const struct origin *origin,
		       struct suspects *suspects)
{
	static const enum suspect_kind kinds[] = {
		[ORIGIN_COMPUTED] = SUSPECT_COMPUTED,	[ORIGIN_MEMORY] = SUSPECT_MEMORY,
		[ORIGIN_SKIPPED] = SUSPECT_TOO_COMPLEX, [ORIGIN_OPAQUE] = SUSPECT_OPAQUE,
		[ORIGIN_UNSEEN] = SUSPECT_UNSEEN,	[ORIGIN_HOOK] = SUSPECT_HOOK,
		[ORIGIN_MADE] = SUSPECT_TOO_COMPLEX,
	};
	const struct code_step *next = origin->step->next;
	struct suspect suspect = { kinds[origin->kind], .callee = origin->callee };

	/* Just after the instruction, the value is in a register. */
	if (next && origin->kind != ORIGIN_HOOK && origin->kind != ORIGIN_MADE)
		suspect.probe = next->instruction.address;
	add_suspect(explaining, suspects, suspect, origin->frame, origin->step);
}

static void plan_to_enter(struct explaining *explaining, const struct origin *origin)
{
	if (origin->kind == ORIGIN_SKIPPED)
		explaining->has_new_plan |=
			map_add_number(&explaining->plan.entered, origin->callee_key);
}

static u32 origins_of_result(struct replay_walk *walk)
{
	u32 all = 0;

	vec_for_each(exit, &walk->exits)
		all = origins_unite(&walk->universe->origins, all, result_origin(*exit));
	return all;
}

/* No path agrees with what was seen. The fault is in the last function that the walk got to. */
static void give_up_on_callee(struct explaining *explaining, const struct replay_walk *walk)
{
	const struct replay_frame *stuck = NULL;

	vec_for_each(frame, &walk->frames)
		if (!(*frame)->has_exit && (!stuck || (*frame)->start >= stuck->start))
			stuck = *frame;
	if (!stuck || !stuck->parent)
		return;
	diag_verbose(2, "no path through %s agrees with what was seen",
		     stuck->procedure->symbol->name);
	explaining->has_new_plan = map_add_number(&explaining->plan.opaque, stuck->key);
}

static bool has_kind(const struct origins *origins, const u32 *members, u32 count,
		     enum origin_kind kind)
{
	for (u32 i = 0; i < count; i++)
		if (origin_of(origins, members[i])->kind == kind)
			return true;
	return false;
}

static bool is_within(const struct replay_frame *frame, const struct replay_frame *outer)
{
	while (frame && frame != outer)
		frame = frame->parent;
	return frame;
}

/* Plans to go into every call that was skipped in or below the function where suspects part. */
static void deepen(struct explaining *explaining, const struct origins *origins, const u32 *members,
		   u32 count, size_t own_count)
{
	const struct replay_frame *parting = origin_of(origins, members[0])->frame;

	for (u32 i = 1; i < count; i++)
		while (!is_within(origin_of(origins, members[i])->frame, parting))
			parting = parting->parent;
	if (!explaining->deepenings++)
		explaining->budget = MIN(explaining->budget, DEEPENING_BUDGET);
	for (size_t i = 0; i < own_count; i++)
		if (is_within(origin_of(origins, i)->frame, parting))
			plan_to_enter(explaining, origin_of(origins, i));
}

/*
 * Wherever an indirect call could have been made, it could have gone to code that the tracer does
 * not see. Such code is rare, so it is a suspect only when there is no other.
 */
static void drop_unseen(struct suspects *suspects)
{
	bool has_other = false;

	vec_for_each(suspect, suspects)
		has_other |= suspect->kind != SUSPECT_UNSEEN;
	vec_retain(suspect, suspects, !has_other || suspect->kind != SUSPECT_UNSEEN);
}

static void take_result(struct explaining *explaining, struct replay_walk *walk)
{
	const struct origins *origins = &walk->universe->origins;
	u32 all = origins_of_result(walk), count;
	const u32 *members = origins_members(origins, &all, &count);
	bool is_unfinished = has_kind(origins, members, count, ORIGIN_SKIPPED);
	size_t own_count = origins->all.count; /* decide() adds those of walks that do not last */
	struct suspects suspects = {};

	for (u32 i = 0; i < count; i++) {
		struct origin origin = *origin_of(origins, members[i]);

		diag_verbose(3, "origin %d in %s+%#" PRIx64, origin.kind,
			     origin.frame->procedure->symbol->name,
			     origin.step->instruction.address -
				     origin.frame->procedure->symbol->start);
		plan_to_enter(explaining, &origin);
		if (origin.kind == ORIGIN_MADE && !is_unfinished)
			add_tests(explaining, walk, members[i], &suspects);
		else
			add_origin(explaining, &origin, &suspects);
	}
	if (walk->is_incomplete || (explaining->deepenings && (is_unfinished || !suspects.count)))
		return;
	drop_unseen(&suspects);
	if (!is_unfinished && !explaining->plan.follows_memory &&
	    has_kind(origins, members, count, ORIGIN_MEMORY)) {
		explaining->plan.follows_memory = explaining->has_new_plan = true;
	} else if (!is_unfinished && suspects.count > 1 &&
		   explaining->deepenings < DEEPENING_LIMIT) {
		deepen(explaining, origins, members, count, own_count);
	}
	if (walk->lacks_fixups)
		add_suspect(explaining, &suspects, (struct suspect){ .kind = SUSPECT_NO_FIXUPS },
			    walk->frames.items[0], walk->frames.items[0]->procedure->entry);
	if (suspects.count) {
		explaining->found = suspects;
		return;
	}

	/* The calls that the last pass left open cannot have returned it after all. */
	vec_retain(suspect, &explaining->found, suspect->callee || suspect->kind == SUSPECT_MEMORY);
	vec_for_each(suspect, &explaining->found)
		if (suspect->callee)
			suspect->kind = SUSPECT_OPAQUE;
}

static void run_pass(struct explaining *explaining)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct universe universe = { explaining->memory, .error = -explaining->call->error };
	struct replay_walk walk = { &universe,		 &arena,
				    &explaining->budget, explaining->call,
				    &explaining->tree,	 &explaining->plan,
				    .data = NULL };

	origins_start(&universe.origins, &arena);
	explaining->has_new_plan = false;
	walk_system_call(&walk);
	diag_verbose(3, "a pass of %zu nodes in %zu calls, with %" PRIu64 " instructions to spare",
		     walk.nodes.count, walk.frames.count, explaining->budget);
	if (walk.is_incomplete)
		return;
	if (walk.exits.count)
		take_result(explaining, &walk);
	else
		give_up_on_callee(explaining, &walk);
}

struct suspects explain(struct kernel_memory *memory, const struct failed_call *call,
			struct arena *arena)
{
	CLEANUP(arena_free) struct arena scratch = {};
	struct explaining explaining = { memory, call, arena, .budget = BUDGET };
	struct suspect lost = { .kind = SUSPECT_NO_HANDLER };

	explaining.plan.entered.arena = explaining.plan.opaque.arena = &scratch;
	if (call_tree_build(&explaining.tree, memory, &call->sightings, &scratch)) {
		do
			run_pass(&explaining);
		while (explaining.has_new_plan && explaining.budget);
		lost.kind = SUSPECT_OPAQUE;
		lost.callee = explaining.tree.all[0].function;
	}
	if (!explaining.found.count)
		vec_push_in(arena, &explaining.found, lost);
	return explaining.found;
}
