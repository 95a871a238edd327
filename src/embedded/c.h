/*
 * What the files of the C translator share. It makes one pass, and all its memory is the arena's,
 * so an error simply jumps out.
 */
#pragma once

#include <setjmp.h>

#include "base/map.h"
#include "embedded/embedded.h"

enum c_token_kind {
	C_END,
	C_NAME,
	C_NUMBER,
	C_STRING, /* its escapes are decoded, and .number is its length */
	C_SYMBOL,
	C_JUNK,		/* the text says what is wrong */
	C_END_OF_MACRO, /* the text names it */
};

struct c_token {
	enum c_token_kind kind;
	bool begins_line, is_spaced;
	bool is_final; /* a macro's name that was met inside that macro */
	const char *text;
	s64 number;
	const struct type *type; /* of a number */
	struct span span;	 /* in the script: where the outermost macro is used */
};

struct c_tokens VEC_OF(struct c_token);

enum c_symbol_kind {
	C_VARIABLE, /* a script's local */
	C_OBJECT,   /* is at the address .node */
	C_CONSTANT,
	C_TYPE,
	C_FUNCTION, /* is compiled from .tokens when it is called */
	C_PROTOTYPE,
	C_DEFERRED, /* at file scope: is declared anew from .tokens in each function that uses it */
};

struct c_symbol {
	const char *name;
	enum c_symbol_kind kind;
	const struct type *type;
	const struct node *node;
	bool is_own; /* as in struct c_value */
	const struct c_token *tokens;
	bool is_compiling;
	struct c_symbol *outer; /* declared before it */
};

/*
 * A number is always kept as its type would widen it to 64 bits. The C's own arrays and structs lie
 * in the handler's frame, and have addresses from OWN_MEMORY up.
 */
struct c_value {
	enum {
		VALUE_NUMBER,
		VALUE_TEXT, /* .node is a script's string, which gets an address only on demand */
		VALUE_VARIABLE, /* these two can be assigned to */
		VALUE_MEMORY,	/* .node is its address */
	} kind;
	const struct type *type;
	const struct node *node;
	bool is_own; /* .node may be an address in the C's own memory */
	struct c_symbol *symbol;
	u32 bit_offset, bit_size;
};

#define OWN_MEMORY (1LL << 62)

struct c_nodes VEC_OF(const struct node *);

/* The function that is being compiled. */
struct c_function {
	struct c_nodes prologue;
	struct map addressed; /* the names after an `&` */
	const struct type *result;
	const struct node *own_result; /* of a script's function: what a plain `return` gives */
	bool is_of_script, returns_own;
	struct c_breakable *breakable;
	const struct node *turns; /* counts those of all its loops */
};

struct c_unit {
	const struct embedded_host *host;
	struct arena *arena;
	struct script *script;

	struct map macros;
	size_t work;
	const struct c_token *token; /* the next */
	unsigned depth;

	struct c_symbol *symbols, *file_symbols; /* tags have their keyword in their names */
	struct c_function *function;		 /* or NULL */
	struct map instances;			 /* of the functions that the current use calls */
	u32 names, memory;			 /* both made so far */

	jmp_buf *failure;
	struct span error_span;
	const char *error;
	const char *broken; /* the first error at file scope, which was passed over */
};

