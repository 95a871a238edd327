/*
 * The syntax tree of a script, after macros and conditionals. Statements and expressions share one
 * node type, so that a walk needs no case for each kind. Later passes never change a tree: one body
 * serves many handlers.
 */
#pragma once

#include "base/diag.h"
#include "base/vec.h"

/* Each comment gives the children in order; one in [brackets] may be NULL. */
enum node_kind {
	NODE_NUMBER,   /* .number; a minus sign before a literal is folded in */
	NODE_STRING,   /* .text, escapes decoded and neighbouring literals joined */
	NODE_NAME,     /* .text: a local or global */
	NODE_WILDCARD, /* `*` among keys */
	NODE_INDEX,    /* base, key...: an array element, a histogram bucket or $pointer[i] */
	NODE_IN,       /* array, key... */
	NODE_UNARY,    /* .op, operand */
	NODE_BINARY,   /* .op, left, right */
	NODE_TERNARY,  /* condition, then, else */
	NODE_ASSIGN,   /* .op (OP_NONE for `=`), target, value; ++x is x += 1 */
	NODE_POSTFIX,  /* .op (OP_ADD or OP_SUBTRACT), target */
	NODE_CALL,     /* .text, argument...; the print family too */
	NODE_AT,       /* .text without the @, argument...: @count, @cast, @entry and the rest */
	NODE_CONTEXT,  /* .text without the first $: $name, $return, $$vars */
	NODE_MEMBER,   /* .text, base: base->name */
	NODE_ADDRESS,  /* operand: &$name */
	NODE_PRETTY,   /* operand, with .number 1 for a $ suffix and 2 for $$ */
	NODE_EMBEDDED, /* .number bytes of C at .text, until src/embedded replaces the node */

	NODE_BLOCK,    /* statement...; also the empty statement */
	NODE_EVALUATE, /* expression */
	NODE_IF,       /* condition, then, [else] */
	NODE_FOR,      /* [start], [condition], [step], body; `while` too */
	NODE_FOREACH,  /* see enum foreach_child; .number and .text give the order */
	NODE_BREAK,
	NODE_CONTINUE,
	NODE_NEXT,
	NODE_RETURN, /* [value] */
	NODE_DELETE, /* target */
	NODE_TRY,    /* body, [name for the message], handler */
};

/*
 * A foreach's .number is 0 when unsorted, SORT_BY_VALUE, or the 1-based position of a key; it is
 * negated for a descending sort. .text is NULL, or the extractor to sort by: "sum" for `@sum-`.
 */
enum foreach_child {
	FOREACH_ARRAY, /* a NODE_NAME, a NODE_INDEX for a slice, or a NODE_AT for a histogram */
	FOREACH_VALUE, /* [name] */
	FOREACH_LIMIT, /* [expression] */
	FOREACH_BODY,
	FOREACH_KEYS, /* name... */
};

enum {
	SORT_BY_VALUE = 100
};

enum operator_kind {
	OP_NONE,
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_RIGHT_UNSIGNED, /* >>> */
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_GREATER,
	OP_GREATER_EQUAL,
	OP_LOGICAL_AND,
	OP_LOGICAL_OR,
	OP_CONCATENATE,
	OP_MATCH, /* the right child is a NODE_STRING */
	OP_NOT_MATCH,
	OP_SAMPLE, /* <<<, in a NODE_ASSIGN */
	OP_NEGATE,
	OP_PLUS,
	OP_NOT,
	OP_COMPLEMENT,
};

/* SystemTap's order, loosest first. Unlike in C, all comparisons share one level. */
enum precedence {
	PRECEDENCE_ASSIGN,
	PRECEDENCE_TERNARY,
	PRECEDENCE_LOGICAL_OR,
	PRECEDENCE_LOGICAL_AND,
	PRECEDENCE_OR,
	PRECEDENCE_XOR,
	PRECEDENCE_AND,
	PRECEDENCE_IN,
	PRECEDENCE_COMPARE,
	PRECEDENCE_SHIFT,
	PRECEDENCE_CONCATENATE,
	PRECEDENCE_ADD,
	PRECEDENCE_MULTIPLY,
	PRECEDENCE_UNARY,
	PRECEDENCE_POSTFIX,
	PRECEDENCE_PRIMARY,
};

/* How an operator is written and how tightly it binds: one table for parser and printer. */
struct operator_syntax {
	const char *text;
	enum precedence precedence;
	const char *assignment; /* the symbol that assigns with it, or NULL */
};

extern const struct operator_syntax operator_table[];

struct node {
	enum node_kind kind;
	enum operator_kind op;
	struct span span; /* the token that names the node: its operator, keyword or name */
	const char *text;
	s64 number;
	u32 count;
	u16 height;	       /* of the tree below, as parsed: at most NESTING_LIMIT */
	bool in_builtin_macro; /* of a foreach, which is then free of MAXACTION */
	const struct node *children[];
};

enum value_type {
	TYPE_UNKNOWN,
	TYPE_LONG,
	TYPE_STRING,
	TYPE_STATS
};

/* One dotted part of a probe point, such as `function("main")`. The name may be a glob or `**`. */
struct component {
	const char *name;
	enum value_type type; /* of the argument; TYPE_UNKNOWN with none */
	const char *string;
	s64 number;
};

/* A probe point. `{a,b}` has been expanded into several. */
struct point {
	struct span span;
	VEC(struct component) components;
	bool optional;		      /* `?` or `!` */
	bool sufficient;	      /* `!` */
	const struct node *condition; /* `if (...)`, or NULL */
};

struct points VEC_OF(struct point);

/* A probe, or with .names an alias: `probe NAMES = POINTS { BODY }`. */
struct probe {
	struct span span;
	const char *doc; /* the doc comment before it, or NULL */
	struct points names, points;
	const struct node *body;     /* a probe's body or an alias's prologue; may be NULL */
	const struct node *epilogue; /* of an alias; may be NULL */
};

struct parameter {
	struct span span;
	const char *name;
	enum value_type type;
};

struct function {
	struct span span;
	const char *name;
	const char *doc; /* the doc comment before it, or NULL */
	enum value_type type;
	VEC(struct parameter) parameters;
	s64 priority; /* among overloads, lowest first; unless given, 0, or 1 in a tapset */
	bool is_private;
	const struct node *body;
};

struct global {
	struct span span;
	const char *name;
	bool is_private;
	bool wraps;		    /* name% */
	s64 size;		    /* name[size], or 0 */
	const struct node *initial; /* a NODE_NUMBER, a NODE_STRING or NULL */
};

/* Some C: an expression, unless it is the body of a function or is at file scope. */
struct embedded_use {
	struct node *node; /* which has room for three children */
	struct function *function;
	bool is_at_file_scope;
};

/* One file. Everything in it belongs to the arena that it was parsed in. */
struct script {
	const struct source *source;
	VEC(struct global *) globals;
	VEC(struct function *) functions;
	VEC(struct probe *) probes, aliases;
	VEC(struct embedded_use) embedded;
};

/* A zeroed node with room for @count children. */
struct node *node_new(struct arena *arena, enum node_kind kind, struct span span, u32 count);

/* These add the script text of a tree, which parses back to the same tree. */
void point_print(const struct point *point, struct text *text);
void script_print(const struct script *script, struct text *text);

/* Adds a part of a probe point: `name("argument")`. */
void component_print(const char *name, const char *argument, struct text *text);
