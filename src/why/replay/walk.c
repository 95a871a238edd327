#include "why/replay/walk.h"

#include "arch/registers.h"

enum {
	NODE_LIMIT = 60000,
	DEPTH_LIMIT = 64,
	JOIN_COST = 8, /* in instructions */
};

/* A path that is being followed on from a node. */
struct runner {
	struct replay_walk *walk;
	struct walk_node *from;
	struct replay_frame *frame;
	struct code_step *step;
	u32 position;
	struct machine_state *state;
	struct walk_edge edge; /* so far */
};

static struct execution execution_of(const struct runner *runner)
{
	return (struct execution){ runner->walk->universe, runner->frame, runner->step,
				   runner->state };
}

/* A copy that has its own state, in @room. */
static struct runner split(const struct runner *runner, struct machine_state *room)
{
	struct runner copy = *runner;

	state_copy(room, runner->state);
	copy.state = room;
	return copy;
}

static void spend(struct replay_walk *walk, u64 cost)
{
	*walk->budget -= MIN(cost, *walk->budget);
	walk->is_incomplete |= !*walk->budget || walk->nodes.count > NODE_LIMIT;
}

static u32 time_at(const struct replay_frame *frame, u32 position)
{
	return position < frame->children.count ?
		       frame->children.items[position].invocation->index :
		       frame->end;
}

/* Taking nodes in this order reaches most of them only after all that leads to them. */
static bool comes_before(const struct walk_node *a, const struct walk_node *b)
{
	if (a->time != b->time)
		return a->time < b->time;
	if (a->frame->depth != b->frame->depth)
		return a->frame->depth > b->frame->depth;
	return a->step->order < b->step->order;
}

static void enqueue(struct replay_walk *walk, struct walk_node *node)
{
	size_t at = walk->queue.count;

	if (node->is_queued)
		return;
	node->is_queued = true;
	vec_push_in(walk->arena, &walk->queue, node);
	for (struct walk_node **heap = walk->queue.items;
	     at && comes_before(node, heap[(at - 1) / 2]); at = (at - 1) / 2) {
		heap[at] = heap[(at - 1) / 2];
		heap[(at - 1) / 2] = node;
	}
}

static struct walk_node *dequeue(struct replay_walk *walk)
{
	struct walk_node **heap = walk->queue.items, *first = heap[0];
	size_t count = --walk->queue.count, at = 0;

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
	first->is_queued = false;
	return first;
}

static struct walk_node *new_node(const struct runner *runner)
{
	struct walk_node *node = arena_new(runner->walk->arena, struct walk_node);

	node->frame = runner->frame;
	node->step = runner->step;
	node->position = runner->position;
	node->time = time_at(runner->frame, runner->position);
	node->state = arena_copy(runner->walk->arena, runner->state, state_size(runner->state));
	return node;
}

static void add_edge(const struct runner *runner, struct walk_node *node)
{
	struct walk_edge edge = runner->edge;

	edge.from = runner->from;
	edge.next = node->edges;
	for (const struct walk_edge *known = node->edges; known; known = known->next)
		if (known->from == edge.from && known->test == edge.test &&
		    known->choice == edge.choice)
			return;
	if (edge.from)
		node->edges = arena_copy(runner->walk->arena, &edge, sizeof(edge));
}

/* Joining a pointer with NULL or an ERR_PTR() would lose what is known of its object. */
static u64 object_signature(const struct runner *runner)
{
	const struct machine_state *state = runner->state;
	u64 bits = 0;

	for (unsigned i = 0;
	     runner->walk->plan && runner->walk->plan->follows_memory && i < GENERAL_REGISTERS; i++)
		bits |= (u64)state_knows_object(state, state->registers[i].symbol) << i;
	return bits;
}

