/* A profile: stacks with weights, merged into a tree, and the three ways to write one out. */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "stack/trace/format.h"

enum profile_layer {
	LAYER_PROCESS,
	LAYER_USER,
	LAYER_KERNEL,
	LAYER_VM, /* Python, Java */
	LAYER_COUNT
};

struct profile_frame {
	const char *name;
	enum profile_layer layer;
	u32 index;		       /* in the profile's .frames */
	const struct late_frame *late; /* if a perf map may yet name it; or NULL */
};

struct profile_node {
	const struct profile_frame *frame; /* NULL at the root */
	struct profile_node *parent;
	VEC(struct profile_node *) children;
	u64 own, total; /* the weight of the stacks that end here, and of all that pass */
};

/* Starts zeroed but for its first three fields. */
struct profile {
	const char *title;
	bool is_off_cpu; /* weights are microseconds of waiting, and not samples */
	u64 period_ns;	 /* between samples */
	u64 duration_ns;

	struct arena arena;
	struct profile_node root;
	VEC(struct profile_frame *) frames;
	struct map frames_by_name[LAYER_COUNT], nodes;
	struct map late_frames; /* by process and address */
};

/* The node of a frame that @parent calls. @name is copied, and must have no control characters. */
struct profile_node *profile_descend(struct profile *profile, struct profile_node *parent,
				     enum profile_layer layer, const char *name);

/* The same through every frame of @trace, from its outermost. */
struct profile_node *profile_descend_trace(struct profile *profile, struct profile_node *node,
					   const struct named_trace *trace);

/*
 * Names generated code from the perf maps that have been written since it ran. Call it once, after
 * the last stack and before the session ends. It replaces every node.
 */
void profile_name_late(struct profile *profile);

/* Adds to the weight of the stack that ends at @node. */
void profile_add(struct profile_node *node, u64 weight);
void profile_free(struct profile *profile);

/* Visits every node but the root, each before its children, which come in the order of names. */
typedef void profile_visitor(void *data, const struct profile_node *node, u32 depth);
void profile_walk(struct profile *profile, profile_visitor *visit, void *data);

/* A line for each stack: its frames from the root, with semicolons between, and its weight. */
void profile_write_folded(struct profile *profile, struct text *text);

/* One page that needs nothing else, with a flame graph. */
void profile_write_html(struct profile *profile, struct text *text);

/* The gzipped protocol buffer that pprof reads. */
void profile_write_pprof(struct profile *profile, struct text *text);
