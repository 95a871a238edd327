/*
 * Follows stacks and names through a script. Each is a token (abi/stacks.h) for as long as the
 * script only moves it about, prints it or counts by it. This finds the kinds whose characters the
 * script reads, which must be real text instead. The analysis is flow-insensitive, and so errs
 * towards text.
 *
 * The text of a stack may pass MAXSTRINGLEN, so this also finds every place that such text can
 * reach.
 */
#include "sema/lower.h"

/* What a string may hold: a bit for the tokens of each space and form, and these. */
typedef u32 contents;

enum {
	KIND_COUNT = 2 * FORM_COUNT,
	TOKENS = (1 << KIND_COUNT) - 1,
	PLAIN = 1 << KIND_COUNT,  /* other text, though not the empty string */
	JOINED = PLAIN << 1,	  /* several pieces */
	FROM_STACK = JOINED << 1, /* the text of a stack, or a part, that no token stands for */
};

enum {
	FREE_ROUNDS = 20 /* of the analysis, before its work counts towards the script's size */
};

#define BOTH_SPACES(forms) ((forms) | (forms) << FORM_COUNT)
#define NAMES BOTH_SPACES((1 << FORM_COUNT) - (1 << FORM_NAME))
#define STACKS (TOKENS & ~NAMES)

struct stack_flow {
	struct compiler *compiler;
	struct scope *scope;
	bool is_concurrent;
	bool changed;
	u64 followed;	   /* nodes, in this round */
	struct map places; /* contents, by the address of a struct inference, and .is_concurrent */

	contents read, compared, counted; /* by event handlers */
	contents read_later;		  /* by the interpreter */

	contents kept;	    /* by the runtime: the messages of errors, and the subjects of =~ */
	struct map values;  /* contents, by the address of an expression */
	struct map entries; /* the uses of @entry that keep a stack, by address */
	u32 most_printed;   /* stacks in one statement */
};

static contents follow(struct stack_flow *flow, const struct node *node);

static contents add_to(struct stack_flow *flow, contents *set, contents more)
{
	flow->changed |= more & ~*set;
	return *set |= more;
}

/* Adds to what a place may hold, and gives all of it. Interpreted code has its own locals. */
static contents add_to_place(struct stack_flow *flow, const struct inference *place, bool is_global,
			     contents more)
{
	void **slot = map_put_number(&flow->places,
				     (uintptr_t)place + (!is_global && flow->is_concurrent));
	contents stored = (uintptr_t)*slot;

	*slot = (void *)(uintptr_t)add_to(flow, &stored, more);
	return stored;
}

static void need_text(struct stack_flow *flow, contents value)
{
	add_to(flow, flow->is_concurrent ? &flow->read : &flow->read_later, value & TOKENS);
}

/* What a string made from the characters of @value may hold. */
static contents taken_from(contents value)
{
	return value & (STACKS | FROM_STACK) ? PLAIN | FROM_STACK : PLAIN;
}

/* Whether a string with the contents @stored can have the text of a stack. */
static bool is_long(const struct stack_flow *flow, contents stored)
{
	contents read = (flow->read | flow->read_later) & STACKS;

	/* A token has a form but no space, so a kernel and a user one can be mixed up. */
	return stored &
	       (FROM_STACK | BOTH_SPACES((read | read >> FORM_COUNT) & ((1 << FORM_COUNT) - 1)));
}

/* Equal stacks of one kind have equal tokens. Equal names need not, for their addresses differ. */
static void compare(struct stack_flow *flow, contents a, contents b)
{
	contents tokens = (a | b) & TOKENS;

	if (!a || !b)
		return;
	if (!(a & TOKENS) || !(b & TOKENS) || tokens & (tokens - 1) || tokens & NAMES)
		need_text(flow, tokens);
	else if (flow->is_concurrent)
		add_to(flow, &flow->compared, tokens);
}

/*
 * In a delta array, tokens with the same text become one key at the merge. In any other array, the
 * keys are compared as they are.
 */
static void follow_keys(struct stack_flow *flow, const struct node *node, bool adds_them)
{
	struct variable *array = find_variable(flow->compiler, flow->scope, node);

	for (u32 i = 1; i < node->count; i++) {
		contents key = follow(flow, node->children[i]);
		contents known = add_to_place(flow, &array->keys[i - 1], true, adds_them ? key : 0);

		if (flow->is_concurrent && storage_is_delta(&array->storage))
			add_to(flow, &flow->counted, key & TOKENS);
		else if (!adds_them || (flow->is_concurrent && key & TOKENS))
			compare(flow, key, known);
	}
}

