#include "embedded/c.h"

enum {
	TURN_LIMIT = 200000 /* of all the loops in one call */
};

/* A loop, or a switch, which becomes a loop that goes round once. */
struct c_breakable {
	struct c_breakable *outer;
	bool is_switch;
	const struct node *continues; /* of a switch: is set if the loop around it is to go on */
};

static const struct node *statement(struct c_unit *unit);

static const struct node *block_of(struct c_unit *unit, const struct c_nodes *statements)
{
	return c_node_of(unit, NODE_BLOCK, statements->items, statements->count);
}

static const struct node *plain(struct c_unit *unit, enum node_kind kind)
{
	return c_node_of(unit, kind, NULL, 0);
}

static const struct node *assignment(struct c_unit *unit, const struct node *name,
				     const struct node *value)
{
	return c_node(unit, NODE_EVALUATE, c_set(unit, name, value));
}

static const struct node *for_effect(struct c_unit *unit)
{
	return c_convert(unit, c_expression(unit), &type_void).node;
}

static const struct node *condition(struct c_unit *unit)
{
	const struct node *node;

	c_expect(unit, "(");
	node = c_scalar(unit, c_expression(unit));
	c_expect(unit, ")");
	return node;
}

static void add_item(struct c_unit *unit, struct c_nodes *out)
{
	const struct c_token *next = unit->token + (unit->token->kind != C_END);

	if (c_sees_type(unit, unit->token) ||
	    (unit->token->kind == C_NAME && next->kind == C_NAME &&
	     ends_with(unit->token->text, "_t")))
		c_local_declaration(unit, out);
	else
		vec_push_in(unit->arena, out, statement(unit));
}

static const struct node *items(struct c_unit *unit)
{
	struct c_symbol *outer = unit->symbols;
	struct c_nodes out = {};

	while (unit->token->kind && !c_sees(unit, "}"))
		add_item(unit, &out);
	unit->symbols = outer;
	return block_of(unit, &out);
}

/* As in SystemTap, MAXACTION does not count the loops of C. They have a limit of their own. */
static const struct node *loop_of(struct c_unit *unit, const struct node *start,
				  const struct node *test, const struct node *step,
				  const struct node *body)
{
	struct node *loop = c_node(unit, NODE_FOR, start, test, step, body);

	loop->in_builtin_macro = true;
	return loop;
}

static const struct node *loop_body(struct c_unit *unit)
{
	struct c_function *function = unit->function;
	struct c_breakable loop = { function->breakable, .is_switch = false };
	const struct node *body, *count;

	if (!function->turns) {
		function->turns = c_local(unit, "turns");
		vec_push_in(unit->arena, &function->prologue,
			    assignment(unit, function->turns, c_number(unit, TURN_LIMIT)));
	}
	count = assignment(unit, function->turns, c_call(unit, "__c_turn", function->turns));
	function->breakable = &loop;
	body = statement(unit);
	function->breakable = loop.outer;
	return c_node(unit, NODE_BLOCK, count, body);
}

static const struct node *for_statement(struct c_unit *unit)
{
	struct c_symbol *outer = unit->symbols;
	const struct node *test, *step;
	struct c_nodes out = {};

	c_expect(unit, "(");
	add_item(unit, &out);
	test = c_sees(unit, ";") ? NULL : c_scalar(unit, c_expression(unit));
	c_expect(unit, ";");
	step = c_sees(unit, ")") ? NULL : for_effect(unit);
	c_expect(unit, ")");
	vec_push_in(unit->arena, &out, loop_of(unit, NULL, test, step, loop_body(unit)));
	unit->symbols = outer;
	return block_of(unit, &out);
}

static const struct node *do_statement(struct c_unit *unit)
{
	const struct node *again = c_local(unit, "again"), *body = loop_body(unit), *test;

	c_expect(unit, "while");
	test = condition(unit);
	c_expect(unit, ";");
	return loop_of(unit, c_set(unit, again, c_number(unit, 1)), again, c_set(unit, again, test),
		       body);
}

static const struct node *continue_statement(struct c_unit *unit, struct c_breakable *inner)
{
	if (!inner)
		c_fail(unit, "this is in no loop");
	if (!inner->is_switch)
		return plain(unit, NODE_CONTINUE);
	inner->continues = inner->continues ?: c_local(unit, "continues");
	return c_node(unit, NODE_BLOCK, assignment(unit, inner->continues, c_number(unit, 1)),
		      plain(unit, NODE_BREAK));
}

/* Each label gets a number, and a statement runs if the chosen label comes no later than it. */
static void read_cases(struct c_unit *unit, struct c_value subject, const struct node *chosen,
		       struct c_nodes *choice, struct c_nodes *body)
{
	const struct node *none = choice->items[1];

	for (s64 label = 0; !c_accept(unit, "}"); label++) {
		const struct node *number = c_number(unit, label), *test;
		struct c_nodes part = {};

		if (c_accept(unit, "case")) {
			test = c_convert(
				       unit,
				       c_number_value(&type_long, c_number(unit, c_constant(unit))),
				       subject.type)
				       .node;
			vec_push_in(unit->arena, choice,
				    c_node(unit, NODE_IF,
					   c_binary(unit, OP_EQUAL, subject.node, test),
					   assignment(unit, chosen, number), NULL));
		} else {
			c_expect(unit, "default");
			none = assignment(unit, chosen, number);
		}
		c_expect(unit, ":");
		while (!c_sees(unit, "case") && !c_sees(unit, "default") && !c_sees(unit, "}"))
			add_item(unit, &part);
		vec_push_in(unit->arena, body,
			    c_node(unit, NODE_IF, c_binary(unit, OP_LESS_EQUAL, chosen, number),
				   block_of(unit, &part), NULL));
	}
	choice->items[1] = none;
}