/* Ends the run at @step. States that arrive with different @variants are not joined. */
static void arrive(struct runner *runner, struct code_step *step, u64 variant)
{
	struct replay_walk *walk = runner->walk;

	if (!step)
		return;
	runner->step = step;
	for (unsigned i = TEMPORARY_A; i < ALL_REGISTERS; i++)
		runner->state->registers[i] = TRACKED_JUNK;

	u64 key =
		hash_number(hash_number((uintptr_t)runner->frame, (uintptr_t)step),
			    hash_number(runner->position, variant | object_signature(runner) << 8));
	void **known =
		map_put_number(&walk->nodes, hash_number(key, state_signature(runner->state)));
	struct walk_node *node = *known;

	spend(walk, JOIN_COST);
	if (!node)
		enqueue(walk, *known = node = new_node(runner));
	else if (state_join(walk->universe, node->state, runner->state))
		enqueue(walk, node);
	add_edge(runner, node);
}

static bool is_allowed(const struct runner *runner, u64 choice)
{
	struct execution at = execution_of(runner);

	return !runner->walk->allows || runner->walk->allows(runner->walk->data, &at, choice);
}

/* Whether the child at @index can be the next to happen: all before it may be another call's. */
static bool may_come_next(const struct runner *runner, u32 index)
{
	const struct invocation_links *children = &runner->frame->children;

	return index < children->count &&
	       (index == runner->position || children->items[index - 1].is_optional);
}

static bool has_done_all(const struct runner *runner)
{
	const struct invocation_links *children = &runner->frame->children;

	for (u32 i = runner->position; i < children->count; i++)
		if (!children->items[i].is_optional)
			return false;
	return true;
}

static void leave(struct runner *runner)
{
	struct execution at = execution_of(runner);
	struct replay_frame *called = runner->frame;

	for (called->has_exit = true; called->is_tail; called->has_exit = true)
		called = called->parent;
	if (!called->parent) {
		struct walk_node *exit = new_node(runner);

		add_edge(runner, exit);
		vec_push_in(runner->walk->arena, &runner->walk->exits, exit);
		return;
	}
	execute_return(&at, called);
	runner->frame = called->parent;
	runner->position = called->resume;
	arrive(runner, called->site->next, 0);
}

/* One way to read a call: what it led to, and how much of what was seen it accounts for. */
struct walked_callee {
	const struct code_symbol *symbol;    /* NULL if it is not known */
	const struct invocation *invocation; /* NULL if the tracer does not see it */
	struct invocation_links tails;
	u32 resume;
};

static u32 start_of(const struct runner *runner, const struct walked_callee *callee)
{
	if (callee->invocation)
		return callee->invocation->index;
	return runner->position ?
		       runner->frame->children.items[runner->position - 1].invocation->index :
		       runner->frame->start;
}

static u64 key_of(const struct runner *runner, const struct walked_callee *callee)
{
	return hash_number(hash_number(runner->frame->key, runner->step->instruction.address),
			   start_of(runner, callee));
}

/* While the task sleeps, or serves a softirq, the system call's memory can change unseen. */
static bool is_pause(const struct code_symbol *function)
{
	return function &&
	       (streq(function->name, "schedule") || starts_with(function->name, "do_softirq") ||
		streq(function->name, "__do_softirq"));
}

static bool mentions_error(const struct replay_walk *walk, const struct code_symbol *function)
{
	struct kernel_memory *memory = walk->universe->memory;
	struct procedure *procedure = function ? procedure_at(memory, function->start) : NULL;

	return procedure && procedure_mentions(memory, procedure, walk->universe->error);
}

static bool is_pause_in(const struct replay_walk *walk UNUSED, const struct code_symbol *function)
{
	return is_pause(function);
}

/* Whether @test holds for the callee, or for any function that it was seen to lead to. */
static bool leads_to(const struct replay_walk *walk, const struct walked_callee *callee,
		     bool (*test)(const struct replay_walk *walk,
				  const struct code_symbol *function))
{
	const struct invocation *first = callee->invocation, *last = first;

	if (callee->tails.count) {
		first = first ?: callee->tails.items[0].invocation;
		last = vec_last(&callee->tails)->invocation;
	}
	if (!first)
		return test(walk, callee->symbol);
	for (u32 i = first->index; i < last->end; i++)
		if (test(walk, walk->tree->all[i].function))
			return true;
	return test(walk, callee->symbol);
}

