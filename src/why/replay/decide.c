#include "why/replay/decide.h"

#include "arch/registers.h"

enum {
	HOLDER_LIMIT = 8
};

/* A register, or a slot. Slots of the heap are told apart only by their offsets. */
struct holder {
	enum {
		IN_REGISTER,
		IN_STACK,
		IN_HEAP
	} kind;
	s64 number;
};

/* The places that have the error. */
struct holders {
	struct holder items[HOLDER_LIMIT];
	size_t count;
};

/* A step at which the error is as good as returned, if it is in these places. */
struct goal {
	const struct code_step *step;
	struct holders holders;
};

struct deciding {
	struct replay_walk *walk;
	struct origin origin;
	struct replay_frame *frame;
	bool is_incomplete;

	struct map seen; /* nodes */
	VEC(struct goal) goals;

	/* For an error that is left in memory: where, and what the function returns beside it. */
	struct holders exit_holders;
	struct tracked exit_result;
};

/* One walk through the function alone. */
struct trial {
	struct deciding *deciding;
	const struct walk_edge *edge;
	bool has_passed_test, comes_back;
	struct holders at_test;
	bool lacks_error_at_test;
};

static bool is_ours(const struct deciding *deciding, struct tracked value)
{
	const struct origin *origin = origin_of(&deciding->walk->universe->origins, value.origin);

	return tracked_is_error(value) && origin->frame == deciding->frame &&
	       origin->step == deciding->origin.step;
}

static struct holder holder_at(const struct machine_state *state, u32 index)
{
	const struct slot *slot = &state->slots[index - MIN(index, ALL_REGISTERS)];

	if (index < ALL_REGISTERS)
		return (struct holder){ IN_REGISTER, index };
	return (struct holder){ slot->base == SYMBOL_STACK ? IN_STACK : IN_HEAP, slot->offset };
}

static struct holders find_holders(const struct deciding *deciding, struct machine_state *state)
{
	struct holders holders = {};

	for (u32 i = 0; i < state_value_count(state) && holders.count < HOLDER_LIMIT; i++)
		if ((i < GENERAL_REGISTERS || i >= ALL_REGISTERS) &&
		    is_ours(deciding, *state_value(state, i)))
			holders.items[holders.count++] = holder_at(state, i);
	return holders;
}

static size_t count_held(struct machine_state *state, const struct holders *holders)
{
	size_t count = 0;

	for (u32 i = 0; i < state_value_count(state); i++) {
		struct holder holder = holder_at(state, i);

		for (size_t j = 0; tracked_is_error(*state_value(state, i)) && j < holders->count;
		     j++)
			count += holders->items[j].kind == holder.kind &&
				 holders->items[j].number == holder.number;
	}
	return count;
}

/* Keeps the error, and only what else follows from the function's own code. */
static void forget_inputs(const struct deciding *deciding, struct machine_state *state)
{
	struct universe *universe = deciding->walk->universe;

	for (u32 i = 0; i < state_value_count(state); i++) {
		struct tracked *value = state_value(state, i);

		if (is_ours(deciding, *value))
			continue;
		if (value->is_input)
			*value = tracked_unknown(universe, 0);
		else if (!tracked_is_error(*value))
			value->origin = 0;
	}
	state_retain(slot, state, slot->base != SYMBOL_SAVED);
}

static void walk_alone(struct trial *trial, struct replay_walk *walk, struct code_step *step,
		       struct machine_state *state)
{
	const struct replay_frame *real = trial->deciding->frame;
	struct replay_frame *frame = arena_new(walk->arena, struct replay_frame);

	frame->procedure = real->procedure;
	frame->stack_top = real->stack_top;
	frame->exposed_from = real->exposed_from;
	walk->universe = trial->deciding->walk->universe;
	walk->budget = trial->deciding->walk->budget;
	walk->data = trial;
	walk_from(walk, frame, step, state);
	trial->deciding->is_incomplete |= walk->is_incomplete;
}

static bool allows_other_way(void *data, const struct execution *at, u64 choice)
{
	struct trial *trial = data;

	/* The first run begins at the node, and ends at the test. */
	if (at->step == trial->edge->test && !trial->has_passed_test) {
		trial->at_test = find_holders(trial->deciding, at->state);
		trial->has_passed_test = choice == CHOICE_TRUE;
		return choice != trial->edge->choice;
	}
	trial->has_passed_test = true;
	trial->comes_back |= at->step == trial->edge->test;
	vec_for_each(goal, &trial->deciding->goals)
		if (goal->step == at->step &&
		    count_held(at->state, &goal->holders) >= goal->holders.count)
			return false;
	return true;
}

static bool exit_has_error(const struct deciding *deciding, struct machine_state *state)
{
	struct tracked result = state->registers[machine_host()->result];
	struct tracked real = deciding->exit_result;

	if (!deciding->exit_holders.count)
		return tracked_is_error(result);
	return count_held(state, &deciding->exit_holders) >= deciding->exit_holders.count &&
	       (real.symbol != SYMBOL_NONE ||
		(result.symbol == SYMBOL_NONE && result.number == real.number));
}

static bool comes_from_call(const struct origins *origins, u32 origin)
{
	u32 count;
	const u32 *members = origins_members(origins, &origin, &count);

	for (u32 i = 0; i < count; i++) {
		enum origin_kind kind = origin_of(origins, members[i])->kind;

		if (kind == ORIGIN_SKIPPED || kind == ORIGIN_UNSEEN)
			return true;
	}
	return false;
}

