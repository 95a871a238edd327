/* Turns the uses of a site's string variable, such as procfs's $value, into calls to a tapset. */
#include "sema/compiler.h"

static bool is_variable(const struct node *node, const struct site_string *string)
{
	return node->kind == NODE_CONTEXT && streq(node->text, string->name);
}

static const struct node *call(struct arena *arena, const struct node *use, const char *function,
			       const struct node *argument)
{
	struct node *node = node_new(arena, NODE_CALL, use->span, argument != NULL);

	node->text = function;
	node->height = use->height;
	if (argument)
		node->children[0] = argument;
	return node;
}

static const struct node *replace_write(struct arena *arena, const struct node *node,
					const struct site_string *string)
{
	const char *function = node->op == OP_NONE	  ? string->set :
			       node->op == OP_CONCATENATE ? string->append :
							    NULL;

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
