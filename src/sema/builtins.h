/*
 * What the compiler itself provides: the print family, the @ operators, and for tapsets the
 * intrinsics and the runtime's routines. Each is one row of a table in builtins.c.
 */
#pragma once

#include "sema/compiler.h"

struct lowering;
struct value;

/*
 * A signature has a letter for each argument, with `|` before the optional ones, then a colon and
 * the result. Beside those of abi/routines.def:
 *
 *	N	a number literal	T	a string literal	a	an aggregate
 *	x	anything		:x	the same		:h	a histogram
 *	:p	a C object, as a number		:?	as its first argument is declared
 */
struct builtin {
	const char *name;
	const char *signature;
	struct value (*lower)(struct lowering *lowering, const struct node *node);
	unsigned flags; /* enum builtin_flag */
	int detail;	/* an enum extractor, histogram, address_space or routine_id */
};

enum builtin_flag {
	BUILTIN_EFFECT = 1, /* it is not pure */
	BUILTIN_TAPSET = 2, /* an operator that only built-in tapsets can use */
};

/* What a NODE_AT or a NODE_CALL names, if it is built in. The print family is apart. */
bool find_builtin(const struct node *node, struct builtin *builtin);
void offer_builtins(enum node_kind kind, struct near *near);

/* Whether @node is a NODE_AT with this result letter. */
bool is_operator_for(const struct node *node, char result);

struct print_call {
	bool to_string, formatted, delimited, newline;
};

/* Whether @node calls one of the print family, and which. */
bool find_print(const struct node *node, struct print_call *print);

/* The tapset function that a print needs for its histogram; or NULL. */
struct callee *print_helper(struct compiler *compiler, const struct node *node);

/* lower_intrinsic.c: @text as a string. If it does not fit, each use counts as a cut. */
struct value literal_value(struct lowering *lowering, const char *text);
struct operand string_length(struct lowering *lowering, struct operand string);

/* The most bytes, with the terminator, that the string from the expression @node can have. */
u32 string_size_of(const struct lowering *lowering, const struct node *node);