/* A NODE_NAME or an array's element, which is given @assigned if @is_target. */
static contents follow_variable(struct stack_flow *flow, const struct node *node, bool is_target,
				contents assigned)
{
	const struct variable *variable = find_variable(flow->compiler, flow->scope, node);
	const struct node *initial = variable->global ? variable->global->initial : NULL;

	follow_keys(flow, node, is_target);
	if (initial && initial->kind == NODE_STRING && initial->text[0])
		assigned |= PLAIN;
	vec_for_each(option, &flow->compiler->options->assignments)
		if (variable->global && starts_with(*option, variable->name))
			assigned |= PLAIN;
	return add_to_place(flow, &variable->type, variable->global, assigned);
}

static contents follow_assignment(struct stack_flow *flow, const struct node *node)
{
	contents value = node->kind == NODE_ASSIGN ? follow(flow, node->children[1]) : PLAIN;

	if (node->op == OP_CONCATENATE)
		value |= JOINED;
	return follow_variable(flow, node->children[0], true, value);
}

static void follow_foreach(struct stack_flow *flow, const struct node *node)
{
	const struct node *source = node->children[FOREACH_ARRAY];
	const struct variable *array =
		source->kind == NODE_AT ? NULL : find_variable(flow->compiler, flow->scope, source);
	s64 order = llabs(node->number);

	follow(flow, source);
	for (u32 i = FOREACH_VALUE; i < node->count; i++) {
		const struct node *child = node->children[i];
		bool is_value = i == FOREACH_VALUE;

		if (child && (!array || i == FOREACH_LIMIT || i == FOREACH_BODY)) {
			follow(flow, child);
		} else if (array && (is_value || i >= FOREACH_KEYS)) {
			contents stored = add_to_place(
				flow, is_value ? &array->type : &array->keys[i - FOREACH_KEYS],
				true, 0);

			if (child)
				follow_variable(flow, child, true, stored);
			if (order == (is_value ? SORT_BY_VALUE : i - FOREACH_KEYS + 1))
				need_text(flow, stored);
		}
	}
}

static contents follow_children(struct stack_flow *flow, const struct node *node)
{
	contents all = 0;

	for_each_child(child, node)
		all |= follow(flow, child);
	return all;
}

/* What is printed is expanded first. A string can take a token only as it is. */
static contents follow_print(struct stack_flow *flow, const struct node *node,
			     const struct print_call *print)
{
	AUTO_FREE contents *values = xcalloc(node->count + 1, sizeof(*values));
	contents all = 0;
	struct format format = {};
	struct error error;
	u32 next = 1, stacks = 0;

	for (u32 i = 0; i < node->count; i++) {
		all |= values[i] = follow(flow, node->children[i]);
		stacks += is_long(flow, values[i]);
	}
	if (!print->to_string) {
		flow->most_printed = MAX(flow->most_printed, stacks);
		return 0;
	}
	if (print->formatted && all & TOKENS)
		format_parse(flow->compiler->arena, node->children[0]->text, &format, &error);
	vec_for_each(piece, &format.pieces) {
		next += format_value_count(piece);
		if (piece->conversion == 's' && (piece->width != FORMAT_UNSET ||
						 piece->precision != FORMAT_UNSET || piece->flags))
			need_text(flow, values[next - 1]);
	}
	return all | PLAIN | JOINED;
}

/* The interpreter has every name at hand, so it makes tokens only of whole stacks. */
static contents follow_source(struct stack_flow *flow, const struct node *node)
{
	struct stack_kind kind = stack_kind_of(node);
	contents made = 1 << (kind.space * FORM_COUNT + kind.form);
	contents from = follow(flow, node->children[0]);

	if (node->count > 3)
		follow(flow, node->children[3]);

	/* One token can be changed for another, but only text for text. */
	if (from & JOINED || made & (flow->read | flow->compared))
		need_text(flow, from);
	if (flow->is_concurrent)
		return made;
	return made & NAMES ? PLAIN : made | (is_long(flow, made) ? FROM_STACK : 0);
}

static contents follow_builtin(struct stack_flow *flow, const struct node *node,
			       const struct builtin *builtin)
{
	if (builtin->lower == lower_stack_text)
		return follow_source(flow, node);

	contents all = follow_children(flow, node);

	if (builtin->lower == lower_entry && all & (STACKS | FROM_STACK))
		*map_put_number(&flow->entries, (uintptr_t)node) = flow;
	if (builtin->lower == lower_entry)
		return all;
	if (builtin->lower != lower_message && builtin->lower != lower_defined)
		need_text(flow, all);
	if (builtin->lower == lower_error)
		add_to(flow, &flow->kept, taken_from(all));
	if (builtin->lower == lower_routine && builtin->detail == RT_regex_group)
		all |= flow->kept;
	if (strchr(builtin->signature, 'S'))
		follow_variable(flow, node->children[0], true, taken_from(all) | JOINED);
	return ends_with(builtin->signature, ":l") ? PLAIN : taken_from(all);
}

