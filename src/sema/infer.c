/*
 * Type inference, by unification in one walk. A function has one type for all of its calls. This is
 * also where a construct that is out of place is refused, so that lowering can trust the tree.
 */
#include "sema/lower.h"

struct checker {
	struct compiler *compiler;
	struct scope *scope;
	unsigned loops; /* around the statement being checked */
};

static struct inference *infer(struct checker *checker, const struct node *node);

static struct inference *root_of(struct inference *inference)
{
	while (inference->same) {
		if (inference->same->same)
			inference->same = inference->same->same;
		inference = inference->same;
	}
	return inference;
}

/* What nothing constrains is a number. */
enum value_type type_of(struct inference *inference)
{
	return root_of(inference)->type ?: TYPE_LONG;
}

static const char *const type_names[] = { "unknown", "long", "string", "stats" };

const char *inferred_name(struct inference *inference)
{
	return type_names[type_of(inference)];
}

static struct inference *known(struct checker *checker, enum value_type type, struct span reason)
{
	return arena_copy(checker->compiler->arena, &(struct inference){ NULL, type, reason },
			  sizeof(struct inference));
}

static void unify(struct inference *wanted, struct inference *given, struct span span)
{
	wanted = root_of(wanted);
	given = root_of(given);
	if (wanted == given)
		return;
	if (!given->type) {
		given->same = wanted;
	} else if (!wanted->type) {
		wanted->same = given;
	} else if (wanted->type != given->type) {
		semantic_error(span, "type mismatch: expected %s but found %s",
			       type_names[wanted->type], type_names[given->type]);
		for (const struct inference *side = wanted; side;
		     side = side == given ? NULL : given)
			if (side->reason.source && !side->reason.source->builtin &&
			    (side->reason.source != span.source ||
			     side->reason.offset != span.offset))
				diag_note(side->reason, "%s was inferred", type_names[side->type]);
	}
}

static void expect(struct checker *checker, const struct node *node, enum value_type type)
{
	struct inference *given = root_of(infer(checker, node));

	if (given->type != type)
		unify(known(checker, type, node->span), given, node->span);
}

static void set_key_count(struct variable *global, int count, struct span span)
{
	if (count > KEY_LIMIT)
		semantic_error(span, "an array has at most %d keys", KEY_LIMIT);
	else if (!count && (global->global->size || global->global->wraps))
		semantic_error(span, "'%s' is declared as an array, and used with no key",
			       global->name);
	else if (global->key_count < 0)
		global->key_count = count;
	else if (global->key_count != count)
		semantic_error(span, "inconsistent arity: '%s' has %d key%s elsewhere, and %d here",
			       global->name, global->key_count, global->key_count == 1 ? "" : "s",
			       count);
}

static struct variable *expect_array(struct checker *checker, const struct node *name,
				     u32 key_count)
{
	struct variable *array = name->kind == NODE_NAME ?
					 find_variable(checker->compiler, checker->scope, name) :
					 NULL;

	if (array && array->global) {
		set_key_count(array, (int)key_count, name->span);
		return array->key_count == (int)key_count ? array : NULL;
	}

	struct near near = { .wanted = array ? array->name : "" };

	if (array && can_advise(checker->compiler, checker->compiler->global_list.count))
		vec_for_each(global, &checker->compiler->global_list)
			if (!(*global)->span.source->builtin)
				near_offer(&near, (*global)->name);
	semantic_error(name->span, "expected an array, which must be declared global%s",
		       near_advice(&near));
	return NULL;
}

/* A NODE_INDEX or a NODE_IN. */
static struct inference *infer_element(struct checker *checker, const struct node *node,
				       bool slices)
{
	struct variable *array = expect_array(checker, node->children[0], node->count - 1);

	for (u32 i = 1; array && i < node->count; i++)
		if (!slices || node->children[i]->kind != NODE_WILDCARD)
			unify(&array->keys[i - 1], infer(checker, node->children[i]),
			      node->children[i]->span);
	return array ? &array->type : known(checker, TYPE_UNKNOWN, node->span);
}

/* A variable or an array's element: the only things that can be assigned or be an aggregate. */
static struct inference *infer_target(struct checker *checker, const struct node *node)
{
	if (node->kind == NODE_NAME) {
		struct variable *variable = find_variable(checker->compiler, checker->scope, node);

		if (variable->global)
			set_key_count(variable, 0, node->span);
		return &variable->type;
	}
	if (node->kind == NODE_INDEX && node->children[0]->kind == NODE_NAME)
		return infer_element(checker, node, false);
	if (node->kind == NODE_CONTEXT || node->kind == NODE_MEMBER || node->kind == NODE_INDEX ||
	    is_operator_for(node, 'p'))
		semantic_error(node->span, "spile never writes to the traced system's variables");
	else
		semantic_error(node->span, "expected a variable or an array's element");
	return known(checker, TYPE_UNKNOWN, node->span);
}