static const struct node *switch_statement(struct c_unit *unit)
{
	struct c_breakable own = { unit->function->breakable, .is_switch = true };
	const struct node *chosen = c_local(unit, "label"), *copy = c_local(unit, "subject");
	struct c_symbol *outer = unit->symbols;
	struct c_nodes out = {}, body = {};
	struct c_value subject;

	c_expect(unit, "(");
	subject = c_operate(unit, OP_ADD, c_expression(unit),
			    c_number_value(&type_int, c_number(unit, 0)));
	c_expect(unit, ")");
	c_expect(unit, "{");
	vec_push_in(unit->arena, &out, assignment(unit, copy, subject.node));
	vec_push_in(unit->arena, &out, assignment(unit, chosen, c_number(unit, INT64_MAX)));
	subject.node = copy;
	unit->function->breakable = &own;
	read_cases(unit, subject, chosen, &out, &body);
	unit->function->breakable = own.outer;
	unit->symbols = outer;

	vec_push_in(unit->arena, &body, plain(unit, NODE_BREAK));
	vec_push_in(unit->arena, &out,
		    loop_of(unit,
			    own.continues ? c_set(unit, own.continues, c_number(unit, 0)) : NULL,
			    NULL, NULL, block_of(unit, &body)));
	if (own.continues)
		vec_push_in(unit->arena, &out,
			    c_node(unit, NODE_IF, own.continues,
				   continue_statement(unit, own.outer), NULL));
	return block_of(unit, &out);
}

static const struct node *return_statement(struct c_unit *unit, bool has_value)
{
	struct c_function *function = unit->function;
	struct c_value value = c_number_value(&type_int, c_number(unit, 0));

	if (function->is_of_script && has_value)
		c_fail(unit,
		       "a script's function gives its result by STAP_RETURN or STAP_RETVALUE");
	if (function->is_of_script)
		return c_node(unit, NODE_RETURN, function->own_result);
	if (has_value)
		value = c_convert(unit, c_expression(unit), function->result);
	function->returns_own |= value.is_own;
	return c_node(unit, NODE_RETURN, value.node);
}

static const struct node *simple_statement(struct c_unit *unit)
{
	if (c_sees(unit, "goto") ||
	    (unit->token->kind == C_NAME && c_token_is(unit->token + 1, ":")))
		c_fail(unit, "spile's C has no goto or labels; use if, break or return");
	if (c_sees(unit, "asm") || c_sees(unit, "__asm__"))
		c_fail(unit, "a handler cannot run assembly");
	if (c_accept(unit, "return"))
		return return_statement(unit, !c_sees(unit, ";"));
	if (c_accept(unit, "continue"))
		return continue_statement(unit, unit->function->breakable);
	if (c_sees(unit, "break") && !unit->function->breakable)
		c_fail(unit, "this is in no loop");
	if (c_accept(unit, "break"))
		return plain(unit, NODE_BREAK);
	return c_sees(unit, ";") ? plain(unit, NODE_BLOCK) :
				   c_node(unit, NODE_EVALUATE, for_effect(unit));
}

static const struct node *statement(struct c_unit *unit)
{
	const struct node *node, *test;

	c_enter(unit);
	if (c_accept(unit, "{")) {
		node = items(unit);
		c_expect(unit, "}");
	} else if (c_accept(unit, "if")) {
		test = condition(unit);
		node = statement(unit);
		node = c_node(unit, NODE_IF, test, node,
			      c_accept(unit, "else") ? statement(unit) : NULL);
	} else if (c_accept(unit, "while")) {
		test = condition(unit);
		node = loop_of(unit, NULL, test, NULL, loop_body(unit));
	} else if (c_accept(unit, "for")) {
		node = for_statement(unit);
	} else if (c_accept(unit, "do")) {
		node = do_statement(unit);
	} else if (c_accept(unit, "switch")) {
		node = switch_statement(unit);
	} else {
		node = simple_statement(unit);
		c_expect(unit, ";");
	}
	c_leave(unit);
	return node;
}

/* It errs towards too many, which only makes those variables slower. */
void c_begin_function(struct c_unit *unit, struct c_function *function, const struct c_token *body)
{
	const struct c_token *end = function->is_of_script ? NULL : c_skip(body);

	function->addressed.arena = unit->arena;
	unit->function = function;
	for (const struct c_token *token = body, *name, *after; token->kind && token != end;
	     token++) {
		if (!c_token_is(token, "&") ||
		    (token > body &&
		     (token[-1].kind == C_NUMBER || c_token_is(token - 1, "]") ||
		      (token[-1].kind == C_NAME && !c_token_is(token - 1, "return")))))
			continue;
		for (name = token + 1; c_token_is(name, "(");)
			name++;
		after = name + (name->kind == C_NAME);
		for (const struct c_token *open = token + 1; open < name && c_token_is(after, ")");
		     open++)
			after++;
		if (name->kind == C_NAME && !c_token_is(after, "->") && !c_token_is(after, "["))
			*map_put(&function->addressed, name->text) = function;
		token = name - 1;
	}
}

const struct node *c_function_body(struct c_unit *unit)
{
	const struct node *body = items(unit), *end = return_statement(unit, false);

	return c_node(unit, NODE_BLOCK, block_of(unit, &unit->function->prologue), body, end);
}