static contents follow_call(struct stack_flow *flow, const struct node *node)
{
	const struct callee *callee = find_callee(flow->compiler, node);
	contents result = 0;

	for (u32 i = 0; i < node->count; i++) {
		contents argument = follow(flow, node->children[i]);

		vec_for_each(overload, &callee->overloads)
			add_to_place(flow, &(*overload)->locals.items[i]->type, false, argument);
	}
	vec_for_each(overload, &callee->overloads)
		result |= add_to_place(flow, &(*overload)->result, false, 0);
	return result;
}

static contents follow_binary(struct stack_flow *flow, const struct node *node)
{
	contents a = follow(flow, node->children[0]), b = follow(flow, node->children[1]);

	if (node->op == OP_CONCATENATE)
		return a | b | JOINED;
	if (node->op == OP_MATCH || node->op == OP_NOT_MATCH)
		add_to(flow, &flow->kept, taken_from(a));
	if ((node->op == OP_EQUAL || node->op == OP_NOT_EQUAL) && !((a | b) & PLAIN))
		compare(flow, a, b);
	else if ((a && b) || node->op == OP_MATCH || node->op == OP_NOT_MATCH)
		need_text(flow, a | b);
	return PLAIN;
}

static contents follow_node(struct stack_flow *flow, const struct node *node)
{
	struct print_call print;
	struct builtin builtin;

	if (node->kind >= NODE_BLOCK && !is_live(flow->scope, node))
		return 0;
	if (node->kind == NODE_NAME || node->kind == NODE_IN ||
	    find_array(flow->compiler, flow->scope, node))
		return follow_variable(flow, node, false, 0) & (node->kind == NODE_IN ? 0 : ~0U);
	if (find_print(node, &print))
		return follow_print(flow, node, &print);
	if (find_builtin(node, &builtin))
		return follow_builtin(flow, node, &builtin);
	switch (node->kind) {
	case NODE_STRING:
		return node->text[0] ? PLAIN : 0;
	case NODE_WILDCARD:
		return 0;
	case NODE_ASSIGN:
	case NODE_POSTFIX:
		return follow_assignment(flow, node);
	case NODE_BINARY:
		return follow_binary(flow, node);
	case NODE_TERNARY:
		follow(flow, node->children[0]);
		return follow(flow, node->children[1]) | follow(flow, node->children[2]);
	case NODE_CALL:
		return follow_call(flow, node);
	case NODE_FOREACH:
		follow_foreach(flow, node);
		return 0;
	case NODE_RETURN:
		return add_to_place(flow, &flow->scope->result, false, follow_children(flow, node));
	case NODE_TRY:
		if (node->children[1])
			follow_variable(flow, node->children[1], true, PLAIN | flow->kept);
		return follow_children(flow, node);
	default:
		follow_children(flow, node);
		return PLAIN;
	}
}

static contents follow(struct stack_flow *flow, const struct node *node)
{
	contents value = follow_node(flow, node);

	flow->followed++;
	if (value & (STACKS | FROM_STACK)) {
		void **slot = map_put_number(&flow->values, (uintptr_t)node);

		*slot = (void *)((uintptr_t)*slot | value);
	}
	return value;
}

static void follow_handlers(struct stack_flow *flow, bool is_concurrent)
{
	AUTO_VEC struct scopes roots = {};

	vec_for_each(unit, &flow->compiler->units)
		if ((*unit)->executor->is_concurrent == is_concurrent)
			vec_push(&roots, (*unit)->scope);

	AUTO_VEC struct scopes scopes = reachable_scopes(flow->compiler, roots.items, roots.count);

	flow->is_concurrent = is_concurrent;
	vec_for_each(scope, &scopes) {
		flow->scope = *scope;
		vec_for_each(statement, &(*scope)->statements)
			follow(flow, *statement);
	}
}

/* Two texts can be equal where their tokens were not. */
static contents formatted_by_events(const struct stack_flow *flow)
{
	return flow->read | (flow->compared & flow->read_later);
}

static enum stack_mode mode_of(const struct stack_flow *flow, contents kind)
{
	if (kind & formatted_by_events(flow))
		return MODE_TEXT;
	if (kind & flow->compared)
		return MODE_STEADY_TOKEN;

	/* The tokens of one function's many addresses could fill an array; its name would not. */
	if (kind & flow->counted & BOTH_SPACES(1 << FORM_NAME | 1 << FORM_MODULE))
		return MODE_TEXT_IF_KNOWN;
	return MODE_TOKEN;
}

