#include "output/profile.h"

struct profile_node *profile_descend_by_key(struct profile *profile, struct profile_node *parent,
					    u64 key, struct profile_frame **frame)
{
	void **known = map_put_number(&profile->frames_by_key, key);

	if (!*known) {
		*known = *frame = arena_new(&profile->arena, struct profile_frame);
		(*frame)->index = profile->frames.count;
		vec_push_in(&profile->arena, &profile->frames, *frame);
	}
	*frame = *known;
	known = map_put_number(&profile->nodes, hash_number(key, (uintptr_t)parent));
	if (!*known) {
		struct profile_node *node = *known =
			arena_new(&profile->arena, struct profile_node);

		node->frame = *frame;
		node->parent = parent;
		vec_push_in(&profile->arena, &parent->children, node);
	}
	return *known;
}

struct profile_node *profile_descend(struct profile *profile, struct profile_node *parent,
				     enum profile_layer layer, const char *name)
{
	struct profile_frame *frame;
	struct profile_node *node =
		profile_descend_by_key(profile, parent, hash_string(layer, name), &frame);

	if (!frame->name) {
		frame->name = arena_strdup(&profile->arena, name);
		frame->layer = layer;
	}
	return node;
}

void profile_add(struct profile_node *node, u64 weight)
{
	node->weight.own += weight;
	for (; node; node = node->parent)
		node->weight.total += weight;
}

void profile_add_before(struct profile_node *node, u64 weight)
{
	node->before.own += weight;
	for (; node; node = node->parent)
		node->before.total += weight;
}

void profile_free(struct profile *profile)
{
	map_free(&profile->frames_by_key);
	map_free(&profile->nodes);
	arena_free(&profile->arena);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct profile_frame *a = (*(struct profile_node *const *)left)->frame;
	const struct profile_frame *b = (*(struct profile_node *const *)right)->frame;

	return strcmp(a->name, b->name) ?: (int)a->layer - (int)b->layer;
}

static void walk_children(struct profile_node *node, u32 depth, profile_visitor *visit, void *data)
{
	vec_sort(&node->children, compare_nodes);
	vec_for_each(child, &node->children) {
		visit(data, *child, depth);
		walk_children(*child, depth + 1, visit, data);
	}
}

void profile_walk(struct profile *profile, profile_visitor *visit, void *data)
{
	walk_children(&profile->root, 0, visit, data);
}

/* The format has no escapes, and Java and Rust have semicolons in their names. */
static void add_folded_path(struct text *text, const struct profile_node *node)
{
	if (node->parent->frame) {
		add_folded_path(text, node->parent);
		text_add_char(text, ';');
	}
	for (const char *at = node->frame->name; *at; at++)
		text_add_char(text, (char)(*at == ';' ? ':' : *at));
}

static void add_folded_line(void *text, const struct profile_node *node, u32 depth UNUSED)
{
	if (node->weight.own) {
		add_folded_path(text, node);
		text_printf(text, " %" PRIu64 "\n", node->weight.own);
	}
}

static void add_compared_line(void *text, const struct profile_node *node, u32 depth UNUSED)
{
	if (node->before.own || node->weight.own) {
		add_folded_path(text, node);
		text_printf(text, " %" PRIu64 " %" PRIu64 "\n", node->before.own, node->weight.own);
	}
}

void profile_write_folded(struct profile *profile, struct text *text)
{
	profile_walk(profile, profile->heading.is_comparison ? add_compared_line : add_folded_line,
		     text);
}