static bool is_opaque(const struct runner *runner, const struct walked_callee *callee)
{
	return runner->frame->depth == DEPTH_LIMIT || is_pause(callee->symbol) ||
	       map_get_number(&runner->walk->plan->opaque, key_of(runner, callee));
}

static bool should_enter(const struct runner *runner, const struct walked_callee *callee)
{
	const struct walk_plan *plan = runner->walk->plan;
	struct execution at = execution_of(runner);

	if (!plan || !callee->symbol || is_opaque(runner, callee))
		return false;

	/* These two give their results in registers of their own. */
	if (runner->step->kind == STEP_TAIL_CALL ||
	    starts_with(callee->symbol->name, "__get_user_") ||
	    starts_with(callee->symbol->name, "__put_user_") ||
	    map_get_number(&plan->entered, key_of(runner, callee)))
		return true;
	return plan->follows_memory &&
	       (execute_passes_error(&at) || leads_to(runner->walk, callee, mentions_error));
}

/* On x86-64, preempt_enable() calls through a stub that keeps every register. */
static bool keeps_registers(const struct code_symbol *function)
{
	return function && strstr(function->name, "preempt_schedule") &&
	       (starts_with(function->name, "__SCT__") || ends_with(function->name, "_thunk"));
}

static void skip(struct runner *runner, const struct walked_callee *callee)
{
	struct replay_walk *walk = runner->walk;
	struct execution at = execution_of(runner);
	struct origin origin = { ORIGIN_SKIPPED, runner->frame, runner->step,
				 .callee_key = key_of(runner, callee), .callee = callee->symbol };

	if (!callee->symbol)
		origin.kind = ORIGIN_UNSEEN;
	else if (walk->plan && is_opaque(runner, callee))
		origin.kind = ORIGIN_OPAQUE;
	if (!keeps_registers(callee->symbol))
		execute_skip(&at, (struct skipping){
					  .origin = origins_add(&walk->universe->origins, origin),
					  .is_traced = callee->invocation || !walk->plan,
					  .keeps_memory = walk->plan && walk->plan->follows_memory,
					  .keeps_all_memory = !walk->plan,
					  .lets_others_run =
						  walk->plan && leads_to(walk, callee, is_pause_in),
				  });
	runner->position = callee->resume;
	if (runner->step->kind == STEP_TAIL_CALL)
		leave(runner);
	else
		arrive(runner, runner->step->next, 0);
}

/* What an untraced function has called can only be told by the time, and so is all optional. */
static void adopt_orphans(struct replay_walk *walk, struct replay_frame *frame)
{
	for (u32 i = frame->start; i < frame->end; i++) {
		const struct invocation *call = &walk->tree->all[i];

		if (call->is_orphan && code_symbols_are_one(call->owner, frame->procedure->symbol))
			vec_push_in(walk->arena, &frame->children,
				    (struct invocation_link){ call, true });
	}
	spend(walk, (frame->end - frame->start) / JOIN_COST);
}

static struct replay_frame *add_frame(struct replay_walk *walk, struct replay_frame model,
				      const struct walked_callee *callee)
{
	struct replay_frame *frame = arena_copy(walk->arena, &model, sizeof(model));

	frame->procedure = procedure_at(walk->universe->memory, callee->symbol->start);
	frame->tails = callee->tails;
	frame->exposed_from = INT64_MAX;
	if (callee->invocation) {
		frame->children = callee->invocation->children;
		frame->end = MAX(frame->end, callee->invocation->end);
	} else {
		adopt_orphans(walk, frame);
	}
	vec_push_in(walk->arena, &walk->frames, frame);
	return frame;
}

