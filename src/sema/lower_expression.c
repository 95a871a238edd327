/* Lowers expressions to IR. */
#include "sema/lower.h"
#include "syntax/regex.h"

struct value fixed_copy(struct lowering *lowering, struct value value)
{
	struct ir_builder *builder = &lowering->builder;
	struct operand original = value.operand;

	if (value.ownership < VALUE_LOCAL)
		return value;
	if (value.type == TYPE_STRING) {
		value.operand = ir_slot(builder, STRING_PLACE(builder->image->string_size));
		value.ownership = VALUE_OWNED;
		ir_routine(builder, RT_string_copy, value.operand, original);
	} else {
		value.operand = ir_register(builder);
		value.ownership = VALUE_FIXED;
		ir_move(builder, value.operand, original);
	}
	return value;
}

struct value *lower_in_order(struct lowering *lowering, const struct node *const *nodes, u32 count)
{
	struct value *values = arena_array(lowering->builder.arena, struct value, count);
	u32 exposed = 0; /* the first value that a later expression could still change */

	for (u32 i = 0; i < count; i++) {
		while (exposed < i && values[exposed].ownership < VALUE_LOCAL)
			exposed++;
		if (exposed < i &&
		    !is_pure(lowering->compiler, lowering->instance->scope, nodes[i]))
			for (; exposed < i; exposed++)
				values[exposed] = fixed_copy(lowering, values[exposed]);
		if (nodes[i]->kind != NODE_WILDCARD)
			values[i] = lower_expression(lowering, nodes[i]);
	}
	return values;
}

struct value *lower_arguments(struct lowering *lowering, const struct node *node)
{
	struct value *arguments = lower_in_order(lowering, node->children, node->count);

	lowering_at(lowering, node);
	return arguments;
}

void refuse_zero_divisor(struct ir_builder *builder, struct operand divisor)
{
	ir_raise_if(builder, IR_EQUAL, divisor, ir_constant(0), "division by 0");
}

/* BPF has no signed division before Linux 6.6, so magnitudes are divided. */
static struct operand divide(struct ir_builder *builder, enum ir_opcode opcode, struct operand a,
			     struct operand b)
{
	refuse_zero_divisor(builder, b);

	struct operand signs[2], magnitudes[2] = { a, b };

	for (int i = 0; i < 2; i++) {
		signs[i] = ir_binary(builder, IR_SHIFT_SIGNED, magnitudes[i], ir_constant(63));
		magnitudes[i] = ir_binary(builder, IR_XOR, magnitudes[i], signs[i]);
		magnitudes[i] = ir_binary(builder, IR_SUBTRACT, magnitudes[i], signs[i]);
	}

	struct operand result = ir_binary(builder, opcode, magnitudes[0], magnitudes[1]);
	struct operand sign =
		opcode == IR_DIVIDE ? ir_binary(builder, IR_XOR, signs[0], signs[1]) : signs[0];

	return ir_binary(builder, IR_SUBTRACT, ir_binary(builder, IR_XOR, result, sign), sign);
}

static const enum ir_opcode opcodes[] = {
	[OP_ADD] = IR_ADD,
	[OP_SUBTRACT] = IR_SUBTRACT,
	[OP_MULTIPLY] = IR_MULTIPLY,
	[OP_DIVIDE] = IR_DIVIDE,
	[OP_REMAINDER] = IR_REMAINDER,
	[OP_AND] = IR_AND,
	[OP_OR] = IR_OR,
	[OP_XOR] = IR_XOR,
	[OP_SHIFT_LEFT] = IR_SHIFT_LEFT,
	[OP_SHIFT_RIGHT] = IR_SHIFT_SIGNED,
	[OP_SHIFT_RIGHT_UNSIGNED] = IR_SHIFT_RIGHT,
	[OP_EQUAL] = IR_EQUAL,
	[OP_NOT_EQUAL] = IR_NOT_EQUAL,
	[OP_LESS] = IR_LESS,
	[OP_LESS_EQUAL] = IR_LESS_EQUAL,
	[OP_GREATER] = IR_LESS, /* these two swap their operands */
	[OP_GREATER_EQUAL] = IR_LESS_EQUAL,
};

struct operand lower_arithmetic(struct lowering *lowering, enum operator_kind op, struct operand a,
				struct operand b)
{
	if (op == OP_DIVIDE || op == OP_REMAINDER)
		return divide(&lowering->builder, opcodes[op], a, b);
	return ir_binary(&lowering->builder, opcodes[op], a, b);
}

struct comparison {
	enum ir_opcode opcode;
	struct operand a, b;
};

static bool is_comparison(const struct node *node)
{
	return node->kind == NODE_BINARY && node->op >= OP_EQUAL && node->op <= OP_GREATER_EQUAL;
}