static void expect_aggregate(struct checker *checker, const struct node *node)
{
	if (node->kind == NODE_NAME &&
	    !find_variable(checker->compiler, checker->scope, node)->global)
		semantic_error(node->span, "the aggregate '%s' must be declared global",
			       node->text);
	else
		unify(known(checker, TYPE_STATS, node->span), infer_target(checker, node),
		      node->span);
}

static struct inference *infer_argument(struct checker *checker, const struct node *argument,
					char letter)
{
	if (letter == 'x')
		return infer(checker, argument);
	if (letter == 'a')
		expect_aggregate(checker, argument);
	else if (letter == 'N' && argument->kind != NODE_NUMBER)
		semantic_error(argument->span, "expected a number literal");
	else if (letter == 'T' && argument->kind != NODE_STRING)
		semantic_error(argument->span, "expected a string literal");
	else if (letter == 'S' &&
		 (argument->kind != NODE_NAME ||
		  find_variable(checker->compiler, checker->scope, argument)->global))
		semantic_error(argument->span, "expected a local");
	else
		expect(checker, argument, letter == 'l' || letter == 'N' ? TYPE_LONG : TYPE_STRING);
	return NULL;
}

/* The type of what @site or @session names. */
static enum value_type declared_type(const struct node *node, const struct declaration *table)
{
	struct near near = { .wanted = node->children[0]->text };
	int found = declaration_find(table, near.wanted);

	if (found >= 0)
		return table[found].detail;
	declarations_offer(table, "", &near);
	semantic_error(node->children[0]->span, "@%s has no \"%s\"%s", node->text, near.wanted,
		       near_advice(&near));
	return TYPE_UNKNOWN;
}

static struct inference *infer_builtin(struct checker *checker, const struct node *node,
				       const struct builtin *builtin)
{
	const char *letter = builtin->signature;
	struct inference *passed = NULL;
	bool enough = false;
	u32 count = 0;

	for (; *letter != ':'; letter++) {
		if (*letter == '|')
			enough = count <= node->count;
		else if (!strchr("fco", *letter) && count++ < node->count)
			passed = infer_argument(checker, node->children[count - 1], *letter);
	}
	if (node->count > count || (node->count < count && !enough))
		semantic_error(node->span, "wrong number of arguments for %s%s",
			       node->kind == NODE_AT ? "@" : "", node->text);
	if (letter[1] == 'x' && passed)
		return passed;
	if (letter[1] == '?' && node->count && node->children[0]->kind == NODE_STRING)
		return known(checker,
			     declared_type(node, builtin->lower == lower_session_fact ?
							 session_facts :
							 site_constants),
			     node->span);
	return known(checker, letter[1] == 'o' ? TYPE_STRING : TYPE_LONG, node->span);
}

static bool infer_histogram(struct checker *checker, const struct node *node)
{
	struct builtin builtin;

	return is_operator_for(node, 'h') && find_builtin(node, &builtin) &&
	       infer_builtin(checker, node, &builtin);
}

static void infer_format(struct checker *checker, const struct node *call)
{
	struct format format = {};
	struct error error;
	u32 next = 1;

	if (!format_parse(checker->compiler->arena, call->children[0]->text, &format, &error)) {
		semantic_error(call->children[0]->span, "%s", error.text);
		return;
	}
	vec_for_each(piece, &format.pieces)
		for (u32 left = format_value_count(piece); left; left--, next++)
			if (next < call->count)
				expect(checker, call->children[next],
				       left == 1 && piece->conversion == 's' ? TYPE_STRING :
									       TYPE_LONG);
	if (next != call->count)
		semantic_error(call->span, "the format takes %u argument%s, not %u", next - 1,
			       next == 2 ? "" : "s", call->count - 1);
}

static void infer_print(struct checker *checker, const struct node *call,
			const struct print_call *print)
{
	if ((print->formatted || print->delimited) &&
	    (!call->count || call->children[0]->kind != NODE_STRING)) {
		semantic_error(call->count ? call->children[0]->span : call->span,
			       "the %s of %s must be a string literal",
			       print->formatted ? "format" : "delimiter", call->text);
		return;
	}
	if (print->formatted)
		infer_format(checker, call);
	else if (call->count != 1 || !infer_histogram(checker, call->children[0]))
		for_each_child(argument, call)
			infer(checker, argument);
}

