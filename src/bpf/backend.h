/* The BPF back end: a handler's IR is planned, compiled, linked with the runtime, and loaded. */
#pragma once

#include "base/error.h"
#include "bpf/code.h"
#include "ir/ir.h"
#include "sys/hook.h"

/* A handler with its registers allocated, and its code divided into BPF functions. */
struct bpf_plan;

/* NULL if the handler is too large. The plan lives in @arena. */
struct bpf_plan *bpf_plan(struct arena *arena, const struct ir_handler *handler,
			  struct error *error);

/* The bytes that a frame's stack needs, when recursive calls nest at most @nesting deep. */
u64 bpf_stack_size(const struct bpf_plan *plan, u64 nesting);

/* A program's own functions, numbered after the runtime's. The first is its entry. */
struct bpf_code {
	VEC(struct bpf_function) functions;
};

/* @claim_flags are enum claim_flag. Without CLAIM_FOR_EVENT, spile starts it by hand. */
struct bpf_code bpf_compile(struct arena *arena, const struct bpf_plan *plan,
			    const struct settings *settings, unsigned claim_flags);

/* Whether the handler is so short that its hook is most of its cost, and only reads its context. */
bool bpf_suits_trampoline(const struct bpf_plan *plan);

/* The code of such a handler, made to run from @trampoline. */
struct bpf_code bpf_adapt_to_trampoline(struct arena *arena, const struct bpf_code *code,
					const struct trampoline *trampoline);

struct bpf_linked {
	VEC(struct bpf_insn) instructions;
	VEC(const struct bpf_function *) functions; /* in the order of their code */
	VEC(struct reference) kfunc_calls;
	u32 kernel_function; /* for a trampoline, its ID in BTF */
};

/* Joins @code with the routines that it reaches, and fills in the settings and the maps. */
struct bpf_linked bpf_link(struct arena *arena, const struct bpf_code *code,
			   const struct settings *settings, const int maps[MAP_COUNT]);

/* Makes the program call each kfunc that has an ID in the kernel's BTF. */
void bpf_bind_kfuncs(struct bpf_linked *program, const u32 ids[KFUNC_COUNT]);

/* Whether the program has the routine in it. */
bool bpf_has_routine(const struct bpf_linked *program, enum routine_id id);

/* Returns the program's descriptor, or -1. */
int bpf_load(const struct bpf_linked *program, enum hook hook, struct error *error);

/* Whether the kernel lets this process load a program for a probe. */
bool bpf_can_trace(void);

/* Explains errno, after the kernel has refused to @action. Always false. */
bool bpf_refused(const char *action, struct error *error);
