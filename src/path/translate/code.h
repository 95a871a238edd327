/*
 * The generated code of one cache, and its *marks*, which give the program's state at each of its
 * instructions. Only the targets of some jumps are ever overwritten, so threads can run on while
 * more code is added.
 */
#pragma once

#include "arch/code_buffer.h"
#include "path/translate/share.h"

enum mark_kind {
	MARK_AT,       /* the program is about to run the instruction at .value */
	MARK_COPIED,   /* the same, for a run of instructions that are as long as the program's */
	MARK_STALE,    /* as MARK_AT, and the translation was found to be out of date */
	MARK_EXIT,     /* it has taken exit number .value, and not yet logged that */
	MARK_INDIRECT, /* the same, for the indirect branch that ends its block */
};

/* It applies from .offset up to the next mark. */
struct code_mark {
	u64 value;
	u32 offset;
	u8 kind;
	u8 flags, scratch; /* tell the back end which registers are borrowed; 0 for none */
};

struct cache_code {
	struct share share;
	struct code_buffer buffer;
	VEC(struct code_mark) marks;
	u32 literal, literals_end; /* the free part of the pool of literals */
	u32 published;		   /* the code up to here can be run by other processors */
};

enum {
	LITERAL_POOL = 4096,
	BLOCK_LITERALS = 64, /* no block needs more */
};

/*
 * An exit's stub asks the recorder for its link. Stubs are all of one size and fill the cache from
 * its end downwards, so their marks are computed rather than stored.
 */
#define EXIT_STUB_BYTES 32

static inline u32 code_exit_stub(const struct cache_code *code, u32 exit)
{
	return code->share.code_size - (exit + 1) * EXIT_STUB_BYTES;
}

/* Where no code can fall into it, makes a pool near by that is enough for a few blocks. */
void code_reserve_literals(struct cache_code *code);

static inline bool code_has_literals(const struct cache_code *code)
{
	return code->literals_end - code->literal >= BLOCK_LITERALS * sizeof(u64);
}

/* Puts @value in the pool, and returns its offset. */
u32 code_literal(struct cache_code *code, u64 value);

/* Call it before anything is made to lead to new code. */
void code_publish(struct cache_code *code);

/* Begins a mark at the code that is emitted next. The caller may add the borrowed registers. */
struct code_mark *mark_begin(struct cache_code *code, enum mark_kind kind, u64 value);

/* The same, with a copy of the last mark, which the caller then changes. */
struct code_mark *mark_continue(struct cache_code *code);

/* The mark that applies at @offset, which is in the code emitted so far. Never a MARK_COPIED. */
struct code_mark mark_find(const struct cache_code *code, u32 offset);
