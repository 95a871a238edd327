/* How each operator is written and how tightly it binds: one table for parser and printer. */
#pragma once

#include "syntax/ast.h"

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

struct operator_syntax {
	const char *text;
	enum precedence precedence;
	const char *assignment; /* the symbol that assigns with it, or NULL */
};

enum {
	OPERATOR_COUNT = OP_COMPLEMENT + 1
};

extern const struct operator_syntax operator_table[OPERATOR_COUNT];
