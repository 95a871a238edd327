/* What is extracted from aggregates: @count, @sum and the like, and the buckets of histograms. */
#include "sema/lower.h"

static void refuse_empty(struct lowering *lowering, const struct node *node, struct operand stats)
{
	struct ir_builder *builder = &lowering->builder;

	lowering_at(lowering, node);
	ir_raise_if(builder, IR_EQUAL, ir_load(builder, stats, offsetof(struct stats, count)),
		    ir_constant(0), "empty aggregate");
}

static void refuse_excess(struct lowering *lowering, const struct node *node, struct operand excess)
{
	AUTO_FREE char *message =
		xasprintf("@%s overflow: the result does not fit in 64 bits", node->text);

	lowering_at(lowering, node);
	ir_raise_if(&lowering->builder, IR_NOT_EQUAL, excess, ir_constant(0), message);
}

struct value lower_extractor(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	enum extractor extractor = builtin_detail(node);
	struct operand stats = lower_lookup(lowering, node->children[0]);

	if (extractor == EXTRACT_COUNT)
		return number_value(ir_load(builder, stats, offsetof(struct stats, count)));
	if (extractor == EXTRACT_SUM) {
		refuse_excess(lowering, node,
			      ir_load(builder, stats, offsetof(struct stats, sum_excess)));
		return number_value(ir_load(builder, stats, offsetof(struct stats, sum)));
	}
	refuse_empty(lowering, node, stats);
	if (extractor == EXTRACT_VARIANCE)
		refuse_excess(lowering, node,
			      ir_routine(builder, RT_stats_get, stats,
					 ir_constant(EXTRACT_VARIANCE + EXTRACT_EXCESS)));
	return number_value(ir_routine(builder, RT_stats_get, stats, ir_constant(extractor)));
}

struct operand lower_histogram(struct lowering *lowering, const struct node *node)
{
	struct operand stats = lower_lookup(lowering, node->children[0]);

	refuse_empty(lowering, node, stats);
	return stats;
}

struct operand load_bucket(struct lowering *lowering, struct operand stats, struct operand index)
{
	struct ir_builder *builder = &lowering->builder;
	struct operand offset = ir_binary(builder, IR_MULTIPLY, index, ir_constant(sizeof(u64)));

	return ir_load(builder, ir_binary(builder, IR_ADD, offset, stats),
		       offsetof(struct stats, buckets));
}

struct value lower_bucket(struct lowering *lowering, const struct node *node)
{
	struct value index = fixed_copy(lowering, lower_expression(lowering, node->children[1]));
	const struct variable *global = variable_of(lowering, node->children[0]->children[0]);
	struct operand stats = lower_histogram(lowering, node->children[0]);

	ir_raise_if(&lowering->builder, IR_BELOW_EQUAL,
		    ir_constant((s64)global->storage.shape.bucket_count), index.operand,
		    "histogram index out of range");
	return number_value(load_bucket(lowering, stats, index.operand));
}

struct value lower_percentile(struct lowering *lowering, const struct node *node)
{
	struct value percent = fixed_copy(lowering, lower_expression(lowering, node->children[1]));
	const struct stats_shape *shape = &variable_of(lowering, node->children[0])->storage.shape;
	struct operand stats = lower_histogram(lowering, node);
	struct ir_builder *builder = &lowering->builder;
	s64 first = (s64)(sizeof(struct stats) + shape->bucket_count * sizeof(u64));

	ir_raise_if(builder, IR_BELOW, ir_constant(100), percent.operand,
		    "a percentile is from 0 to 100");
	return number_value(ir_routine(builder, RT_stats_percentile, stats,
				       ir_binary(builder, IR_ADD, stats, ir_constant(first)),
				       percent.operand));
}