static bool looks_at_test(void *data, const struct execution *at, u64 choice UNUSED)
{
	struct trial *trial = data;

	if (at->step == trial->edge->test && !count_held(at->state, &trial->at_test))
		trial->lacks_error_at_test = true;
	return !trial->lacks_error_at_test;
}

/*
 * `return copied ? copied : error` has the last word, but did not choose the error. Such a test is
 * known by being reached with other results too, in the place where this path has the error.
 */
static bool only_passes_on(struct trial *trial, struct arena *arena)
{
	struct replay_walk walk = { .arena = arena, .allows = looks_at_test };
	const struct replay_frame *frame = trial->deciding->frame;
	struct machine_state state;

	if (!trial->at_test.count)
		return false;
	for (size_t i = 0; i < trial->at_test.count; i++)
		if (trial->at_test.items[i].kind == IN_HEAP)
			return false;
	state_start(&state, frame->stack_top);
	walk_alone(trial, &walk, frame->procedure->entry, &state);
	return trial->lacks_error_at_test;
}

static bool is_deciding(struct deciding *deciding, const struct walk_edge *edge)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct replay_walk walk = { .arena = &arena, .allows = allows_other_way };
	struct trial trial = { .deciding = deciding, .edge = edge };
	const struct origins *origins = &deciding->walk->universe->origins;
	bool escapes = false, does_more = false;
	struct machine_state state;

	state_copy(&state, edge->from->state);
	forget_inputs(deciding, &state);
	walk_alone(&trial, &walk, edge->from->step, &state);
	vec_for_each(exit, &walk.exits) {
		escapes |= !exit_has_error(deciding, (*exit)->state);
		does_more |= comes_from_call(origins, result_origin(*exit));
	}
	if (!escapes || does_more || trial.comes_back || !only_passes_on(&trial, &arena))
		return escapes;
	vec_push_in(deciding->walk->arena, &deciding->goals,
		    (struct goal){ edge->test, trial.at_test });
	return false;
}

/* If @node is where the error leaves its frame, notes what that looks like. */
static bool is_departure(struct deciding *deciding, const struct walk_node *node)
{
	const struct code_step *handed_over = deciding->origin.handed_over;
	struct tracked result = node->state->registers[machine_host()->result];
	enum step_kind kind = node->step->kind;

	if (node->frame != deciding->frame ||
	    (handed_over ? node->step != handed_over :
			   kind != STEP_RETURN && kind != STEP_TAIL_CALL))
		return false;

	struct holders holders = find_holders(deciding, node->state);

	if (!holders.count)
		return false;
	if (kind != STEP_RETURN) {
		vec_push_in(deciding->walk->arena, &deciding->goals,
			    (struct goal){ node->step, holders });
	} else if (!is_ours(deciding, result)) {
		deciding->exit_result = result;
		deciding->exit_holders.count = 0;
		for (const struct holder *at = holders.items; at < holders.items + holders.count;
		     at++)
			if (at->kind == IN_HEAP ||
			    (at->kind == IN_STACK && at->number >= deciding->frame->stack_top))
				deciding->exit_holders.items[deciding->exit_holders.count++] = *at;
	}
	return true;
}

static void push_new(struct deciding *deciding, struct walk_nodes *nodes, struct walk_node *node)
{
	if (map_add_number(&deciding->seen, (uintptr_t)node))
		vec_push_in(deciding->walk->arena, nodes, node);
}

/* Goes back from the ends of the system call to where the error left the function that made it. */
static struct walk_nodes find_departures(struct deciding *deciding, u32 origin)
{
	struct origins *origins = &deciding->walk->universe->origins;
	struct walk_nodes pending = {}, departures = {};

	vec_for_each(exit, &deciding->walk->exits)
		if (origins_unite(origins, result_origin(*exit), origin) == result_origin(*exit))
			push_new(deciding, &pending, *exit);
	while (pending.count) {
		struct walk_node *node = pending.items[--pending.count];

		if (is_departure(deciding, node)) {
			vec_push_in(deciding->walk->arena, &departures, node);
			continue;
		}
		for (const struct walk_edge *edge = node->edges; edge; edge = edge->next)
			push_new(deciding, &pending, edge->from);
	}
	return departures;
}

bool decide(struct replay_walk *walk, u32 origin, struct decisions *decisions)
{
	struct deciding deciding = { .walk = walk,
				     .origin = *origin_of(&walk->universe->origins, origin),
				     .seen.arena = walk->arena };
	size_t before = decisions->count;
	bool reaches_entry = false;

	deciding.frame = deciding.origin.frame;

	struct walk_nodes pending = find_departures(&deciding, origin);

	deciding.seen = (struct map){ .arena = walk->arena };
	for (size_t i = 0; i < pending.count && !deciding.is_incomplete; i++) {
		const struct walk_node *node = pending.items[i];

		reaches_entry |= !node->edges;
		for (const struct walk_edge *edge = node->edges; edge; edge = edge->next) {
			if (edge->from->frame->depth < deciding.frame->depth)
				reaches_entry = true;
			else if (edge->test && edge->from->frame == deciding.frame &&
				 is_deciding(&deciding, edge))
				vec_push_in(walk->arena, decisions,
					    (struct decision){ edge, node });
			else
				push_new(&deciding, &pending, edge->from);
		}
	}
	if (reaches_entry || decisions->count == before)
		vec_push_in(walk->arena, decisions, (struct decision){});
	return !deciding.is_incomplete;
}