#define c_fail(unit, ...) c_fail_at(unit, (unit)->token->span, __VA_ARGS__)
_Noreturn void c_fail_at(struct c_unit *unit, struct span span, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* token.c. Unless the text is in place in the script, all its tokens get @span. A C_END is last. */
struct c_tokens c_tokenize(struct c_unit *unit, const char *text, size_t size, struct span span,
			   bool is_in_place);
struct c_token c_number_token(const struct c_token *at, s64 number);

static inline bool c_token_is(const struct c_token *token, const char *text)
{
	return (token->kind == C_NAME || token->kind == C_SYMBOL) && streq(token->text, text);
}

static inline bool c_sees(const struct c_unit *unit, const char *text)
{
	return c_token_is(unit->token, text);
}

bool c_accept(struct c_unit *unit, const char *text);
void c_expect(struct c_unit *unit, const char *text);
const char *c_expect_name(struct c_unit *unit);

/* The first token after the one at @token, or after the brackets that it opens. */
const struct c_token *c_skip(const struct c_token *token);

/* These bracket each recursion. */
void c_enter(struct c_unit *unit);
void c_leave(struct c_unit *unit);

/* preprocess.c */
const struct c_token *c_preprocess(struct c_unit *unit, struct c_tokens tokens);

/* tree.c: the script's nodes, at the last token that was taken. Constants are folded. */
#define c_node(unit, kind, ...)                                                                    \
	c_node_of(unit, kind, (const struct node *[]){ __VA_ARGS__ },                              \
		  ARRAY_SIZE(((const struct node *[]){ __VA_ARGS__ })))
#define c_call(unit, name, ...) c_named(c_node(unit, NODE_CALL, __VA_ARGS__), name)

struct node *c_node_of(struct c_unit *unit, enum node_kind kind, const struct node *const *children,
		       size_t count);
const struct node *c_named(struct node *node, const char *name);
const struct node *c_number(struct c_unit *unit, s64 number);
const struct node *c_string(struct c_unit *unit, const char *text);
const struct node *c_local(struct c_unit *unit, const char *hint);
const struct node *c_binary(struct c_unit *unit, enum operator_kind op, const struct node *left,
			    const struct node *right);
const struct node *c_set(struct c_unit *unit, const struct node *name, const struct node *value);
const struct node *c_then(struct c_unit *unit, const struct node *first, const struct node *second);

/* value.c */
struct c_value c_number_value(const struct type *type, const struct node *node);
struct c_value c_allocate(struct c_unit *unit, const struct type *type);
struct c_value c_read(struct c_unit *unit, struct c_value value); /* gives a VALUE_NUMBER */
const struct node *c_scalar(struct c_unit *unit, struct c_value value);
const struct node *c_text(struct c_unit *unit, struct c_value value); /* of a C string */
struct c_value c_convert(struct c_unit *unit, struct c_value value, const struct type *type);
struct c_value c_assign(struct c_unit *unit, struct c_value target, struct c_value value);
struct c_value c_operate(struct c_unit *unit, enum operator_kind op, struct c_value left,
			 struct c_value right);
struct c_value c_dereference(struct c_unit *unit, struct c_value pointer);
struct c_value c_address(struct c_unit *unit, struct c_value object);
struct c_value c_member(struct c_unit *unit, struct c_value object, const struct member *member);
const struct type *c_common_type(struct c_unit *unit, struct c_value left, struct c_value right);

/* The node of @pointer, which is about to be written through. */
const struct node *c_writable(struct c_unit *unit, struct c_value pointer);

/* expression.c */
struct c_value c_expression(struct c_unit *unit);
struct c_value c_assignment(struct c_unit *unit);
s64 c_constant(struct c_unit *unit);
bool c_find_constant(const char *name, s64 *value);

/* call.c: the opening parenthesis is next. */
struct c_value c_call_function(struct c_unit *unit, const char *name);

/* declaration.c */
struct c_symbol *c_declare(struct c_unit *unit, const char *name, enum c_symbol_kind kind,
			   const struct type *type);
struct c_symbol *c_look_up(const struct c_unit *unit, const char *name);
bool c_sees_type(const struct c_unit *unit, const struct c_token *token);
const struct type *c_type_name(struct c_unit *unit);
const struct type *c_array_of(struct c_unit *unit, const struct type *element, u64 count);
u64 c_size(struct c_unit *unit, const struct type *type);
const char *c_describe(struct c_unit *unit, const struct type *type);

struct c_specifiers {
	const struct type *type;
	bool is_typedef, is_static, is_extern, is_const;
};

struct c_specifiers c_specifiers(struct c_unit *unit);
const struct type *c_declarator(struct c_unit *unit, const struct type *type, const char **name);

/* variable.c. The first adds the statements of a declaration in a function to @out. */
void c_local_declaration(struct c_unit *unit, struct c_nodes *out);
struct c_value c_new_variable(struct c_unit *unit, const char *name, const struct type *type);
struct c_value c_symbol_value(struct c_unit *unit, struct c_symbol *symbol);

/* statement.c: up to a `}` or the end, as the body of @function, which must be the unit's. */
void c_begin_function(struct c_unit *unit, struct c_function *function, const struct c_token *body);
const struct node *c_function_body(struct c_unit *unit);

/* The table that constants.py makes, by name. */
struct c_constant {
	char name[48];
	s64 value;
};

extern const struct c_constant c_constants[];
extern const size_t c_constant_count;