static struct inference *infer_call(struct checker *checker, const struct node *call)
{
	struct print_call print;
	struct builtin builtin;

	if (find_print(call, &print)) {
		infer_print(checker, call, &print);
		return known(checker, print.to_string ? TYPE_STRING : TYPE_LONG, call->span);
	}
	if (find_builtin(call, &builtin))
		return infer_builtin(checker, call, &builtin);

	struct callee *callee = find_callee(checker->compiler, call);

	if (!callee)
		return known(checker, TYPE_UNKNOWN, call->span);
	for (u32 i = 0; i < call->count; i++) {
		struct inference *argument = infer(checker, call->children[i]);

		vec_for_each(overload, &callee->overloads)
			unify(&(*overload)->locals.items[i]->type, argument,
			      call->children[i]->span);
	}
	vec_for_each(overload, &callee->overloads)
		unify(&callee->overloads.items[0]->result, &(*overload)->result, call->span);
	return &callee->overloads.items[0]->result;
}

static struct inference *infer_operator(struct checker *checker, const struct node *node)
{
	struct near near = { .wanted = node->text };
	struct builtin builtin;

	if (is_operator_for(node, 'h')) {
		semantic_error(node->span,
			       "a histogram can only be printed alone, indexed or iterated");
	} else if (find_builtin(node, &builtin)) {
		return infer_builtin(checker, node, &builtin);
	} else {
		offer_builtins(NODE_AT, &near);
		library_offer(checker->compiler->options->environment->library, DEFINES_MACRO,
			      &near);
		semantic_error(node->span, "unknown operator or macro @%s%s", node->text,
			       near_advice(&near));
	}
	return known(checker, TYPE_UNKNOWN, node->span);
}

static struct inference *infer_assignment(struct checker *checker, const struct node *node)
{
	const struct node *target = node->children[0];
	enum value_type type = node->op == OP_CONCATENATE ? TYPE_STRING : TYPE_LONG;

	if (node->op == OP_SAMPLE) {
		expect_aggregate(checker, target);
		expect(checker, node->children[1], TYPE_LONG);
		return known(checker, TYPE_LONG, node->span);
	}

	struct inference *inference = infer_target(checker, target);

	if (node->op == OP_NONE) {
		unify(inference, infer(checker, node->children[1]), node->children[1]->span);
		if (target->kind == NODE_NAME)
			find_variable(checker->compiler, checker->scope, target)->is_assigned =
				true;
		return inference;
	}
	unify(known(checker, type, node->span), inference, target->span);
	if (node->kind == NODE_ASSIGN)
		expect(checker, node->children[1], type);
	return inference;
}

static struct inference *infer_binary(struct checker *checker, const struct node *node)
{
	const struct node *left = node->children[0], *right = node->children[1];
	bool on_strings =
		node->op == OP_CONCATENATE || node->op == OP_MATCH || node->op == OP_NOT_MATCH;

	if (node->op >= OP_EQUAL && node->op <= OP_GREATER_EQUAL) {
		struct inference *first = infer(checker, left);

		unify(first, infer(checker, right), right->span);
	} else {
		expect(checker, left, on_strings ? TYPE_STRING : TYPE_LONG);
		expect(checker, right, on_strings ? TYPE_STRING : TYPE_LONG);
	}
	return known(checker, node->op == OP_CONCATENATE ? TYPE_STRING : TYPE_LONG, node->span);
}

static struct inference *infer_index(struct checker *checker, const struct node *node)
{
	const struct node *base = node->children[0];

	/* A local can be indexed only as a pointer, so something must have assigned it. */
	if (base->kind == NODE_NAME) {
		struct variable *variable = find_variable(checker->compiler, checker->scope, base);
		enum value_type type = root_of(&variable->type)->type;
		bool is_given = variable->is_assigned || variable->is_parameter;

		if (variable->global || node->count != 2 || (type ? type != TYPE_LONG : !is_given))
			return infer_element(checker, node, false);
	}
	if (!infer_histogram(checker, base))
		expect(checker, base, TYPE_LONG);
	if (node->count != 2)
		semantic_error(node->span, "expected one index");
	else
		expect(checker, node->children[1], TYPE_LONG);
	return known(checker, TYPE_LONG, node->span);
}

static struct inference *infer(struct checker *checker, const struct node *node)
{
	struct inference *inference;

