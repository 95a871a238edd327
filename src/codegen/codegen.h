/*
 * Compiles a handler's IR to x86-64 or aarch64 machine code. The code is position-independent, uses
 * only general registers, and needs a fixed amount of the machine's stack however deep the script's
 * calls nest. As in BPF, every ref is masked, so no contents of the heap make it write elsewhere.
 */
#pragma once

#include "base/text.h"
#include "ir/ir.h"

/* The result is a C function of this type. The words at @context are those of IR_CONTEXT. */
typedef void codegen_handler(const void *context, u64 cookie, struct frame *frame, char *heap);

/* A C function that the code calls, by its offset in the text that the code is added to. */
struct codegen_callee {
	u64 offset;
	bool takes_context; /* before its other arguments */
};

struct codegen_target {
	unsigned machine; /* EM_X86_64 or EM_AARCH64 */
	const struct settings *settings;
	struct codegen_callee routines[ROUTINE_COUNT];

	/* (context, address, size): a struct of two words, the value and whether it failed. */
	u64 read_user;

	/* (context, offset): what IR_CONTEXT gives from .context_size on. */
	u64 read_context;
	u64 context_size;
};

/* A handler with its registers allocated. It lives in @arena. */
struct codegen_plan *codegen_plan(struct arena *arena, const struct ir_handler *handler);

/* The bytes that a frame's stack needs, when recursive calls nest at most @nesting deep. */
u64 codegen_stack_size(const struct codegen_plan *plan, u64 nesting);

/* Adds the code to @text, and returns its offset there. The handler must not read the kernel. */
u64 codegen_compile(const struct codegen_plan *plan, const struct codegen_target *target,
		    struct text *text);
