/* Turns what a site declares into syntax trees: its filter, its locals and its string variable. */
#include "sema/compiler.h"

/* A node with up to two children. It counts as built-in code. */
static struct node *make(struct compiler *compiler, enum node_kind kind, const struct node *first,
			 const struct node *second)
{
	struct node *node =
		node_new(compiler->arena, kind, (struct span){ .source = compiler->site_source },
			 kind == NODE_IF ? 3 : !!first + !!second);

	if (first)
		node->children[0] = first;
	if (second)
		node->children[1] = second;
	return node;
}

static const struct node *make_named(struct compiler *compiler, enum node_kind kind,
				     const char *name, const struct node *child)
{
	struct node *node = make(compiler, kind, child, NULL);

	node->text = name;
	return node;
}

static const struct node *make_call(struct compiler *compiler, enum tapset_function function,
				    const struct node *argument)
{
	return make_named(compiler, NODE_CALL, tapset_functions[function].name, argument);
}

/* `left op right`, or with no @left only @right. */
static const struct node *join(struct compiler *compiler, const struct node *left,
			       enum operator_kind op, const struct node *right)
{
	if (!left)
		return right;

	struct node *node = make(compiler, NODE_BINARY, left, right);

	node->op = op;
	return node;
}

static const struct node *make_equal(struct compiler *compiler, enum tapset_function function,
				     s64 value)
{
	struct node *number = make(compiler, NODE_NUMBER, NULL, NULL);

	number->number = value;
	return join(compiler, make_call(compiler, function, NULL), OP_EQUAL, number);
}

const struct node *filter_statement(struct compiler *compiler, const struct site_filter *filter,
				    bool is_confined)
{
	const struct node *all = NULL, *any_program = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(filter->tests); i++)
		if (filter->tests[i])
			all = join(compiler, all, OP_LOGICAL_AND,
				   make_call(compiler, filter->tests[i], NULL));
	if (filter->pid)
		all = join(compiler, all, OP_LOGICAL_AND,
			   make_equal(compiler, FUNCTION_PID, filter->pid));
	if (filter->in_target_set)
		all = join(compiler, all, OP_LOGICAL_AND,
			   make_call(compiler, FUNCTION_IS_TARGET, NULL));
	vec_for_each(inode, &filter->programs)
		any_program = join(compiler, any_program, OP_LOGICAL_OR,
				   make_equal(compiler, FUNCTION_EXECUTABLE_INODE, *inode));
	if (any_program)
		all = join(compiler, all, OP_LOGICAL_AND, any_program);
	if (is_confined)
		all = join(compiler, all, OP_LOGICAL_AND,
			   make_call(compiler, FUNCTION_IS_CONFINED, NULL));
	if (!all)
		return NULL;

	struct node *fails = make(compiler, NODE_UNARY, all, NULL);

	fails->op = OP_NOT;
	return make(compiler, NODE_IF, fails, make(compiler, NODE_NEXT, NULL, NULL));
}

u64 hash_filter(u64 hash, const struct site_filter *filter)
{
	hash = hash_bytes(hash, filter->tests, sizeof(filter->tests));
	vec_for_each(inode, &filter->programs)
		hash = hash_number(hash, *inode);
	return hash_number(hash_number(hash, filter->pid), filter->in_target_set);
}

const struct node *local_statement(struct compiler *compiler, const struct site_local *local)
{
	const struct node *name = make_named(compiler, NODE_NAME, local->name, NULL), *value = NULL;

	if (local->variable)
		value = make_named(compiler, NODE_CONTEXT, local->variable, NULL);
	if (local->function)
		value = make_call(compiler, local->function, value);
	value = value ?: make(compiler, NODE_NUMBER, NULL, NULL);
	return make(compiler, NODE_EVALUATE, make(compiler, NODE_ASSIGN, name, value), NULL);
}

static bool is_variable(const struct node *node, const struct site_string *string)
{
	return node->kind == NODE_CONTEXT && streq(node->text, string->name);
}

/* It keeps the script's position, where its errors belong. */
static const struct node *call(struct arena *arena, const struct node *use,
			       enum tapset_function function, const struct node *argument)
{
	struct node *node = node_new(arena, NODE_CALL, use->span, argument != NULL);

	node->text = tapset_functions[function].name;
	node->height = use->height;
	if (argument)
		node->children[0] = argument;
	return node;
}

static const struct node *replace_write(struct arena *arena, const struct node *node,
					const struct site_string *string)
{
	enum tapset_function function = node->op == OP_NONE	   ? string->set :
					node->op == OP_CONCATENATE ? string->append :
								     FUNCTION_NONE;

	if (function)
		return call(arena, node, function,
			    replace_site_string(arena, node->children[1], string));
	semantic_error(node->span, "$%s can only be %s here", string->name,
		       string->set ? "set, with = or .=," : "read");
	return node_new(arena, NODE_NUMBER, node->span, 0);
}

const struct node *replace_site_string(struct arena *arena, const struct node *node,
				       const struct site_string *string)
{
	struct node *copy = NULL;

	if (node->kind == NODE_ASSIGN && is_variable(node->children[0], string))
		return replace_write(arena, node, string);
	if (is_variable(node, string) && string->get)
		return call(arena, node, string->get, NULL);
	if (is_variable(node, string)) {
		semantic_error(node->span, "$%s can only be set here, with = or .=", string->name);
		copy = node_new(arena, NODE_STRING, node->span, 0);
		copy->text = "";
	}
	for (u32 i = 0; i < node->count; i++) {
		const struct node *child =
			node->children[i] ? replace_site_string(arena, node->children[i], string) :
					    NULL;

		if (child == node->children[i])
			continue;
		copy = copy ?: arena_copy(arena, node, sizeof(*node) + node->count * sizeof(child));
		copy->children[i] = child;
	}
	return copy ?: node;
}