/* Two numbers that compare by @op as two strings do. */
static void compare_strings(struct lowering *lowering, enum operator_kind op, struct operand *a,
			    struct operand *b)
{
	struct ir_builder *builder = &lowering->builder;
	const char *left =
		a->kind == IR_LITERAL ? image_literal_text(builder->image, a->value) : NULL;
	const char *right =
		b->kind == IR_LITERAL ? image_literal_text(builder->image, b->value) : NULL;

	if (left && right)
		*a = ir_constant(strcmp(left, right));
	else if (right && !*right)
		*a = string_length(lowering, *a);
	else if (op == OP_EQUAL || op == OP_NOT_EQUAL)
		*a = ir_offset(builder, ir_routine(builder, RT_string_equal, *a, *b), -1);
	else
		*a = ir_routine(builder, RT_string_compare, *a, *b);
	*b = ir_constant(0);
}

static struct comparison lower_comparison(struct lowering *lowering, const struct node *node)
{
	struct value *values = lower_in_order(lowering, node->children, 2);
	struct operand a = values[0].operand, b = values[1].operand;

	if (values[0].type == TYPE_STRING && values[1].type == TYPE_STRING)
		compare_strings(lowering, node->op, &a, &b);
	if (node->op >= OP_GREATER)
		return (struct comparison){ opcodes[node->op], b, a };
	return (struct comparison){ opcodes[node->op], a, b };
}

static bool is_logical(const struct node *node)
{
	return node->kind == NODE_BINARY &&
	       (node->op == OP_LOGICAL_AND || node->op == OP_LOGICAL_OR);
}

void lower_branch(struct lowering *lowering, const struct node *node, bool when,
		  struct ir_block *target)
{
	struct ir_builder *builder = &lowering->builder;
	struct comparison test = { IR_NOT_EQUAL, .b = ir_constant(0) };

	if (map_get_number(&lowering->tested[when], (uintptr_t)node))
		ir_jump(builder, target);
	if (!is_reachable(lowering) || map_get_number(&lowering->tested[!when], (uintptr_t)node))
		return;
	if (node->kind == NODE_UNARY && node->op == OP_NOT) {
		lower_branch(lowering, node->children[0], !when, target);
		return;
	}
	if (is_logical(node)) {
		bool decisive = node->op == OP_LOGICAL_OR;
		struct ir_block *decided = decisive == when ? target : ir_block(builder);

		lower_branch(lowering, node->children[0], decisive, decided);
		lower_branch(lowering, node->children[1], when, target);
		if (decided != target)
			ir_place(builder, decided);
		return;
	}
	if (is_comparison(node))
		test = lower_comparison(lowering, node);
	else
		test.a = lower_expression(lowering, node).operand;
	ir_branch(builder, test.opcode, test.a, test.b, when, target);
}

/* `condition ? then : otherwise`; with no branches, the condition's truth as 1 or 0. */
static struct value lower_choice(struct lowering *lowering, const struct node *condition,
				 const struct node *const *branches)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *otherwise = ir_block(builder), *done = ir_block(builder);
	struct operand chosen = ir_register(builder);
	struct value values[2];
	bool reached[2];

	lower_branch(lowering, condition, false, otherwise);
	for (int i = 0; i < 2; i++) {
		if (i)
			ir_place(builder, otherwise);
		values[i] = branches ? lower_expression(lowering, branches[i]) :
				       number_value(ir_constant(!i));
		reached[i] = is_reachable(lowering);
		ir_move(builder, chosen, values[i].operand);
		ir_jump(builder, done);
	}
	ir_place(builder, done);
	if (!reached[0] || !reached[1])
		return values[!reached[0]];

	struct value value = values[0];

	if (values[0].typing || values[1].typing) {
		value.typing = typing_new(lowering);
		typing_add(lowering, value.typing, values[0]);
		typing_add(lowering, value.typing, values[1]);
	}
	value.operand = chosen;
	value.ownership = MAX(values[0].ownership, values[1].ownership);
	if (value.type != TYPE_STRING || value.ownership == VALUE_OWNED)
		value.ownership = VALUE_FIXED;
	return value;
}

static struct value lower_concatenation(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct value *values = lower_in_order(lowering, node->children, 2), left = values[0];
	struct operand right = values[1].operand;

	if (left.operand.kind == IR_LITERAL && right.kind == IR_LITERAL) {
		AUTO_FREE char *both =
			xasprintf("%s%s", image_literal_text(builder->image, left.operand.value),
				  image_literal_text(builder->image, right.value));

		return literal_value(lowering, both);
	}
	if (left.ownership != VALUE_OWNED)
		left = fixed_copy(lowering, string_value(left.operand, VALUE_LOCAL));
	ir_append(builder, left.operand, right);

	/* What the right side needed lies above the result, and is free again. */
	if (left.operand.kind == IR_SLOT)
		builder->slot_top = left.operand.value + STRING_PLACE(builder->image->string_size);
	return left;
}

