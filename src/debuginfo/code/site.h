/*
 * A code site: an instruction of an object at which a probe can go, with what is needed to find
 * the variables there. It is plain data, and lasts as long as the object.
 */
#pragma once

#include "debuginfo/code/body.h"

/* The stage of the call at a site, which decides where its values are. */
enum moment {
	MOMENT_CALLING,	  /* on the caller's call instruction */
	MOMENT_ENTRY,	  /* the registers and the stack are as the call left them */
	MOMENT_INSIDE,	  /* anywhere that only the debug info can describe */
	MOMENT_LEAVING,	  /* on a tail call, so there is no result yet */
	MOMENT_RETURNING, /* on a return instruction */
	MOMENT_RETURNED,  /* back in whichever caller it has; .address is the function's own */
};

/*
 * A branch that leads to a site without starting a new call or statement, such as the back edge of
 * a loop. If it is not taken, control comes to .not_taken, which is 0 where that is impossible or
 * does not matter.
 */
struct code_repeat {
	u64 branch, not_taken;
};

struct code_site {
	struct object *object;
	u64 address; /* object_symbol_at() gives symbol+offset */
	enum moment moment;

	const char *function; /* the innermost, or the alias that was asked for */
	const char *file;     /* NULL without DWARF */
	int line;	      /* of the statement, or else of the function's declaration */
	const char *label;
	bool is_inline, is_exported;
	bool begins_call;
	const struct code_site *caller; /* of a callee: the function that was named */

	/* Why the kernel would not put a probe there, or NULL. */
	const char *refusal;
	bool takes_breakpoint; /* despite that, a hardware breakpoint works there */
	u8 moved;	       /* by how many bytes it was moved, to avoid such an instruction */
	bool is_freed;	       /* the code is gone once the kernel has booted */

	VEC(struct code_repeat) repeats;

	/* What the instructions that it was moved past have changed; registers by DWARF number. */
	u64 changed_registers;
	bool changed_memory;

	/* At a return: the function's entry. With .needs_entry, other calls pass here too. */
	const struct code_site *entry;
	bool needs_entry;

	/* What its variables are looked up by. The body and the scope are NULL without DWARF. */
	struct body *body;
	const struct code_scope *scope;
	u64 values_address;
	u32 view;
};

struct code_sites VEC_OF(struct code_site *);

/* A copy of @model that the caller may change. */
struct code_site *code_site_copy(const struct code_site *model);

/* A site within @function, or one of its blocks, in @body. The second is kept with the object. */
struct code_site code_site_describe(struct body *body, const struct code_scope *function,
				    u64 address, u32 view);
struct code_site *code_site_inside(struct body *body, const struct code_scope *function,
				   u64 address, u32 view);

/* The entry of a function that has no DWARF. @name must last as long as the object. */
struct code_site *code_site_of_symbol(struct object *object, const char *name, u64 address);

/* A body's very first instruction, before the prologue has changed any register. */
struct code_site *code_site_of_body(struct body *body);

/* An address in the function that @site enters or leaves, wherever its probe is. */
static inline u64 code_site_function(const struct code_site *site)
{
	return site->body ? site->body->function->entry : (site->entry ?: site)->values_address;
}
