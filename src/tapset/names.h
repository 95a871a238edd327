/*
 * The names by which the built-in tapsets, the compiler and the providers know each other. Each is
 * a row of a table in this folder. C uses the enumerators, and syntax/embed_tapsets.py fails the
 * build unless the tapsets agree with the tables.
 */
#pragma once

#include "base/near.h"
#include "syntax/ast.h"

#define ROW(enumerator, ...) enumerator,
enum site_constant {
#include "tapset/site_constants.def"
};

enum hidden_kind {
#include "tapset/hidden_variables.def"
};

enum session_fact {
#include "tapset/session_facts.def"
};

enum tapset_function {
	FUNCTION_NONE,
#include "tapset/functions.def"
};
#undef ROW

enum function_flag {
	FUNCTION_PLAIN = 1,   /* it never fails, and needs nothing from an alias */
	FUNCTION_LASTING = 2, /* it gives the same at a call's return as at its entry */
};

struct declaration {
	const char *name;
	unsigned detail; /* an enum value_type, or how many parameters a function has */
	unsigned flags;
};

/* Each is indexed by its enum, and ends with a NULL name. */
extern const struct declaration site_constants[], session_facts[], tapset_functions[];

/* The index of @name in one of those tables, or -1. */
int declaration_find(const struct declaration *table, const char *name);

/* Offers the names in @table that begin with @prefix. */
void declarations_offer(const struct declaration *table, const char *prefix, struct near *near);

struct hidden_variable {
	enum hidden_kind kind;
	unsigned number; /* a register's in DWARF, or an argument's index from 0 */
};

/* Whether $@name is a hidden variable, and which. */
bool hidden_variable_find(const char *name, struct hidden_variable *variable);

/* Offers their names, if the wanted name is an internal one. */
void hidden_variables_offer(struct near *near);

/* 3 for "arg3", and 0 for a name of any other form. */
size_t argument_position(const char *name);

bool is_handler_global(const char *name);

/* A function, alias or local whose name begins so is not public, and listings leave it out. */
#define INTERNAL_PREFIX "__"

static inline bool is_internal_name(const char *name)
{
	return starts_with(name, INTERNAL_PREFIX);
}
