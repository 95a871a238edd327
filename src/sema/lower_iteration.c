/* Walks over arrays: foreach, and the slices of `in` and `delete`. */
#include "sema/lower.h"

/* A loop over the entries that match a slice. Its body goes between scan_begin() and scan_end(). */
struct scan {
	struct operand entry;
	s64 link; /* the offset of the next entry's ref */
	struct ir_block *again, *skip, *done;
};

static struct scan scan_begin(struct lowering *lowering, struct operand table, struct operand first,
			      s64 link, const struct value *keys, u32 key_count)
{
	struct ir_builder *builder = &lowering->builder;
	struct scan scan = { ir_register(builder), link, ir_block(builder), ir_block(builder),
			     ir_block(builder) };

	ir_move(builder, scan.entry, first);
	ir_place(builder, scan.again);
	ir_jump_if(builder, IR_EQUAL, scan.entry, ir_constant(0), scan.done);

	u32 given = pass_keys(lowering, keys, key_count);

	if (given)
		ir_jump_if(builder, IR_EQUAL,
			   ir_routine(builder, RT_table_matches, table, scan.entry,
				      ir_constant(given)),
			   ir_constant(0), scan.skip);
	return scan;
}

static struct scan scan_in_order(struct lowering *lowering, struct operand table,
				 const struct value *keys, u32 key_count)
{
	return scan_begin(lowering, table,
			  ir_load(&lowering->builder, table, offsetof(struct table, first)),
			  offsetof(struct entry, next), keys, key_count);
}

static void scan_end(struct lowering *lowering, const struct scan *scan)
{
	struct ir_builder *builder = &lowering->builder;

	ir_place(builder, scan->skip);
	ir_move(builder, scan->entry, ir_load(builder, scan->entry, scan->link));
	ir_jump(builder, scan->again);
	ir_place(builder, scan->done);
}

static bool is_slice(const struct node *node)
{
	for_each_child(key, node)
		if (key->kind == NODE_WILDCARD)
			return true;
	return false;
}

/* The keys of a slice, copied so that the loop's body cannot change them. */
static struct value *lower_slice(struct lowering *lowering, const struct node *node)
{
	struct value *keys = lower_in_order(lowering, node->children + 1, node->count - 1);

	for (u32 i = 0; i + 1 < node->count; i++)
		keys[i] = fixed_copy(lowering, keys[i]);
	return keys;
}

/* Finds the element that @node names, or begins a scan of its slice. Returns its table. */
static struct operand find_elements(struct lowering *lowering, const struct node *node,
				    struct scan *scan)
{
	u32 count = node->count - 1;
	struct value *keys = is_slice(node) ? lower_slice(lowering, node) :
					      lower_in_order(lowering, node->children + 1, count);
	struct operand table = global_place(lowering, variable_of(lowering, node));

	if (is_slice(node))
		*scan = scan_in_order(lowering, table, keys, count);
	else
		scan->entry = find_entry(lowering, variable_of(lowering, node), table, keys);
	return table;
}

struct value lower_membership(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct scan scan = {};

	find_elements(lowering, node, &scan);
	if (is_slice(node)) {
		ir_jump(builder, scan.done);
		scan_end(lowering, &scan);
	}
	return number_value(ir_binary(builder, IR_NOT_EQUAL, scan.entry, ir_constant(0)));
}

void lower_delete_elements(struct lowering *lowering, const struct node *node)
{
	struct scan scan = {};
	struct operand table = find_elements(lowering, node, &scan);

	remove_entry(lowering, variable_of(lowering, node), table, scan.entry);
	if (is_slice(node))
		scan_end(lowering, &scan);
}

enum extractor foreach_extractor(const struct node *foreach)
{
	struct node name = { .kind = NODE_AT, .text = foreach->text };

	return foreach->text ? builtin_detail(&name) : EXTRACT_COUNT;
}

static u64 order_of(const struct node *foreach, const struct variable *array)
{
	s64 by = labs(foreach->number);
	bool descends = foreach->number < 0;

	if (by != SORT_BY_VALUE)
		return ORDER(array->table.key_offsets[by - 1],
			     array->table.string_keys >> (by - 1) & 1 ? ORDER_STRING : ORDER_NUMBER,
			     descends);
	if (array->storage.type == TYPE_STATS)
		return ORDER(offsetof(struct entry, value), foreach_extractor(foreach), descends);
	return ORDER(offsetof(struct entry, value),
		     array->storage.type == TYPE_STRING ? ORDER_STRING : ORDER_NUMBER, descends);
}

