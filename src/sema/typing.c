#include "sema/typing.h"

#include "sema/lower.h"

enum {
	/* A constant nearer to 0 than this is NULL or an error code, which suits any pointer. */
	LEAST_ADDRESS = 4096,

	/* Damaged debug info can make a type contain itself. */
	TYPE_DEPTH_LIMIT = 16,
};

struct c_type {
	const struct type *type; /* NULL for a plain number */
	enum address_space space;
};

struct typing {
	struct c_type types[2]; /* its possible types; two are enough to show a conflict */
	u32 count;
	bool is_leaf, is_followed;
	bool may_point; /* as far as can be told without following it */
	VEC(struct typing *) sources, users;
	const struct node *use; /* the use that needs it to have one type */

	/* Set if it stands for a local at the start of a block. */
	struct typed_local *local;
	struct ir_block *block;
	const struct ir_edge *newest_edge; /* that is among its sources */
};

/* Leaves are never written, so compilations can share these. */
static struct typing plain_number = { .count = 1, .is_leaf = true, .is_followed = true };
static struct typing no_address = { .is_leaf = true, .is_followed = true };

static bool same_name(const char *a, const char *b)
{
	return streq(a ?: "", b ?: "");
}

static bool same_type(const struct type *a, const struct type *b, bool by_name, unsigned depth);

static bool same_members(const struct type *a, const struct type *b, unsigned depth)
{
	const struct members *ours = type_members(a), *theirs = type_members(b);

	if (ours->count != theirs->count)
		return false;
	for (size_t i = 0; i < ours->count; i++) {
		const struct member *x = &ours->items[i], *y = &theirs->items[i];

		if (!same_name(x->name, y->name) || x->bit_offset != y->bit_offset ||
		    x->bit_size != y->bit_size || !same_type(x->type, y->type, true, depth))
			return false;
	}
	return true;
}

/*
 * Each unit of DWARF has its own copy of a type, and BTF another, so they are compared by layout.
 * The structs that members are or point to are compared @by_name, or the comparison would reach
 * most types of the program.
 */
static bool same_type(const struct type *a, const struct type *b, bool by_name, unsigned depth)
{
	a = by_name ? type_strip(a) : type_complete(a);
	b = by_name ? type_strip(b) : type_complete(b);
	if (a == b || depth++ == TYPE_DEPTH_LIMIT)
		return true;
	if (a->kind != b->kind)
		return false;
	if (a->kind == CTYPE_STRUCT || a->kind == CTYPE_UNION)
		return same_name(a->name, b->name) &&
		       (by_name || (a->size == b->size && same_members(a, b, depth)));
	if (a->kind == CTYPE_ARRAY && a->count != b->count)
		return false;
	if (a->kind == CTYPE_ARRAY || a->kind == CTYPE_POINTER || a->kind == CTYPE_REFERENCE)
		return same_type(a->target, b->target, by_name, depth);
	if (a->kind == CTYPE_INTEGER)
		return a->size == b->size && (by_name || a->is_signed == b->is_signed);
	return a->kind == CTYPE_FUNCTION || a->size == b->size;
}

static bool same_c_type(struct c_type a, struct c_type b)
{
	if (!a.type || !b.type)
		return a.type == b.type;
	return a.space == b.space && same_type(a.type, b.type, false, 0);
}

static void describe(struct c_type type, struct c_type other, struct text *text)
{
	if (!type.type) {
		text_add_string(text, "a number with no C type");
		return;
	}
	text_add_string(text, "a '");
	type_describe(type.type, text);
	text_add_string(text, "'");
	if (other.type && other.space != type.space)
		text_add_string(text,
				type.space == SPACE_USER ? " in user memory" : " in kernel memory");
}

