#include "output/profile.h"

enum {
	LATE_FRAME_LIMIT = 1 << 18
};

struct late_frame {
	struct named_frame frame;
	struct trace_origin origin;
};

static const struct profile_frame *frame_of(struct profile *profile, enum profile_layer layer,
					    const char *name)
{
	struct profile_frame *frame = map_get(&profile->frames_by_name[layer], name);

	if (!frame) {
		frame = arena_new(&profile->arena, struct profile_frame);
		*frame = (struct profile_frame){ arena_strdup(&profile->arena, name), layer,
						 .index = profile->frames.count };
		vec_push_in(&profile->arena, &profile->frames, frame);
		*map_put(&profile->frames_by_name[layer], frame->name) = frame;
	}
	return frame;
}

static struct profile_node *descend(struct profile *profile, struct profile_node *parent,
				    const struct profile_frame *frame)
{
	void **known = map_put_number(
		&profile->nodes, hash_number(hash_number(0, (uintptr_t)parent), (uintptr_t)frame));

	if (!*known) {
		struct profile_node *node = *known =
			arena_new(&profile->arena, struct profile_node);

		node->frame = frame;
		node->parent = parent;
		vec_push_in(&profile->arena, &parent->children, node);
	}
	return *known;
}

struct profile_node *profile_descend(struct profile *profile, struct profile_node *parent,
				     enum profile_layer layer, const char *name)
{
	return descend(profile, parent, frame_of(profile, layer, name));
}

/* A frame with no symbol is shown as its file, so that all such frames of a file are one. */
static const struct profile_frame *shown_as(struct profile *profile, enum profile_layer layer,
					    const struct named_frame *frame)
{
	struct frame_description found = frame_describe(frame);

	if (found.name || (found.module && found.module[0] == '['))
		return frame_of(profile, frame->vm ? LAYER_VM : layer, found.name ?: found.module);

	AUTO_FREE char *name = xasprintf("[%s]", found.module ? basename(found.module) : "unknown");

	return frame_of(profile, layer, name);
}

/* Generated code with no name is kept apart by address until the end, when it may have one. */
static const struct profile_frame *keep_apart(struct profile *profile,
					      const struct named_trace *trace,
					      const struct named_frame *frame)
{
	const struct profile_frame *shown = shown_as(profile, LAYER_USER, frame);
	u64 key = hash_number(hash_number(0, trace->origin.pid), frame->address);
	struct profile_frame *own = map_get_number(&profile->late_frames, key);

	if (own || profile->late_frames.count == LATE_FRAME_LIMIT)
		return own ?: shown;

	struct late_frame late = { { frame->address, .flags = frame->flags }, trace->origin };

	own = arena_copy(&profile->arena, shown, sizeof(*shown));
	own->late = arena_copy(&profile->arena, &late, sizeof(late));
	return *map_put_number(&profile->late_frames, key) = own;
}

struct profile_node *profile_descend_trace(struct profile *profile, struct profile_node *node,
					   const struct named_trace *trace)
{
	enum profile_layer layer = trace->space == SPACE_USER ? LAYER_USER : LAYER_KERNEL;

	if (trace->count && trace->ending != ENDING_WHOLE) {
		AUTO_FREE char *name = xasprintf("[cut: %s]", trace_cut_reason(trace->ending));

		node = profile_descend(profile, node, layer, name);
	}
	for (size_t i = trace->count; i--;) {
		const struct named_frame *frame = &trace->frames[i];

		node = descend(profile, node,
			       trace->origin.pid && frame_lacks_jit_name(frame) ?
				       keep_apart(profile, trace, frame) :
				       shown_as(profile, layer, frame));
	}
	return node;
}

static void copy_children(struct profile *profile, const struct profile_node *from,
			  struct profile_node *to)
{
	vec_for_each(child, &from->children) {
		const struct profile_frame *frame = (*child)->frame;
		const struct symbol *symbol =
			frame->late ?
				frame_find_jit_name(&frame->late->frame, &frame->late->origin) :
				NULL;
		struct profile_node *node = profile_descend(profile, to, frame->layer,
							    symbol ? symbol->name : frame->name);

		node->own += (*child)->own;
		node->total += (*child)->total;
		copy_children(profile, *child, node);
	}
}

void profile_name_late(struct profile *profile)
{
	const struct profile_node old = profile->root;

	if (!profile->late_frames.count)
		return;
	profile->root = (struct profile_node){ .own = old.own, .total = old.total };
	profile->frames.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(profile->frames_by_name); i++)
		map_free(&profile->frames_by_name[i]);
	map_free(&profile->nodes);
	map_free(&profile->late_frames);
	copy_children(profile, &old, &profile->root);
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
	map_free(&profile->late_frames);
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