	switch (node->kind) {
	case NODE_STRING:
		return known(checker, TYPE_STRING, node->span);
	case NODE_NAME:
		return infer_target(checker, node);
	case NODE_INDEX:
		return infer_index(checker, node);
	case NODE_BINARY:
		return infer_binary(checker, node);
	case NODE_ASSIGN:
	case NODE_POSTFIX:
		return infer_assignment(checker, node);
	case NODE_CALL:
		return infer_call(checker, node);
	case NODE_AT:
		return infer_operator(checker, node);
	case NODE_CONTEXT:
		return known(checker, node->text[0] == '$' ? TYPE_STRING : TYPE_LONG, node->span);
	case NODE_PRETTY:
		infer(checker, node->children[0]);
		return known(checker, TYPE_STRING, node->span);
	case NODE_TERNARY:
		expect(checker, node->children[0], TYPE_LONG);
		inference = infer(checker, node->children[1]);
		unify(inference, infer(checker, node->children[2]), node->children[2]->span);
		return inference;
	case NODE_IN:
		infer_element(checker, node, true);
		break;
	case NODE_WILDCARD:
		semantic_error(node->span, "a wildcard key belongs in `in`, `delete` or `foreach`");
		break;
	default:
		for_each_child(child, node)
			expect(checker, child, TYPE_LONG);
	}
	return known(checker, TYPE_LONG, node->span);
}

static void infer_foreach(struct checker *checker, const struct node *node)
{
	const struct node *source = node->children[FOREACH_ARRAY],
			  *value = node->children[FOREACH_VALUE];
	u32 key_count = node->count - FOREACH_KEYS;

	if (node->children[FOREACH_LIMIT])
		expect(checker, node->children[FOREACH_LIMIT], TYPE_LONG);
	if (infer_histogram(checker, source)) {
		if (key_count != 1 || node->number)
			semantic_error(node->span,
				       "a histogram's buckets have one key, and one order");
		expect(checker, node->children[FOREACH_KEYS], TYPE_LONG);
		if (value)
			expect(checker, value, TYPE_LONG);
		return;
	}
	if (source->kind == NODE_INDEX) {
		infer_element(checker, source, true);
		source = source->children[0];
	}

	struct variable *array = expect_array(checker, source, key_count);

	for (u32 i = 0; array && i < key_count; i++)
		unify(&array->keys[i], infer(checker, node->children[FOREACH_KEYS + i]),
		      node->children[FOREACH_KEYS + i]->span);
	if (array && value)
		unify(&array->type, infer(checker, value), value->span);
	if (array && node->text)
		unify(known(checker, TYPE_STATS, source->span), &array->type, source->span);
}

static void infer_parts(struct checker *checker, const struct node *node)
{
	if (!node->count)
		return;

	const struct node *first = node->children[0];

	if (node->kind == NODE_EVALUATE) {
		infer(checker, first);
	} else if (node->kind == NODE_IF) {
		expect(checker, first, TYPE_LONG);
	} else if (node->kind == NODE_FOR) {
		for (int i = 0; i < 3; i++)
			if (node->children[i] && i == 1)
				expect(checker, node->children[i], TYPE_LONG);
			else if (node->children[i])
				infer(checker, node->children[i]);
	} else if (node->kind == NODE_FOREACH) {
		infer_foreach(checker, node);
	} else if (node->kind == NODE_RETURN && first) {
		unify(&checker->scope->result, infer(checker, first), first->span);
	} else if (node->kind == NODE_DELETE && first->kind == NODE_INDEX) {
		infer_element(checker, first, true);
	} else if (node->kind == NODE_DELETE && first->kind != NODE_NAME) {
		infer_target(checker, first);
	} else if (node->kind == NODE_TRY && node->children[1]) {
		expect(checker, node->children[1], TYPE_STRING);
	}
}

static void infer_statement(struct checker *checker, const struct node *node)
{
	bool is_loop = node->kind == NODE_FOR || node->kind == NODE_FOREACH;

	if (!is_live(checker->scope, node))
		return;
	if ((node->kind == NODE_BREAK || node->kind == NODE_CONTINUE) && !checker->loops)
		semantic_error(node->span, "break and continue belong in a loop");
	else if (node->kind == NODE_RETURN && !checker->scope->function)
		semantic_error(node->span, "return belongs in a function; a probe ends with next");
	else
		infer_parts(checker, node);
	checker->loops += is_loop;
	for_each_child(child, node)
		if (child->kind >= NODE_BLOCK)
			infer_statement(checker, child);
	checker->loops -= is_loop;
}

void infer_scope(struct compiler *compiler, struct scope *scope)
{
	struct checker checker = { .compiler = compiler, .scope = scope };

	vec_for_each(statement, &scope->statements)
		infer_statement(&checker, *statement);
}