/* This is an error even inside @defined(), which would otherwise hide it. */
static void report_two_types(struct lowering *lowering, const struct typing *typing)
{
	const struct node *use = typing->use;
	unsigned probing = lowering->probing;
	AUTO_TEXT struct text text = {};

	if (use->kind == NODE_NAME)
		text_printf(&text, "'%s' has two types here: it may be ", use->text);
	else
		text_add_string(&text, "this value has two types: it may be ");
	describe(typing->types[0], typing->types[1], &text);
	text_add_string(&text, " or ");
	describe(typing->types[1], typing->types[0], &text);
	lowering->probing = 0;
	lowering_error(lowering, use, "%s; use @cast", text.bytes);
	lowering->probing = probing;
}

static bool take_types(struct typing *to, const struct typing *from)
{
	u32 before = to->count;

	for (u32 i = 0; i < from->count && to->count < 2; i++)
		if (!to->count || !same_c_type(to->types[0], from->types[i]))
			to->types[to->count++] = from->types[i];
	return to->count > before;
}

/* A typing changes at most twice, so all the calls together are linear in the size of the graph. */
static void connect(struct lowering *lowering, struct typing *source, struct typing *user)
{
	AUTO_VEC VEC(struct typing *) changed = {};

	if (!source->is_leaf)
		vec_push_in(lowering->builder.arena, &source->users, user);
	if (take_types(user, source))
		vec_push(&changed, user);
	while (changed.count) {
		struct typing *typing = changed.items[--changed.count];

		if (typing->count == 2 && typing->use) {
			report_two_types(lowering, typing);
			typing->use = NULL;
		}
		vec_for_each(other, &typing->users)
			if (take_types(*other, typing))
				vec_push(&changed, *other);
	}
}

struct typing *typing_new(struct lowering *lowering)
{
	return arena_new(lowering->builder.arena, struct typing);
}

/* A block's last assignment is keyed by the block's address, and its start by that plus one. */
static struct typing *typing_at_end(struct lowering *lowering, struct typed_local *local,
				    struct ir_block *block)
{
	struct typing *typing = map_get_number(&local->by_block, (uintptr_t)block);

	if (typing || block == local->first_block)
		return typing ?: local->initial;

	void **start = map_put_number(&local->by_block, (uintptr_t)block + 1);

	if (!*start) {
		*start = typing = typing_new(lowering);
		typing->local = local;
		typing->block = block;
		typing->may_point = local->may_point;
	}
	return *start;
}

static void add_predecessors(struct lowering *lowering, struct typing *typing)
{
	for (const struct ir_edge *edge = typing->block->predecessors;
	     edge != typing->newest_edge && lowering_spend(lowering, 2); edge = edge->older)
		vec_push_in(lowering->builder.arena, &typing->sources,
			    typing_at_end(lowering, typing->local, edge->from));
	typing->newest_edge = typing->block->predecessors;
}

/* Connects the sources that @start has gained, and theirs in turn. */
static void follow(struct lowering *lowering, struct typing *start)
{
	AUTO_VEC VEC(struct typing *) pending = {};

	if (start->is_leaf)
		return;
	vec_push(&pending, start);
	while (pending.count) {
		struct typing *typing = pending.items[--pending.count];

		if (typing->local && !typing->is_followed && lowering->loop_depth)
			vec_push_in(lowering->builder.arena, &lowering->open_typings, typing);
		if (typing->local)
			add_predecessors(lowering, typing);
		typing->is_followed = true;
		vec_for_each(source, &typing->sources) {
			connect(lowering, *source, typing);
			if (!(*source)->is_followed)
				vec_push(&pending, *source);
		}
		typing->sources.count = 0;
	}
}

void typing_close_loops(struct lowering *lowering)
{
	vec_for_each(typing, &lowering->open_typings)
		follow(lowering, *typing);
	lowering->open_typings.count = 0;
}

static struct typing *typing_of(struct value value)
{
	if (value.typing)
		return value.typing;
	if (value.operand.kind == IR_CONSTANT && value.operand.value > -LEAST_ADDRESS &&
	    value.operand.value < LEAST_ADDRESS)
		return &no_address;
	return &plain_number;
}