/* What is attached to a function's entry can return in its place. */
static void start_frame(struct runner *runner)
{
	struct procedure *procedure = runner->frame->procedure;

	runner->position = 0;
	runner->step = procedure->entry;
	if (procedure->is_hooked && has_done_all(runner) && !runner->frame->tails.count) {
		struct universe *universe = runner->walk->universe;
		struct machine_state room;
		struct runner hook = split(runner, &room);
		struct origin origin = { ORIGIN_HOOK, runner->frame, runner->step, .callee = NULL };

		room.registers[machine_host()->result] =
			tracked_unknown(universe, origins_add(&universe->origins, origin));
		leave(&hook);
	}
	arrive(runner, procedure->entry, 0);
}

static void enter(struct runner *runner, const struct walked_callee *callee)
{
	struct replay_walk *walk = runner->walk;
	struct execution at = execution_of(runner);
	u64 key = key_of(runner, callee);
	u64 identity = hash_number(hash_number(key, (uintptr_t)runner->frame), callee->resume);
	struct replay_frame *frame = map_get_number(&walk->frames_by_key, identity);

	if (!frame) {
		frame = add_frame(walk,
				  (struct replay_frame){
					  .parent = runner->frame,
					  .site = runner->step,
					  .is_tail = runner->step->kind == STEP_TAIL_CALL,
					  .depth = runner->frame->depth + 1,
					  .key = key,
					  .resume = callee->resume,
					  .start = start_of(runner, callee),
					  .end = time_at(runner->frame, callee->resume),
				  },
				  callee);
		*map_put_number(&walk->frames_by_key, identity) = frame;
	}
	execute_call(&at, frame);
	runner->frame = frame;
	start_frame(runner);
}

/* Follows the call on the assumption that @seen is all that it was seen to lead to directly. */
static void follow_call(const struct runner *runner, struct invocation_links seen, u32 resume)
{
	struct kernel_memory *memory = runner->walk->universe->memory;
	u64 target = runner->step->callee;
	struct walked_callee callee = { target ? kernel_memory_symbol(memory, target) : NULL, NULL,
					seen, resume };
	struct machine_state room;

	if (runner->walk->tree && (target ? procedure_is_traced(memory, target) : seen.count > 0)) {
		if (!seen.count || (target && seen.items[0].invocation->function != callee.symbol))
			return;
		callee.invocation = seen.items[0].invocation;
		callee.symbol = callee.invocation->function;
		callee.tails.items++;
		callee.tails.count--;
	}

	struct runner copy = split(runner, &room);

	if (should_enter(&copy, &callee))
		enter(&copy, &callee);
	else
		skip(&copy, &callee);
}

/* Whether a function's code lets it end by jumping to @next, perhaps through untraced ones. */
static bool may_tail_call(struct kernel_memory *memory, const struct code_symbol *function,
			  const struct code_symbol *next)
{
	const struct procedure *procedure = function ? procedure_at(memory, function->start) : NULL;

	if (!procedure || !next)
		return true;
	vec_for_each(step, &procedure->steps) {
		u64 target = (*step)->callee;

		if ((*step)->kind == STEP_TAIL_CALL &&
		    (!target || target == next->start || !procedure_is_traced(memory, target)))
			return true;
	}
	return false;
}

/* Sightings in a row with one return address are tail calls, or rounds of a loop, or both. */
static void run_call(const struct runner *runner)
{
	struct kernel_memory *memory = runner->walk->universe->memory;
	const struct instruction *instruction = &runner->step->instruction;
	const struct invocation_links *children = &runner->frame->children;
	struct invocation_link *all = children->items;
	u64 site = instruction->address + instruction->length;

	if (!is_allowed(runner, 0))
		return;
	follow_call(runner, (struct invocation_links){}, runner->position);
	for (u32 first = runner->position; may_come_next(runner, first); first++) {
		for (u32 last = first; last < children->count && !runner->walk->is_incomplete &&
				       all[last].invocation->sighting->return_address == site;
		     last++) {
			if (last > first &&
			    !may_tail_call(memory, all[last - 1].invocation->function,
					   all[last].invocation->function))
				break;
			follow_call(runner,
				    (struct invocation_links){ all + first, last + 1 - first, 0 },
				    last + 1);
		}
	}
}

