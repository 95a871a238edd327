/*
 * The call tree. All the calls of one function from one node are one node, which folds loops. A
 * call of a function that is already on the stack is a leaf, and what it does is counted at the
 * earlier node, which folds recursion.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/diag.h"
#include "path/view/frames.h"
#include "path/view/page.h"
#include "path/view/spans.h"
#include "path/view/words.h"

enum {
	NODE_LIMIT = 1 << 21
};

struct call_node {
	const struct code_function *function;
	struct call_node *parent, *first_child, *last_child, *sibling;
	struct call_node *same_hash;
	struct call_node *counted_at; /* itself, unless it is a recursive call */
	u64 calls, self, total;
	u32 depth;
};

struct tree {
	struct arena arena;
	struct call_node root;
	struct map nodes;
	size_t count;
	u64 unplaced; /* calls that found the tree full */
};

static struct call_node *add_node(struct tree *tree, struct call_node *parent,
				  const struct code_function *function)
{
	struct call_node *node = arena_new(&tree->arena, struct call_node);

	*node = (struct call_node){ function, parent, .counted_at = node,
				    .depth = parent->depth + 1 };
	for (struct call_node *above = parent; above; above = above->parent)
		if (above->function == function)
			node->counted_at = above;
	*(parent->last_child ? &parent->last_child->sibling : &parent->first_child) = node;
	parent->last_child = node;
	tree->count++;
	return node;
}

/* NULL if it is new and the tree is full. */
static struct call_node *child_of(struct tree *tree, struct call_node *parent,
				  const struct code_function *function)
{
	u64 hash = hash_number((uintptr_t)parent, (uintptr_t)function);
	struct call_node *first = map_get_number(&tree->nodes, hash), *node;

	for (node = first; node; node = node->same_hash)
		if (node->parent == parent && node->function == function)
			return node;
	if (tree->count == NODE_LIMIT)
		return NULL;
	node = *map_put_number(&tree->nodes, hash) = add_node(tree, parent, function);
	node->same_hash = first;
	return node;
}

static void on_enter(void *context, struct frame_stack *stack)
{
	struct tree *tree = context;
	struct call_frame *frame = vec_last(&stack->frames);
	struct call_node *parent = stack->frames.count > 1 ? frame[-1].data : &tree->root;
	struct call_node *node = child_of(tree, parent, frame->function);

	frame->data = node ? node->counted_at : parent;
	*(node ? &node->calls : &tree->unplaced) += frame->was_called;
}

static void on_leave(UNUSED void *context, struct frame_stack *stack)
{
	const struct call_frame *frame = vec_last(&stack->frames);
	struct call_node *node = frame->data;

	node->self += frame_time(frame) - MIN(frame->nested_time, frame_time(frame));
}

/* Parents come before their children. */
static struct call_node *next_node(struct call_node *node)
{
	if (node->first_child)
		return node->first_child;
	while (node && !node->sibling)
		node = node->parent;
	return node ? node->sibling : NULL;
}

static void print_node(struct text *out, const struct call_node *node)
{
	const struct code_object *object = node->function->object;
	bool is_recursive = node->counted_at != node;

	if (node->calls)
		text_printf(out, "%10" PRIu64, node->calls);
	else
		text_printf(out, "%10s", "-");
	if (is_recursive) {
		text_printf(out, " %8s    %8s   ", "-", "-");
	} else {
		words_add_duration(out, node->total);
		words_add_duration(out, node->self);
	}
	text_add_repeated(out, ' ', 2 * node->depth);
	text_printf(out, "%s [%s]%s\n", node->function->name, object ? object->name : "?",
		    is_recursive ? " (recursive)" : "");
}

static void print_tree(struct path_view *view, struct tree *tree)
{
	u32 depth = view->options->depth ?: UINT32_MAX;

	for (struct call_node *node = next_node(&tree->root); node; node = next_node(node))
		for (struct call_node *above = node; above; above = above->parent)
			above->total += node->self;
	text_printf(&view->out, "%10s %11s %11s  %s\n", "calls", "total", "self", "function");
	for (struct call_node *node = next_node(&tree->root); node; node = next_node(node)) {
		if (node->depth <= depth)
			print_node(&view->out, node);
		view_flush_if_full(view);
	}
	view_flush(view);
	if (tree->unplaced)
		report_warning("the tree is full, so %" PRIu64
			       " calls count as their callers' own time\n"
			       "--function, --object and --tid make it smaller.",
			       tree->unplaced);
}

static void add_time(struct text *out, const char *option, u64 time)
{
	text_printf(out, " %s %" PRIu64 ".%09" PRIu64, option, time / 1000000000,
		    time % 1000000000);
}

static void print_slowest(struct path_view *view)
{
	struct span_survey survey = spans_survey(view, view->options->slowest);

	text_printf(&view->out, "%10s %11s  %s\n", "call", "time", "function, and its range");
	vec_for_each(span, &survey.slowest) {
		text_printf(&view->out, "%10" PRIu64, span->ordinal);
		words_add_duration(&view->out, span->time);
		text_printf(&view->out, "  %s  --tid %u", span->function->name, span->tid);
		add_time(&view->out, "--from", span->start);
		add_time(&view->out, "--to", span->end);
		text_add_char(&view->out, '\n');
		view_flush_if_full(view);
	}
	view_flush(view);
	vec_free(&survey.slowest);
}

static void tell_exactness(struct path_view *view)
{
	progress_clear(&view->progress);
	fprintf(stderr,
		"Times leave out %.1f ms of waits for the recorder. They include logging, about a\n"
		"nanosecond a branch, and under 0.1 ms they are estimates unless the clock was "
		"read.\n",
		view->waited / 1e6);
}

int view_calls(const struct view_options *options)
{
	static const struct frame_observer observer = { on_enter, .leave = on_leave };
	struct tree tree = {};
	struct path_view view;

	if (!view_start(&view, options, true) || !view_open(&view, options->files.items[0]))
		return view_finish(&view);
	if (options->format == CALLS_HTML) {
		page_print(&view);
	} else if (options->slowest) {
		print_slowest(&view);
	} else {
		frames_walk(&view, &observer, &tree);
		print_tree(&view, &tree);
	}
	if (options->format == CALLS_TEXT && isatty(STDERR_FILENO))
		tell_exactness(&view);
	map_free(&tree.nodes);
	arena_free(&tree.arena);
	return view_finish(&view);
}
