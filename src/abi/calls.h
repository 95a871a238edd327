/*
 * What is kept for a call between its entry and its return.
 *
 * A function that may leave by a tail call is seen to return in its caller, by a uprobe at the
 * return address. Those are placed on demand: a thread that calls it from a new place asks spile
 * for one, and waits for the answer before any handler sees the call.
 */
#pragma once

#include "abi/types.h"

enum entry_flag {
	ENTRY_ANY_THREAD = 1, /* the key has the process in place of the thread */
	ENTRY_OPTIONAL = 2,   /* to find nothing is no loss */
	ENTRY_KEPT = 4,	      /* taking the values leaves them there */
};

/* The key under which a call's @entry values wait for its return. */
struct entry_key {
	u32 thread;
	u16 is_precious; /* never dropped, because no one could count their loss */
	u16 is_process;	 /* .thread is a process, whose children inherit the call */
	u64 probe, call;
};

/*
 * How the values begin where returns are seen in the caller. Tail calls make a chain of calls that
 * all end at one return. The latest has the chain's key, and each other has its .earlier, plus one,
 * added to the key's .probe.
 */
struct chained_call {
	u64 earlier; /* how many calls came before it in the chain */
	u64 site;    /* its index among the handler's */
	u64 function;
};

#define CHAIN_PROBE(handler) ((u64)(handler) << 32)

/* A uprobe in a caller has this cookie, plus the signed distance to the return address. */
#define CALLER_BEFORE_CALL (1ULL << 32)

enum caller_state {
	CALLER_ASKED,
	CALLER_PROBED,
	CALLER_REFUSED,
};

/* One return address of one process, for one handler. Its key is a hash of the three. */
struct caller {
	u64 state;

	/*
	 * Where the probe is, or 0 if none is needed. While the breakpoint is there, so is the file
	 * that it was put in.
	 */
	u64 breakpoint;

	/* For those who wait: when they last saw spile make progress, and its answers by then. */
	u64 address, since, answers;
};

struct caller_request {
	u64 key, handler, address;
	u64 thread; /* in spile's namespace */
};

struct caller_service {
	u64 answers;			 /* so far. Threads go on waiting for as long as it grows */
	u64 is_answering;		 /* then it is the kernel that takes the time */
	u64 is_late;			 /* one has given up, so none waits until the next answer */
	u64 own_threads[2];		 /* spile cannot wait for itself */
	u32 breakpoint, breakpoint_mask; /* the first four bytes at a uprobe */
};
