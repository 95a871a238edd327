#include "output/profile.h"

static const struct profile_frame *frame_of(struct profile *profile, enum profile_layer layer,
					    const char *name)
{
	struct profile_frame *frame = map_get(&profile->frames_by_name[layer], name);

	if (!frame) {
		frame = arena_new(&profile->arena, struct profile_frame);
		*frame = (struct profile_frame){ arena_strdup(&profile->arena, name), layer,
						 profile->frames.count };
		vec_push_in(&profile->arena, &profile->frames, frame);
		*map_put(&profile->frames_by_name[layer], frame->name) = frame;
	}
	return frame;
}

struct profile_node *profile_descend(struct profile *profile, struct profile_node *parent,
				     enum profile_layer layer, const char *name)
{
	const struct profile_frame *frame = frame_of(profile, layer, name);
	void **known = map_put_number(&profile->nodes,
				      hash_number(hash_number(0, (uintptr_t)parent), frame->index));

	if (!*known) {
		struct profile_node *node = *known =
			arena_new(&profile->arena, struct profile_node);

		node->frame = frame;
		node->parent = parent;
		vec_push_in(&profile->arena, &parent->children, node);
	}
	return *known;
}

/* A frame with no symbol is shown as its file, so that all such frames of a file are one. */
static struct profile_node *descend_frame(struct profile *profile, struct profile_node *parent,
					  enum profile_layer layer, const struct named_frame *frame)
{
	struct frame_description found = frame_describe(frame);

	if (found.name || (found.module && found.module[0] == '['))
		return profile_descend(profile, parent, layer, found.name ?: found.module);

	AUTO_FREE char *name = xasprintf("[%s]", found.module ? basename(found.module) : "unknown");

	return profile_descend(profile, parent, layer, name);
}

struct profile_node *profile_descend_trace(struct profile *profile, struct profile_node *node,
					   const struct named_trace *trace)
{
	enum profile_layer layer = trace->space == SPACE_USER ? LAYER_USER : LAYER_KERNEL;

	if (trace->count && trace->ending != ENDING_WHOLE) {
		AUTO_FREE char *name = xasprintf("[cut: %s]", trace_cut_reason(trace->ending));

		node = profile_descend(profile, node, layer, name);
	}
	for (size_t i = trace->count; i--;)
		node = descend_frame(profile, node, layer, &trace->frames[i]);
	return node;
}

void profile_add(struct profile_node *node, u64 weight)
{
	node->own += weight;
	for (; node; node = node->parent)
		node->total += weight;
}

void profile_free(struct profile *profile)
{
	for (size_t i = 0; i < ARRAY_SIZE(profile->frames_by_name); i++)
		map_free(&profile->frames_by_name[i]);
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
	if (node->own) {
		add_folded_path(text, node);
		text_printf(text, " %" PRIu64 "\n", node->own);
	}
}

void profile_write_folded(struct profile *profile, struct text *text)
{
	profile_walk(profile, add_folded_line, text);
}