struct compiled_regex {
	ref program;
	size_t work_size;
};

static const struct compiled_regex *compile_regex(struct lowering *lowering,
						  const struct node *pattern)
{
	struct compiler *compiler = lowering->compiler;
	struct compiled_regex regex, *known = map_get(&compiler->regexes, pattern->text);
	struct image *image = &compiler->program->image;
	AUTO_TEXT struct text program = {};

	if (known)
		return known;
	if (!regex_compile(pattern->text, image->string_limit, &program, &regex.work_size,
			   &lowering->error)) {
		lowering_error(lowering, pattern, "%s", lowering->error.text);
		return NULL;
	}
	regex.program = image_add(image, program.bytes, program.length);
	return *map_put(&compiler->regexes, pattern->text) =
		       arena_copy(compiler->arena, &regex, sizeof(regex));
}

static struct value lower_match(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct value subject = lower_expression(lowering, node->children[0]);
	const struct compiled_regex *regex = compile_regex(lowering, node->children[1]);

	if (!regex)
		return no_value();

	u32 slot_top = builder->slot_top;
	struct operand matched = ir_routine(
		builder, RT_regex_match, ir_constant((s64)regex->program), subject.operand,
		ir_slot(builder, regex->work_size), lower_match_state(lowering, node).operand);

	builder->slot_top = slot_top;
	return number_value(
		ir_binary(builder, IR_XOR, matched, ir_constant(node->op == OP_NOT_MATCH)));
}

/* The builder answers `x + 0` with x itself, which is then still the local's. */
static struct value derived_from(struct value source, struct operand result)
{
	struct value value = number_value(result);

	if (result.kind == source.operand.kind && result.value == source.operand.value)
		value.ownership = source.ownership;
	return value;
}

static struct value lower_binary(struct lowering *lowering, const struct node *node)
{
	if (is_logical(node))
		return lower_choice(lowering, node, NULL);
	if (node->op == OP_CONCATENATE)
		return lower_concatenation(lowering, node);
	if (node->op == OP_MATCH || node->op == OP_NOT_MATCH)
		return lower_match(lowering, node);
	if (is_comparison(node)) {
		struct comparison test = lower_comparison(lowering, node);

		return number_value(ir_binary(&lowering->builder, test.opcode, test.a, test.b));
	}

	struct value *values = lower_arguments(lowering, node);

	return derived_from(values[0], lower_arithmetic(lowering, node->op, values[0].operand,
							values[1].operand));
}

static struct value lower_unary(struct lowering *lowering, const struct node *node)
{
	struct ir_builder *builder = &lowering->builder;
	struct value value = lower_expression(lowering, node->children[0]);

	if (node->op == OP_NEGATE)
		return number_value(ir_binary(builder, IR_SUBTRACT, ir_constant(0), value.operand));
	if (node->op == OP_NOT)
		return number_value(ir_binary(builder, IR_EQUAL, value.operand, ir_constant(0)));
	if (node->op == OP_COMPLEMENT)
		return number_value(ir_binary(builder, IR_XOR, value.operand, ir_constant(-1)));
	return value;
}

struct value lower_expression(struct lowering *lowering, const struct node *node)
{
	struct builtin builtin;

	if (!is_reachable(lowering) || !lowering_spend(lowering, 1))
		return no_value();
	switch (node->kind) {
	case NODE_NUMBER:
		return number_value(ir_constant(node->number));
	case NODE_STRING:
		return literal_value(lowering, node->text);
	case NODE_NAME:
		return lower_read_variable(lowering, node);
	case NODE_INDEX:
		if (find_array(lowering->compiler, lowering->instance->scope, node))
			return lower_read_variable(lowering, node);
		if (is_operator_for(node->children[0], 'h'))
			return lower_bucket(lowering, node);
		return lower_context(lowering, node);
	case NODE_IN:
		return lower_membership(lowering, node);
	case NODE_UNARY:
		return lower_unary(lowering, node);
	case NODE_BINARY:
		return lower_binary(lowering, node);
	case NODE_TERNARY:
		return lower_choice(lowering, node->children[0], node->children + 1);
	case NODE_ASSIGN:
	case NODE_POSTFIX:
		return lower_assignment(lowering, node);
	case NODE_CALL:
	case NODE_AT:
		return find_builtin(node, &builtin) ? builtin.lower(lowering, node) :
						      lower_call(lowering, node);
	default:
		return lower_context(lowering, node);
	}
}
