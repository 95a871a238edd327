/*
 * What a handler can learn of its thread, beyond the general registers, when it runs inside the
 * process. Each is a word of its context, at an offset past struct pt_regs.
 */
#pragma once

/* The tapsets have the first three of these numbers. */
enum thread_fact {
	FACT_PARENT,	    /* the process's */
	FACT_EFFECTIVE_IDS, /* the group's above the user's */
	FACT_PROGRAM_INODE,
	FACT_PROGRAM_CODE,    /* where the program's code begins */
	FACT_PROGRAM_HEADERS, /* where its ELF program headers are */
	FACT_THREAD_POINTER,
};

enum {
	CONTEXT_FACTS = 0x1000,
	CONTEXT_VECTORS = 0x2000,
};

#define CONTEXT_FACT(fact) (CONTEXT_FACTS + (fact)*8)

/* The low half of vector register @number, which the high half follows. */
#define CONTEXT_VECTOR(number) (CONTEXT_VECTORS + (number)*16)