/* As in C, an array becomes a pointer to its first element. A reference has been followed. */
struct typing *typing_of_place(struct lowering *lowering, const struct place *place)
{
	struct typing *typing = typing_new(lowering);
	struct c_type c_type = { place->type, place->space };

	if (type_strip(c_type.type)->kind == CTYPE_REFERENCE)
		c_type.type = type_strip(c_type.type)->target;

	const struct type *bare = type_strip(c_type.type);

	if (bare->kind == CTYPE_ARRAY)
		c_type.type = type_pointer_to(lowering->builder.arena, bare->target);
	if (bare->is_user)
		c_type.space = SPACE_USER;
	*typing = (struct typing){
		.types = { c_type },
		.count = 1,
		.is_leaf = true,
		.is_followed = true,
		.may_point = bare->kind == CTYPE_ARRAY || bare->kind == CTYPE_POINTER,
	};
	return typing;
}

void typing_add(struct lowering *lowering, struct typing *typing, struct value value)
{
	struct typing *source = typing_of(value);

	if (source == &no_address)
		return;
	vec_push_in(lowering->builder.arena, &typing->sources, source);
	typing->may_point |= source->may_point;
	if (typing->is_followed)
		follow(lowering, typing);
}

void typing_declare(struct lowering *lowering, struct typed_local *local,
		    const struct variable *variable, struct value initial)
{
	*local = (struct typed_local){
		.first_block = lowering->builder.block,
		.by_block = { .arena = lowering->builder.arena },
		.is_assigned_once = !variable->is_parameter && variable->write_count == 1,
	};
	local->initial = local->is_assigned_once ? typing_new(lowering) : typing_of(initial);
	local->sole = local->initial->is_leaf ? local->initial : NULL;
	local->may_point = local->initial->may_point;
}

static struct typing *sole_of(struct typing *sole, struct typing *added)
{
	if (!sole || !added->is_leaf)
		return NULL;
	if (!sole->count)
		return added;
	return !added->count || same_c_type(sole->types[0], added->types[0]) ? sole : NULL;
}

void typing_assign(struct lowering *lowering, struct typed_local *local, struct value value)
{
	if (!is_reachable(lowering))
		return;
	local->sole = sole_of(local->sole, typing_of(value));
	local->may_point |= typing_of(value)->may_point;
	if (local->is_assigned_once)
		typing_add(lowering, local->initial, value);
	else
		*map_put_number(&local->by_block, (uintptr_t)lowering->builder.block) =
			typing_of(value);
}

struct typing *typing_read(struct lowering *lowering, struct typed_local *local)
{
	if (local->is_assigned_once || !is_reachable(lowering))
		return local->initial;

	/* Outside loops, every assignment that can come before this has been seen. */
	if (local->sole && !lowering->loop_depth)
		return local->sole;
	return typing_at_end(lowering, local, lowering->builder.block);
}

bool typing_resolve(struct lowering *lowering, struct value value, const struct node *use,
		    struct place *place)
{
	struct typing *typing = typing_of(value);

	follow(lowering, typing);
	if (!typing->is_leaf && !typing->use) {
		typing->use = use;
		if (typing->count == 2)
			report_two_types(lowering, typing);
	}

	struct c_type c_type = typing->types[!typing->types[0].type];

	place->type = c_type.type;
	place->space = c_type.space;
	return c_type.type;
}

u64 typing_hash(struct lowering *lowering, u64 hash, struct value value)
{
	struct typing *typing = typing_of(value);

	if (typing->may_point)
		follow(lowering, typing);
	if (!typing->may_point || typing->count != 1 || !typing->types[0].type)
		return hash_number(hash, 0);

	AUTO_TEXT struct text name = {};

	type_describe(typing->types[0].type, &name);
	return hash_string(hash_number(hash, 1 + typing->types[0].space), text_string(&name));
}