/* The same for what event handlers write: a stack that only the interpreter reads is a token. */
static bool is_long_for_events(const struct stack_flow *flow, contents stored)
{
	if (flow->compiler->options->all_concurrent)
		return is_long(flow, stored);
	return stored & (FROM_STACK | (STACKS & formatted_by_events(flow)));
}

static void mark_global(struct stack_flow *flow, struct variable *global)
{
	for (int part = 0; part <= MAX(global->key_count, 0); part++) {
		contents stored =
			add_to_place(flow, part ? &global->keys[part - 1] : &global->type, true, 0);

		global->storage.holds_tokens |= stored & TOKENS;
		global->storage.long_strings |= is_long(flow, stored) << part;
		global->storage.long_deltas |= is_long_for_events(flow, stored) << part;
	}
}

/* The strings in the arrays of one region of the heap. */
struct string_load {
	u64 long_places, other_bytes;
};

static void add_load(struct string_load *load, struct variable *array, u64 count, u32 long_parts,
		     u64 string_limit)
{
	for (int part = 0; part <= array->key_count; part++) {
		if (long_parts >> part & 1)
			load->long_places += count;
		else if (type_of(part ? &array->keys[part - 1] : &array->type) == TYPE_STRING)
			load->other_bytes += count * string_limit;
	}
}

/* Strings may take half of a heap. */
static u64 room_in(const struct string_load *load, u64 heap_size)
{
	return (heap_size / 2 - MIN(load->other_bytes, heap_size / 2)) /
	       MAX(load->long_places, 1UL);
}

/* As much room for the text of a stack as the script's fixed limits leave. */
static u32 room_for_stacks(const struct stack_flow *flow)
{
	const struct limits *limits = &flow->compiler->options->limits;
	struct string_load shared = {}, private = {};
	u64 room = STRING_SIZE_LIMIT;

	vec_for_each(item, &flow->compiler->global_list) {
		struct variable *array = *item;
		const struct storage *storage = &array->storage;
		bool is_delta = storage_is_delta(storage);
		u64 count =
			MIN((u64)array->global->size ?: limits->map_entries, (u64)ARRAY_SIZE_LIMIT);

		if (array->key_count <= 0)
			continue;
		add_load(is_delta || storage->class == CLASS_PRIVATE ? &private : &shared, array,
			 count, storage->long_strings, limits->string_size);
		if (is_delta) /* two copies, with their spare entries */
			add_load(&shared, array, count * 9 / 4, storage->long_deltas,
				 limits->string_size);
	}
	room = MIN(room, room_in(&shared, HEAP_SHARED_LIMIT));
	room = MIN(room, room_in(&private, HEAP_PRIVATE_LIMIT - HEAP_PRIVATE));
	room = MIN(room, OUTPUT_SIZE_LIMIT * 3 / 4 / MAX(flow->most_printed, 1UL));
	room = MIN(room, ENTRY_SIZE_LIMIT * 3 / 4 / MAX(flow->entries.count, 1UL));
	return MAX(room & ~7ULL, limits->string_size);
}

static void make_room_for_stacks(const struct stack_flow *flow)
{
	struct program *program = flow->compiler->program;

	if (!((flow->read | flow->read_later) & STACKS))
		return;
	program->image.string_size = room_for_stacks(flow);
	program->stacks.long_strings.arena = flow->compiler->arena;
	map_for_each(value, &flow->values)
		if (is_long(flow, (uintptr_t)value->value))
			*map_put_number(&program->stacks.long_strings, value->number) = program;
}

void follow_stacks(struct compiler *compiler)
{
	struct stack_needs *needs = &compiler->program->stacks;
	struct stack_flow flow = { .compiler = compiler, .changed = true };

	/* A round takes a value through one call or assignment, so only a long chain needs many. */
	for (unsigned round = 0;
	     flow.changed && (round < FREE_ROUNDS ||
			      spend(compiler, NOWHERE_IN(compiler->diagnostics), flow.followed));
	     round++) {
		flow.changed = false;
		flow.followed = 0;
		follow_handlers(&flow, true);
		follow_handlers(&flow, false);
	}
	for (int i = 0; i < KIND_COUNT; i++) {
		needs->modes[i / FORM_COUNT][i % FORM_COUNT] = mode_of(&flow, 1 << i);
		needs->is_read[i / FORM_COUNT][i % FORM_COUNT] =
			(flow.read | flow.read_later) >> i & 1;
	}
	vec_for_each(global, &compiler->global_list)
		mark_global(&flow, *global);
	make_room_for_stacks(&flow);
	map_free(&flow.places);
	map_free(&flow.values);
	map_free(&flow.entries);
}
