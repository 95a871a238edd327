/*
 * A profile: stacks with weights, merged into a tree. While it is gathered, a frame is an address.
 * The formats that show functions are written from a second tree, in which a frame is a name.
 */
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "stack/trace/format.h"

#define PROFILE_INLINED " (inlined)" /* ends the name of such a frame */

enum profile_layer {
	LAYER_PROCESS,
	LAYER_USER,
	LAYER_KERNEL,
	LAYER_VM, /* Python, Java */
	LAYER_COUNT
};

/* A file, where it was first seen to be mapped. */
struct profile_mapping {
	const char *path, *build_id;
	u64 start, size;
	u32 index;
};

struct profile_frame {
	const char *name; /* NULL for an address, until profile_name() */
	enum profile_layer layer;
	u32 index; /* in the profile's .frames */

	/* Only an address has these. The lines go from the innermost inlined function out. */
	struct unnamed_frame *unnamed;
	VEC(struct symbol_line) lines;
	const struct profile_mapping *mapping; /* or NULL */
	u64 address;
};

/* Weights are those of stacks that end at a node, and of all that pass it. */
struct profile_weight {
	u64 own, total;
};

struct profile_node {
	const struct profile_frame *frame; /* NULL at the root */
	struct profile_node *parent;
	VEC(struct profile_node *) children;
	struct profile_weight weight;
	struct profile_weight before; /* in a comparison, that of the earlier profile */
};

struct profile_heading {
	const char *title;
	bool is_off_cpu; /* weights are microseconds of waiting, and not samples */
	bool is_comparison;
	u64 period_ns; /* between samples */
	u64 duration_ns;
};

/* Starts zeroed but for its heading. */
struct profile {
	struct profile_heading heading;

	struct arena arena;
	struct profile_node root;
	VEC(struct profile_frame *) frames;
	VEC(struct profile_mapping *) mappings;
	struct map frames_by_key, nodes;
};

/* The node of a frame that @parent calls. @name is copied, and must have no control characters. */
struct profile_node *profile_descend(struct profile *profile, struct profile_node *parent,
				     enum profile_layer layer, const char *name);

/* The same for the frame that has @key, which the caller fills in if it is new, and so zeroed. */
struct profile_node *profile_descend_by_key(struct profile *profile, struct profile_node *parent,
					    u64 key, struct profile_frame **frame);

/* Adds to the weight of the stack that ends at @node; or to its weight in the earlier profile. */
void profile_add(struct profile_node *node, u64 weight);
void profile_add_before(struct profile_node *node, u64 weight);
void profile_free(struct profile *profile);

/* Visits every node but the root, each before its children, which come in the order of names. */
typedef void profile_visitor(void *data, const struct profile_node *node, u32 depth);
void profile_walk(struct profile *profile, profile_visitor *visit, void *data);

/* profile_frames.c: descends through every frame of @trace, from its outermost. */
struct profile_node *profile_descend_trace(struct profile *profile, struct profile_node *node,
					   const struct named_trace *trace);

/*
 * Names the addresses. That reads debug info, and the perf maps that have been written by then, so
 * call it once, after the last stack and before the session ends.
 */
void profile_name(struct profile *profile);

/* Fills the zeroed @functions with a frame for each function of @profile, inlined or not. */
void profile_by_function(struct profile *profile, struct profile *functions);

/* A line for each stack: its frames from the root, with semicolons between, and its weights. */
void profile_write_folded(struct profile *profile, struct text *text);

/* One page that needs nothing else, with a flame graph. */
void profile_write_html(struct profile *profile, struct text *text);

/* The gzipped protocol buffer that pprof reads. */
void profile_write_pprof(struct profile *profile, struct text *text);

/* What a saved profile is read into. */
struct profile_reading {
	struct profile *profile;
	void (*add)(struct profile_node *node, u64 weight);
	enum {
		UNIT_UNKNOWN,
		UNIT_SAMPLES,
		UNIT_WAITING
	} unit; /* as the file gives it */
};

/* profile_read.c: adds the stacks of a file in any of the three formats. All frames are a user's.
 */
bool profile_read(struct profile_reading *reading, const char *path, struct error *error);