static void take_table_jump(const struct runner *runner, struct code_step *target)
{
	struct machine_state room;
	struct runner copy = split(runner, &room);

	copy.edge.test = runner->step;
	copy.edge.choice = target->instruction.address;
	if (is_allowed(&copy, copy.edge.choice))
		arrive(&copy, target, 0);
}

static void run_tail_call(const struct runner *runner)
{
	const struct procedure *procedure = runner->frame->procedure;
	struct execution at = execution_of(runner);
	struct tracked stack = runner->state->registers[STACK_POINTER];

	if (runner->step->instruction.kind == INSTRUCTION_INDIRECT_JUMP) {
		struct code_step *target =
			map_get_number(&procedure->by_address, execute_target(&at));

		if (target) {
			take_table_jump(runner, target);
			return;
		}
		vec_for_each(each, &procedure->table_targets)
			take_table_jump(runner, *each);
		if (stack.symbol == SYMBOL_STACK && (s64)stack.number != runner->frame->stack_top)
			return;
	}
	if (has_done_all(runner) && is_allowed(runner, 0))
		follow_call(runner, runner->frame->tails, runner->frame->children.count);
}

static void run_test(const struct runner *runner)
{
	struct execution at = execution_of(runner);
	const struct code_step *step = runner->step;

	for (int holds = CHOICE_FALSE; holds <= CHOICE_TRUE; holds++) {
		struct machine_state room;

		if (!is_allowed(runner, holds) || !execute_allows(&at, holds, runner->edge.hit))
			continue;

		struct runner copy = split(runner, &room);
		struct execution after = execution_of(&copy);

		copy.edge.test = step;
		copy.edge.choice = holds;
		execute_assume(&after, holds);
		execute_step(&after, holds);

		/* The two results of a conditional move stay apart until the next branch. */
		if (step->kind == STEP_BRANCH)
			arrive(&copy, holds ? step->taken : step->next, 0);
		else
			arrive(&copy, step->next, holds + 1);
	}
}

static void run_fault(const struct runner *runner)
{
	struct kernel_memory *memory = runner->walk->universe->memory;
	const struct fixup *fixup = fixups_find(memory, runner->step->instruction.address);
	struct machine_state room;

	if (!fixup)
		return;

	struct runner copy = split(runner, &room);
	struct execution at = execution_of(&copy);

	copy.edge = (struct walk_edge){ .test = runner->step, .choice = CHOICE_FAULT };
	execute_fixup(&at, fixup);
	arrive(&copy, procedure_reach(memory, runner->frame->procedure, fixup->address), 0);
}

static bool is_probed(const struct replay_walk *walk, const struct code_step *step)
{
	for (size_t i = 0; walk->call && !step->is_implied && i < walk->call->probe_count; i++)
		if (walk->call->probes[i] == step->instruction.address)
			return true;
	return false;
}

static bool starts_node(const struct replay_walk *walk, const struct code_step *step)
{
	return !step || step->is_join || (step->kind != STEP_PLAIN && step->kind != STEP_BRANCH) ||
	       is_probed(walk, step);
}

static void end_run(struct runner *runner)
{
	const struct call_tree *tree = runner->walk->tree;

	switch (runner->step->kind) {
	case STEP_CALL:
		run_call(runner);
		break;
	case STEP_TAIL_CALL:
		run_tail_call(runner);
		break;
	case STEP_RETURN:
		if (has_done_all(runner) && !runner->frame->tails.count)
			leave(runner);
		break;
	case STEP_TRAP:
		if (tree && tree->has_warning)
			arrive(runner, runner->step->next, 0);
		break;
	case STEP_PLAIN:
		runner->edge.hit = NULL;
		arrive(runner, runner->step->next, 0);
		break;
	default:
		break;
	}
}