/* Each sorting foreach has its own link at the end of the entries, so they can nest. */
static s64 link_of(const struct node *foreach, const struct variable *array)
{
	size_t index = 0;

	while (array->sorts.items[index] != foreach)
		index++;
	return (s64)(array->table.entry_size - (index + 1) * sizeof(ref));
}

/* A register that counts down what is left of the limit; or nothing. */
static struct operand lower_limit(struct lowering *lowering, const struct node *foreach)
{
	struct operand left = {};

	if (foreach->children[FOREACH_LIMIT]) {
		struct value limit = lower_expression(lowering, foreach->children[FOREACH_LIMIT]);

		left = ir_register(&lowering->builder);
		ir_move(&lowering->builder, left, limit.operand);
	}
	return left;
}

static void count_down(struct ir_builder *builder, struct operand left, struct ir_block *done)
{
	if (left.kind) {
		ir_jump_if(builder, IR_LESS_EQUAL, left, ir_constant(0), done);
		ir_move(builder, left, ir_offset(builder, left, -1));
	}
}

static void lower_foreach_bucket(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *again = ir_block(builder), *done = ir_block(builder);
	const struct variable *global =
		variable_of(lowering, node->children[FOREACH_ARRAY]->children[0]);
	struct operand stats = lower_histogram(lowering, node->children[FOREACH_ARRAY]);
	struct operand left = lower_limit(lowering, node), index = ir_register(builder);

	ir_move(builder, index, ir_constant(0));
	ir_place(builder, again);
	ir_branch(builder, IR_LESS, index, ir_constant((s64)global->storage.shape.bucket_count),
		  false, done);
	count_down(builder, left, done);
	assign_to_name(lowering, node->children[FOREACH_KEYS], number_value(index));
	if (node->children[FOREACH_VALUE])
		assign_to_name(lowering, node->children[FOREACH_VALUE],
			       number_value(load_bucket(lowering, stats, index)));
	lower_loop_body(lowering, node, node->children[FOREACH_BODY], done);
	ir_move(builder, index, ir_offset(builder, index, 1));
	ir_jump(builder, again);
	ir_place(builder, done);
}

/* Returns the first entry. */
static struct operand sort(struct ir_builder *builder, struct operand table, s64 link, u64 order)
{
	struct ir_block *again = ir_block(builder);

	ir_routine(builder, RT_sort_begin, table, ir_constant(link), ir_constant((s64)order));
	ir_place(builder, again);

	struct operand first = ir_routine_with(builder, RT_sort_pass, NULL);

	ir_jump_if(builder, IR_EQUAL, first, ir_constant(-1), again);
	return first;
}

void lower_foreach(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	const struct node *source = node->children[FOREACH_ARRAY];

	if (source->kind == NODE_AT) {
		lower_foreach_bucket(lowering, node);
		return;
	}

	struct variable *array = variable_of(lowering, source);
	struct value *keys = source->count ? lower_slice(lowering, source) : NULL;
	struct operand left = lower_limit(lowering, node), table = global_place(lowering, array);
	u32 key_count = keys ? array->key_count : 0;
	struct scan scan;

	if (node->number) {
		s64 link = link_of(node, array);
		struct operand first = sort(builder, table, link, order_of(node, array));

		scan = scan_begin(lowering, table, first, link, keys, key_count);
	} else {
		scan = scan_in_order(lowering, table, keys, key_count);
	}
	count_down(builder, left, scan.done);
	for (int i = 0; i < array->key_count; i++)
		assign_to_name(
			lowering, node->children[FOREACH_KEYS + i],
			value_at(lowering, type_of(&array->keys[i]),
				 ir_offset(builder, scan.entry, array->table.key_offsets[i])));
	if (node->children[FOREACH_VALUE])
		assign_to_name(
			lowering, node->children[FOREACH_VALUE],
			value_at(lowering, array->storage.type,
				 ir_offset(builder, scan.entry, offsetof(struct entry, value))));
	lower_loop_body(lowering, node, node->children[FOREACH_BODY], scan.done);
	scan_end(lowering, &scan);
}