static void run(struct runner *runner)
{
	struct replay_walk *walk = runner->walk;
	struct kernel_memory *memory = walk->universe->memory;
	bool may_fault = walk->tree && walk->tree->has_fault;

	if (may_fault && !fixups_load(memory, runner->frame->procedure->symbol))
		walk->lacks_fixups = true;
	for (;; runner->step = runner->step->next, runner->edge.hit = NULL) {
		struct execution at = execution_of(runner);

		spend(walk, 1);
		step_lift(memory, runner->step);
		if (may_fault)
			run_fault(runner);
		if (runner->step->condition.kind != CONDITION_NONE) {
			run_test(runner);
			return;
		}
		execute_step(&at, true);
		if (runner->step->kind != STEP_PLAIN || starts_node(walk, runner->step->next))
			break;
	}
	end_run(runner);
}

static void run_node(struct replay_walk *walk, struct walk_node *node)
{
	struct machine_state state;
	const struct runner start = { walk,	      node,   node->frame,	node->step,
				      node->position, &state, .edge.test = NULL };
	struct runner runner = start;

	if (!is_probed(walk, node->step)) {
		state_copy(&state, node->state);
		run(&runner);
		return;
	}
	for (u32 i = node->position; may_come_next(&start, i); i++) {
		const struct sighting *sighting =
			node->frame->children.items[i].invocation->sighting;
		struct execution at = execution_of(&start);

		if (!sighting->hit || sighting->address != node->step->instruction.address)
			continue;
		state_copy(&state, node->state);
		runner = start;
		runner.position = i + 1;
		runner.edge.hit = sighting->hit;
		if (execute_observe(&at, sighting->hit))
			run(&runner);
	}
}

static void finish(struct replay_walk *walk)
{
	while (walk->queue.count && !walk->is_incomplete)
		run_node(walk, dequeue(walk));
}

static void add_arguments(const struct failed_call *call, struct machine_state *state)
{
	static const u8 x86_registers[] = { 5, 4, 1, 10, 8, 9 };
	const struct machine *machine = machine_host();

	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++) {
		unsigned number = DECODE_HOST == EM_X86_64 ? x86_registers[i] : i;
		struct tracked value = { .number = call->arguments[i], .is_input = true };

		state_add_slot(state, (struct slot){ value, SYMBOL_ARGUMENTS, sizeof(u64),
						     machine->registers[number].offset });
	}
}

u32 result_origin(const struct walk_node *exit)
{
	return exit->state->registers[machine_host()->result].origin;
}

void walk_system_call(struct replay_walk *walk)
{
	const struct invocation_links *top = &walk->tree->top;
	const struct invocation *handler = top->items[0].invocation;
	struct walked_callee callee = {
		handler->function, handler, { top->items + 1, top->count - 1, 0 }, 0
	};
	struct machine_state state;
	struct runner runner = { .walk = walk, .state = &state };

	walk->nodes.arena = walk->frames_by_key.arena = walk->arena;
	runner.frame = add_frame(walk, (struct replay_frame){ .end = walk->tree->count }, &callee);
	state_start(&state, 0);
	state.registers[machine_host()->arguments[0]] =
		(struct tracked){ .symbol = SYMBOL_ARGUMENTS };

	/* A 32-bit program on x86-64 passes them in other registers. */
	if (!starts_with(handler->function->name, "__ia32_"))
		add_arguments(walk->call, &state);
	start_frame(&runner);
	finish(walk);
}

void walk_from(struct replay_walk *walk, struct replay_frame *frame, struct code_step *step,
	       const struct machine_state *state)
{
	struct machine_state room;
	struct runner runner = { .walk = walk, .frame = frame, .step = step, .state = &room };

	walk->nodes.arena = walk->frames_by_key.arena = walk->arena;
	state_copy(&room, state);
	run(&runner);
	finish(walk);
}
